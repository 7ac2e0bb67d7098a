package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/advice"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

type auditFlags struct {
	program         Options
	set             []string
	tune, out       string
	all, asJSON     bool
	forecast, exact bool
}

func auditCommand(program Options) *cobra.Command {
	flags := auditFlags{program: program}
	cmd := &cobra.Command{
		Use:   "audit STUDY|ENV",
		Short: "Say whether training will get there, why not, and what each reward pays for",
		Example: `  rewardlab audit workup
  rewardlab audit refill --set reward.information_gain=0.2
  rewardlab audit quickstart --exact --tune information_gain`,
		Args: oneArgument("study or environment, by name or path"),
		RunE: func(_ *cobra.Command, args []string) error { return flags.audit(args[0]) },
	}
	cmd.Flags().StringArrayVar(&flags.set, "set", nil, setUsage)
	cmd.Flags().StringVar(&flags.tune, "tune", "", "also find the weights of this `TERM` that keep the oracle")
	cmd.Flags().BoolVar(&flags.forecast, "forecast", false, "train pilot runs of every condition, however many")
	cmd.Flags().BoolVar(&flags.exact, "exact", false, "train no pilot runs")
	cmd.Flags().StringVar(&flags.out, "out", "", "store the forecasts in this results `folder`; implies --forecast")
	cmd.Flags().BoolVar(&flags.all, "all", false, "list every shortcut, not just the costliest")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON instead of text")
	return cmd
}

// auditEntry is one condition, and its object in the output of --json. What it lacks is nil.
type auditEntry struct {
	Condition    string         `json:"condition"`
	Env          string         `json:"env"`
	Reward       rewards.Recipe `json:"reward"`
	Estimator    string         `json:"estimator"`
	ScaleRewards string         `json:"scale_rewards"`
	*rewards.Audit
	*rewards.Tuning
	Forecast *advice.Forecast `json:"forecast,omitempty"`

	condition *experiments.Condition
}

func (f *auditFlags) audit(name string) error {
	f.forecast = f.forecast || f.out != ""
	if f.forecast && f.exact {
		return errors.New("--exact trains no pilot runs, and so goes with neither --forecast nor --out")
	}
	study, err := f.program.loadStudyOrEnv(name, f.set)
	if err != nil {
		return err
	}
	entries, refusals := f.auditExactly(study)
	if errors.Is(refusals, rewards.ErrFunction) {
		return refusals
	}
	if len(entries) == 0 && refusals == nil {
		return errors.New("there is nothing to audit: the two_phase schedule has no blend; " +
			"--forecast still trains pilots")
	}
	if err := f.addTunings(study, entries); err != nil {
		return err
	}
	if err := f.addForecasts(study, entries); err != nil {
		return err
	}
	withdrawRefuted(entries)
	return errors.Join(f.show(entries), refusals)
}

// withdrawRefuted drops the exact audit of a function that has paid the pilots something else
// than its table holds.
func withdrawRefuted(entries []auditEntry) {
	for i, e := range entries {
		if e.Audit == nil {
			continue
		}
		if err := e.condition.Blend().Refutation(); err != nil {
			warn(fmt.Sprintf("%s has no exact audit: %v", e.Condition, err))
			entries[i].Audit = nil
			entries[i].Tuning = nil
		}
	}
}

// auditExactly returns an entry for each condition that has an exact audit, and why any others
// were refused. Under --forecast every condition has an entry, and a refusal is a warning. So it
// is for a function that cannot be tabulated, which only pilots can judge.
func (f *auditFlags) auditExactly(study *sweep.Study) (entries []auditEntry, refusals error) {
	audits := lo.KeyBy(study.Audit(), func(a sweep.ConditionAudit) *experiments.Condition { return a.Condition })
	for _, c := range study.Conditions {
		entry := auditEntry{
			Condition:    c.Label(),
			Env:          c.Oracle().Env().Spec().Name,
			Reward:       c.Settings().Reward,
			Estimator:    c.Settings().Train.EstimatorName(),
			ScaleRewards: c.Settings().Train.ScaleRewards,
			condition:    c,
		}
		audit, hasBlend := audits[c]
		pilotsAlone := f.forecast || (errors.Is(audit.Err, rewards.ErrNotExact) && !f.exact)
		switch {
		case errors.Is(audit.Err, rewards.ErrFunction):
			return nil, audit.Err
		case audit.Err != nil && pilotsAlone:
			warn(fmt.Sprintf("%s has no exact audit: %v", c.Label(), audit.Err))
		case audit.Err != nil:
			refusals = errors.Join(refusals, fmt.Errorf("cannot audit %s: %w", c.Label(), audit.Err))
		case hasBlend:
			entry.Audit = &audit.Audit
		}
		if entry.Audit != nil || pilotsAlone {
			entries = append(entries, entry)
		}
	}
	skipped := len(study.Conditions) - len(audits)
	if skipped > 0 && len(audits) > 0 && !f.forecast {
		note("Left out %s with the two_phase schedule, which has no blend. --forecast takes those in.",
			plural(skipped, "condition"))
	}
	return entries, refusals
}

func (f *auditFlags) addTunings(study *sweep.Study, entries []auditEntry) error {
	if f.tune == "" {
		return nil
	}
	tunings, err := study.Tune(f.tune)
	if err != nil {
		return fmt.Errorf("--tune: %w", err)
	}
	for i := range entries {
		if tuning, tuned := tunings[entries[i].condition]; tuned {
			entries[i].Tuning = &tuning
		}
	}
	return nil
}

func (f *auditFlags) show(entries []auditEntry) error {
	if len(entries) == 0 {
		return nil
	}
	var sections []string
	if len(entries) > 1 && lo.SomeBy(entries, func(e auditEntry) bool { return e.Forecast != nil }) {
		sections = append(sections, forecastTable(entries).String())
	}
	for i := range entries {
		text, err := f.describe(&entries[i])
		if err != nil {
			return failed(err)
		}
		sections = append(sections, text)
	}
	return show(f.asJSON, entries, strings.Join(append(sections, auditLimits), "\n"))
}

// warnOfRisks prints a line for each condition that `run` finds risky.
func warnOfRisks(audits []sweep.ConditionAudit) {
	for _, a := range audits {
		if a.Err != nil {
			note("warning: %s is trained without an audit: %v", a.Condition.Label(), a.Err)
		} else if a.Risky() {
			note("audit: %s: %s", a.Condition.Label(), strings.Join(advice.Risks(&a.Audit), "; "))
		}
	}
}
