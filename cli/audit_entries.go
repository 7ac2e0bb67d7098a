package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/app/proof"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// This file chooses the conditions that an audit takes, and makes their exact audits.

// auditEntry is one condition, and its object in the output of --json. What it lacks is nil.
type auditEntry struct {
	Condition    string           `json:"condition"`
	Env          string           `json:"env"`
	Reward       rewards.Settings `json:"reward"`
	Estimator    string           `json:"estimator"`
	ScaleRewards string           `json:"scale_rewards"`
	*advice.Assessment
	*audit.Tuning
	Tree []branchJSON `json:"tree,omitempty"`

	subject *advice.Subject
	test    *proof.Test
}

// auditExactly returns an entry for each condition, with its exact audit if it has one. It leaves out those
// that have no single reward, but under --forecast or --check.
func (f *auditFlags) auditExactly(study *sweep.Study) (entries []*auditEntry, err error) {
	audits := lo.KeyBy(study.Audit(), func(a sweep.ConditionAudit) *experiments.Condition { return a.Condition })
	takesAll := f.forecast || f.check != ""
	isLeftOut := func(c *experiments.Condition) bool { return !c.HasOneReward() && c.Task().HasOracle() }
	for _, c := range study.Conditions {
		subject := &advice.Subject{Condition: c}
		switch exact, hasReward := audits[c]; {
		case isLeftOut(c) && !takesAll:
			continue
		case !c.Task().HasOracle():
		case errors.Is(exact.Err, rewards.ErrFunction):
			return nil, exact.Err
		case exact.Err != nil:
			note("%s has no exact audit: %v", escaped(c.Label()), exact.Err)
		case hasReward:
			subject.Audit = &exact.Audit
		}
		entries = append(entries, newAuditEntry(subject))
	}
	switch skipped := lo.CountBy(study.Conditions, isLeftOut); {
	case takesAll || skipped == 0:
	case skipped == len(study.Conditions):
		return nil, errors.New("there is nothing to audit: the two_phase schedule has rewards of its own; " +
			"--forecast still trains pilots")
	default:
		note("Left out %s with the two_phase schedule, which has rewards of its own. --forecast takes those in.",
			plural(skipped, "condition"))
	}
	return entries, nil
}

func newAuditEntry(subject *advice.Subject) *auditEntry {
	c := subject.Condition
	return &auditEntry{
		Condition:    c.Label(),
		Env:          c.Task().Spec().Name,
		Reward:       c.Settings().Reward,
		Estimator:    c.Settings().Train.Estimator,
		ScaleRewards: c.Settings().Train.ScaleRewards,
		subject:      subject,
	}
}

func (f *auditFlags) addTunings(study *sweep.Study, entries []*auditEntry) error {
	if f.tune == "" {
		return nil
	}
	tunings, err := study.Tune(f.tune)
	if err != nil {
		return fmt.Errorf("--tune: %w", err)
	}
	for _, e := range entries {
		if tuning, tuned := tunings[e.subject.Condition]; tuned {
			e.Tuning = &tuning
		}
	}
	return nil
}

// warnOfRisks prints a line for each condition that `run` finds risky.
func warnOfRisks(audits []sweep.ConditionAudit) {
	for _, a := range audits {
		if !a.Condition.Task().HasOracle() { // The study has warned of that.
			continue
		}
		if a.Err != nil {
			note("warning: %s is trained without an audit: %v", a.Condition.Label(), a.Err)
		} else if a.Risky() {
			note("audit: %s: %s", a.Condition.Label(), strings.Join(advice.Risks(&a.Audit), "; "))
		}
		for _, term := range a.ConstantTerms {
			note("audit: %s: the term %s pays every episode the same", a.Condition.Label(), term)
		}
	}
}
