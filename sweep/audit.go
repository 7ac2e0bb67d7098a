package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// ConditionAudit is the audit of one condition, or why it has none.
type ConditionAudit struct {
	Condition *experiments.Condition
	audit.Audit
	Err error
}

// Audit audits each condition that has a reward, which the two-phase ones lack.
func (s *Study) Audit() []ConditionAudit { return Audit(s.Conditions) }

// Audit is [Study.Audit] for any conditions, such as those that [Study.Vary] makes.
func Audit(conditions []*experiments.Condition) []ConditionAudit {
	var audits []ConditionAudit
	var groups []*auditGroup
	byTerms := map[auditKey]*auditGroup{}
	for _, c := range conditions {
		if !c.HasOneReward() {
			continue
		}
		key := auditKey{c.Task(), fmt.Sprint(weightless(c.Settings().Reward))}
		if byTerms[key] == nil {
			byTerms[key] = &auditGroup{first: c, known: map[string]int{}}
			groups = append(groups, byTerms[key])
		}
		byTerms[key].add(c, len(audits))
		audits = append(audits, ConditionAudit{Condition: c})
	}
	for _, group := range groups {
		c := group.first
		question := []any{"audit", weightless(c.Settings().Reward), fmt.Sprint(group.weightings)}
		var found []audit.Audit
		oracle, err := c.Task().Oracle()
		if err == nil {
			found, err = cached(c, question, func() ([]audit.Audit, error) {
				return audit.Run(c.Reward(), oracle, group.weightings...)
			})
		}
		for _, member := range group.members {
			audits[member.audit].Err = err
			if err == nil {
				audits[member.audit].Audit = found[member.weighting]
			}
		}
	}
	return audits
}

// firstStoppage returns the error of the first audit whose reward function failed, or was stopped.
func firstStoppage(audits []ConditionAudit) error {
	for _, a := range audits {
		if errors.Is(a.Err, rewards.ErrFunction) || errors.Is(a.Err, context.Canceled) {
			return a.Err
		}
	}
	return nil
}

// keepAudits stores the audits and shows them, unless a reward function has failed.
func (s *Study) keepAudits(store *records.Store, audits []ConditionAudit, show func([]ConditionAudit)) error {
	if err := firstStoppage(audits); err != nil {
		return err
	}
	if err := putAudits(store, s, audits); err != nil {
		return err
	}
	if show != nil {
		show(audits)
	}
	return nil
}

// withdrawRefuted removes the audits that rest on a table which training has since refuted.
func withdrawRefuted(store *records.Store, audits []ConditionAudit, show func([]ConditionAudit)) error {
	var refuted []ConditionAudit
	var labels []string
	for _, a := range audits {
		if a.Err != nil {
			continue
		}
		if err := a.Condition.Reward().Refutation(); err != nil {
			refuted = append(refuted, ConditionAudit{Condition: a.Condition, Err: err})
			labels = append(labels, a.Condition.Label())
		}
	}
	if len(refuted) == 0 {
		return nil
	}
	if show != nil {
		show(refuted)
	}
	return store.PutAudits(labels, nil)
}

// auditKey is the same for the conditions that one computation can serve.
type auditKey struct {
	task   *oracles.Task
	reward string
}

// weightless keeps of each weight only whether it is ever other than 0.
func weightless(terms rewards.Settings) rewards.Settings {
	kept := rewards.Settings{}
	for label, term := range terms {
		if term.HasWeight() {
			term.Weight = rewards.Flat(1)
			kept[label] = term
		}
	}
	return kept
}

// auditGroup holds the conditions whose rewards have the same terms.
type auditGroup struct {
	first      *experiments.Condition
	weightings []audit.Weighting
	known      map[string]int // the index of each weighting, by its text
	members    []auditMember
}

// auditMember says which of its group's weightings answers which of the study's audits.
type auditMember struct{ audit, weighting int }

func (g *auditGroup) add(c *experiments.Condition, place int) {
	weighting := audit.Weighting{
		Weights:   c.Reward().Weights(),
		Training:  c.Training(),
		Tolerance: c.Settings().Eval.Tolerance,
	}
	text := fmt.Sprint(weighting)
	index, known := g.known[text]
	if !known {
		index = len(g.weightings)
		g.known[text] = index
		g.weightings = append(g.weightings, weighting)
	}
	g.members = append(g.members, auditMember{audit: place, weighting: index})
}

// putAudits stores the audits that succeeded, as the table `audits`.
func putAudits(store *records.Store, study *Study, audits []ConditionAudit) error {
	var rows []results.Audit
	var failure error
	tuner := newTuner(study, maxTunings)
	encode := func(value any) string {
		text, err := json.Marshal(value)
		failure = cmp.Or(failure, err)
		return string(text)
	}
	for _, a := range audits {
		c := a.Condition
		if a.Err == nil {
			rows = append(rows, results.Audit{
				Condition:       c.Label(),
				Env:             c.Task().Spec().Name,
				Arm:             c.Arm(),
				Reward:          encode(c.Settings().Reward),
				ScaleRewards:    c.Settings().Train.ScaleRewards,
				Value:           a.Optimal[envs.All].Value,
				Asks:            a.Optimal[envs.All].Asks,
				Regret:          a.Regret,
				Earns:           a.Earns,
				DecisionPoints:  int64(a.DecisionPoints),
				UnstablePoints:  int64(a.UnstablePoints),
				UnstableCommits: int64(a.UnstableCommits),
				Optimal:         encode(a.Optimal),
				Shortcuts:       encode(asStored(a.Shortcuts)),
				Loops:           encode(a.Loops),
				SafeWeights:     encode(tuner.sweptWeights(c)),
			})
		}
	}
	if failure != nil {
		return failure
	}
	return store.PutAudits(study.labels(), rows)
}

// asStored leaves out what format 1 does not have of a shortcut.
func asStored(shortcuts []audit.Shortcut) []audit.Shortcut {
	stored := slices.Clone(shortcuts)
	for i := range stored {
		stored[i].Wins = 0
	}
	return stored
}
