package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/exploit"
	"github.com/rewardlab/rewardlab/sweep"
)

type auditFlags struct {
	program                           Options
	name                              string // of the study, as typed
	set                               []string
	tune, out, check, device          string
	remedyRuns, searchSteps, workers  int
	all, tree, asJSON                 bool
	forecast, exact, starts, remedies bool
	began                             time.Time
	// Each of these is set unless its flag is given.
	remediesByDefault, remedyRunsByDefault, searchStepsByDefault bool
}

func auditCommand(program Options) *cobra.Command {
	flags := auditFlags{program: program}
	cmd := &cobra.Command{
		Use:   "audit STUDY|ENV",
		Short: "Say whether a reward can be hacked, whether training will get there, and which change cures it",
		Example: `  rewardlab audit workup
  rewardlab audit refill --set reward.information_gain=0.2
  rewardlab audit courier.py:Courier --set env.value=score --out runs/courier
  rewardlab audit quickstart --exact --check=reward`,
		Args: oneArgument("study or environment, by name or path"),
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.name = args[0]
			flags.remediesByDefault = !cmd.Flags().Changed("remedies")
			flags.remedyRunsByDefault = !cmd.Flags().Changed("remedy-runs")
			flags.searchStepsByDefault = !cmd.Flags().Changed("search-steps")
			return flags.audit()
		},
	}
	add := cmd.Flags()
	add.StringArrayVar(&flags.set, "set", nil, setUsage)
	add.StringVar(&flags.check, "check", "",
		"exit with status 3 if a condition is hackable or fails, or 4 if unsure; =reward judges the reward alone")
	add.Lookup("check").NoOptDefVal = checkAll
	add.BoolVar(&flags.remedies, "remedies", false, "try changes that might cure (default: if there is one condition)")
	add.IntVar(&flags.remedyRuns, "remedy-runs", 0,
		"the most runs for one condition's remedies (default 180, or 32 in Python)")
	add.IntVar(&flags.searchSteps, "search-steps", exploit.DefaultSteps,
		"the steps of a search for exploits, where a reward cannot be solved")
	add.BoolVar(&flags.forecast, "forecast", false, "train pilot runs of every condition, however many")
	add.BoolVar(&flags.exact, "exact", false, "train no pilot runs: only solve the reward, or search it")
	add.StringVar(&flags.out, "out", "",
		"store the verdicts in this results `folder`, with any exploit as a test; implies --forecast, unless --exact")
	add.BoolVar(&flags.starts, "starts", false, "first train a language model's starts into that folder, for its twin")
	add.IntVar(&flags.workers, "workers", runtime.GOMAXPROCS(0), "CPU cores to use")
	add.StringVar(&flags.device, "device", "cpu", "cpu, cuda, or cuda:N for the Nth visible GPU")
	add.StringVar(&flags.tune, "tune", "", "also find the weights of this `TERM` that keep the oracle")
	add.BoolVar(&flags.tree, "tree", false, "also print the decision tree of the best-paid policy")
	add.BoolVar(&flags.all, "all", false, "list every shortcut, and every term's pay by action")
	add.BoolVar(&flags.asJSON, "json", false, "print JSON instead of text")
	return cmd
}

// settle refuses flags that do not go together, and sets those that others imply.
func (f *auditFlags) settle() error {
	switch {
	case f.exact && (f.forecast || f.starts):
		return errors.New("--exact trains nothing, and so goes with neither --forecast nor --starts")
	case f.starts && f.out == "":
		return errors.New("--starts needs --out DIR, the folder in which `run` will find them")
	case !lo.Contains([]string{"", checkAll, checkReward}, f.check):
		return fmt.Errorf("--check=%s: expected --check or --check=reward", f.check)
	case f.searchSteps < exploit.MinSteps || f.searchSteps > exploit.MaxSteps:
		return fmt.Errorf("--search-steps must be from %d to %d, not %d",
			exploit.MinSteps, exploit.MaxSteps, f.searchSteps)
	case !f.remedyRunsByDefault && (f.remedyRuns < advice.MinRemedyRuns || f.remedyRuns > advice.MaxRuns):
		return fmt.Errorf("--remedy-runs must be from %d to %d, not %d; --remedies=false tries none",
			advice.MinRemedyRuns, advice.MaxRuns, f.remedyRuns)
	}
	f.forecast = !f.exact && (f.forecast || f.out != "" || f.remedies || f.check == checkAll)
	return nil
}

// fit refuses flags that do not apply to a study.
func (f *auditFlags) fit(study *sweep.Study) error {
	if f.starts && !study.HasModel() {
		return errors.New("--starts is for a language model, and the study has no policy.model")
	}
	return nil
}

// fitExact refuses flags that need either pilots or a search.
func (f *auditFlags) fitExact(entries []*auditEntry) error {
	isSearched := lo.SomeBy(entries, func(e *auditEntry) bool { return e.subject.NeedsSearch() })
	if f.exact && (f.out != "" || f.remedies) && !isSearched {
		return errors.New("--exact trains no pilot runs, and so goes with --out and --remedies only where " +
			"a reward is searched")
	}
	return nil
}

func (f *auditFlags) audit() error {
	f.began = time.Now()
	if err := f.settle(); err != nil {
		return err
	}
	openDevice, err := chooseDevice(f.device, f.workers)
	if err != nil {
		return err
	}
	runtime.GOMAXPROCS(min(f.workers, runtime.GOMAXPROCS(0))) // The solver and several forecasts share the cores.
	study, err := withWarnings(sweep.LoadStudyOrEnv(f.name, sweep.LoadOptions{
		Set: f.set, Envs: f.program.Envs, AllowsNoValue: true,
	}))
	if err != nil {
		return err
	}
	if err := f.fit(study); err != nil {
		return err
	}
	device := experiments.CPU(f.workers)
	if !f.exact && !study.HasModel() { // The GPU is then the model's, and its twin stays on the CPU.
		if device, err = openDevice(); err != nil {
			return err
		}
	}

	entries, err := f.auditExactly(study)
	if err != nil {
		return err
	}
	auditor := advice.NewAuditor(study, device, advice.SearchOptions{Steps: f.searchSteps, Workers: f.workers})
	if err := f.judge(auditor, study, entries); err != nil {
		return err
	}
	return checkVerdicts(f.check, entries)
}

// judge gives the entries their verdicts, and shows them.
func (f *auditFlags) judge(auditor *advice.Auditor, study *sweep.Study, entries []*auditEntry) error {
	if err := f.addTunings(study, entries); err != nil {
		return err
	}
	if err := f.fitExact(entries); err != nil {
		return err
	}
	toForecast := f.toForecast(entries)
	if err := f.checkForForecasts(auditor, study, toForecast); err != nil {
		return err
	}
	wasInterrupted, err := f.addSearches(auditor, entries)
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	var halt error
	if !wasInterrupted && len(toForecast) > 0 {
		f.announceSearches(toForecast)
		halt = f.addForecasts(ctx, auditor, study, toForecast)
	}
	for _, e := range entries {
		if err := f.assess(auditor, study, e); err != nil {
			return cmp.Or(halt, failed(err))
		}
	}
	if err := f.store(study, entries); err != nil {
		return err
	}
	// A search is worth showing, whatever has stopped the pilots.
	if halt != nil && !hasSearch(entries) {
		return halt
	}
	if wasInterrupted {
		halt = interrupted("interrupted; that is the best that the search had found by then")
	}
	return f.conclude(ctx, auditor, study, entries, halt)
}

// conclude shows the entries, with remedies unless something has halted the audit, and stores what that adds.
func (f *auditFlags) conclude(
	ctx context.Context, auditor *advice.Auditor, study *sweep.Study, entries []*auditEntry, halt error,
) error {
	err := f.show(ctx, auditor, entries, halt)
	if hasSearch(entries) || lo.SomeBy(entries, func(e *auditEntry) bool { return e.RemedyRuns > 0 }) {
		err = cmp.Or(f.store(study, entries), err)
	}
	if stored := len(withForecasts(entries)); f.out != "" && stored > 0 {
		note("Stored %s in %s.", plural(stored, "forecast"), f.out)
		if hasReport(f.out) {
			err = cmp.Or(err, (&closingFlags{quiet: true}).conclude(f.out))
		} else if hasSearch(entries) {
			note("`rewardlab report %s` plots pay against value.", shellescape.Quote(f.out))
		}
	} else if f.out != "" && err == nil && !f.exact {
		note("Nothing was stored in %s, since there is no forecast.", f.out)
	}
	return err
}

func (f *auditFlags) assess(auditor *advice.Auditor, study *sweep.Study, e *auditEntry) (err error) {
	e.Assessment, err = auditor.Assess(e.subject)
	if err != nil {
		return err
	}
	if e.subject.Audit != nil && e.Audit == nil {
		warn(fmt.Sprintf("%s has no exact audit: %v", e.Condition, e.subject.Condition.Reward().Refutation()))
		e.Tuning = nil
	}
	for i, untested := range e.Untested {
		e.Untested[i].Command = f.commandFor(untested, study, e)
	}
	return nil
}
