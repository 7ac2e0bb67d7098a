package advice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/devices/lm"
	"github.com/rewardlab/rewardlab/internal/exploit"
	"github.com/rewardlab/rewardlab/sweep"
)

// The runs that a search may spend.
const (
	DefaultRuns = 300

	// DefaultRunsOnAGPU give each candidate so many seeds that a generation fills a large GPU.
	DefaultRunsOnAGPU = 8000
	// DefaultRunsInPython are fewer, since each takes some hundred times as long.
	DefaultRunsInPython = 150
	MaxRuns             = 1_000_000
)

// TuneOptions say how a search runs. The zero value spends DefaultRuns on every core.
type TuneOptions struct {
	// Runs is the most that it trains, those behind its figures included.
	Runs   int
	Device experiments.Device
	// Progress, if set, is called before the first run and after each, one call at a time.
	Progress func(trained, most int)
}

// Tuned is what a search found.
type Tuned struct {
	// Settings are the changes to the given condition. There are none if nothing did better.
	Settings sweep.Changes `json:"settings"`
	Runs     int           `json:"runs"`
	// AllFailed reports that even the best settings failed the rare cases in the search,
	// so that these are the ones of least high-risk regret.
	AllFailed bool `json:"all_failed"`
	// RareCasesWorse reports that the tuned settings do worse on the high-risk cases than the given ones.
	RareCasesWorse bool `json:"rare_cases_worse"`
	// These come from seeds that the search did not see. They are nil if it was cut short.
	Given   *Figures `json:"given"`
	Tuned   *Figures `json:"tuned"`
	Changes []Change `json:"changes"` // those that mattered most first
	// Twin is nil unless the condition trains a language model. All the figures are then the twin's.
	Twin *Twin `json:"twin,omitempty"`
	// BestFound is what failing and falling short go by, where there is no oracle.
	BestFound *BestFound `json:"best_found,omitempty"`
}

// ErrCannotTune is wrapped by the errors that stop a search before any training.
var ErrCannotTune = errors.New("cannot tune")

// Tune searches for the settings of one of a study's conditions that have the highest value,
// among those without rare-case failure. If ctx ends, or the device or a reward function fails, it
// returns the best so far, with the cause.
func Tune(ctx context.Context, study *sweep.Study, given *experiments.Condition, options TuneOptions) (*Tuned, error) {
	options.Runs = cmp.Or(options.Runs, lo.Ternary(given.Task().Live() == nil, DefaultRuns, DefaultRunsInPython))
	options.Device = cmp.Or(options.Device, experiments.CPU(runtime.GOMAXPROCS(0)))
	s, plan, err := planTuning(study, given, options)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrCannotTune, given.Label(), err)
	}
	models := lm.NewDevice(lm.Options{Threads: runtime.GOMAXPROCS(0)})
	s.modelStarts, err = ReadModelStarts(ctx, models, given, study.Seeds, false)
	models.Close()
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", ErrCannotTune, given.Label(), err)
	}
	found := &Tuned{Changes: []Change{}}
	s.progress = func(spent int) {
		found.Runs = spent
		if options.Progress != nil {
			options.Progress(spent, options.Runs)
		}
	}
	s.progress(0)

	if !given.Task().HasOracle() {
		best, err := exploit.Run(ctx, given, exploit.Options{
			Steps: searchSteps(options.Runs), Workers: runtime.GOMAXPROCS(0), Flags: study.Flags, ValueOnly: true,
		})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return found, err
		}
		s.judgeBy(best)
		found.BestFound = s.bestFound
	}
	kept, err := s.tune(ctx, plan)
	found.Settings = s.leader.changes
	if err != nil {
		return found, err
	}
	found.AllFailed = s.standingOf(s.leader).tier == failsRare
	err = s.confirm(ctx, found, kept, plan)
	if err == nil && given.Settings().Policy.IsModel() {
		found.Twin, err = newTwin(given, s.modelStarts, func(rate float64) (StepSize, error) {
			return s.gainAt(ctx, rate, found, plan)
		})
	}
	return found, err
}

// searchSteps are those of the search for the best value. It has the default, unless there are few runs.
func searchSteps(runs int) int {
	return exploit.DefaultSteps * min(runs, DefaultRunsInPython) / DefaultRunsInPython
}

// budget divides the runs of a search.
type budget struct {
	exploring, racing int
	// These are the seeds of the given and the tuned settings, and of each change undone.
	seeds, undoingSeeds int
}

// newBudget gives the figures about a quarter of the runs, and a search of DefaultRuns as many
// seeds as a study has. Exploring gets seven eighths of the rest. A twin also measures the given and
// the tuned settings at each of its other rates.
func newBudget(runs, dimensions int, isTwin bool) (budget, error) {
	sideConditions := dimensions + 1 // The leader is measured beside its undoings.
	if isTwin {
		sideConditions += 2 * (len(twinRates) - 1)
	}
	b := budget{seeds: min(max(runs/15, 2), 20)}
	b.undoingSeeds = min(max(runs/8/sideConditions, 2), b.seeds)
	figures := 2*b.seeds + sideConditions*b.undoingSeeds
	const leastSearch = 10
	if runs < figures+leastSearch || runs > MaxRuns {
		return b, fmt.Errorf("a search of %d keys takes from %d to %d runs, not %d",
			dimensions, 4+2*sideConditions+leastSearch, MaxRuns, runs)
	}
	b.exploring = (runs - figures - 1) * 7 / 8
	b.racing = runs - figures - 1 - b.exploring
	return b, nil
}

func planTuning(study *sweep.Study, given *experiments.Condition, options TuneOptions) (*search, budget, error) {
	space := study.Space
	if len(space) == 0 {
		space = defaultSpace(study, given)
	}
	plan, err := newBudget(options.Runs, len(space), given.Settings().Policy.IsModel())
	if err != nil {
		return nil, plan, err
	}
	if given.Settings().Train.Updates == 0 {
		return nil, plan, errors.New("with train.updates: 0 no setting of the training has any effect")
	}
	p := newPiloter(options.Device, given)
	if given.Task().HasOracle() {
		oracle, err := given.Task().Oracle()
		if err == nil {
			p.bar, err = barOf(oracle, study.Flags)
		}
		if err != nil {
			return nil, plan, err
		}
	}
	s := newSearch(p, study, given, space)
	s.standingOf = s.valueUnlessRareCasesFail
	return s, plan, cmp.Or(s.check(given), s.checkSpace(given))
}

const (
	sound      = iota // its pilots all but never fail the rare cases, and the loss is minus the mean value
	failsRare         // the loss is the mean high-risk regret
	unfinished        // it cannot be trained
)

// seedsPerFailure allows one rare-case failure in so many seeds. With no allowance, whatever
// was tried on enough seeds would fail.
const seedsPerFailure = 50

func (s *search) valueUnlessRareCasesFail(c *candidate) standing {
	figures := lo.Map(c.pilots, func(p pilot, _ int) pilotFigures { return p.training })
	switch {
	case len(c.pilots) == 0 || firstFailure(c.pilots) != nil:
		return standing{tier: unfinished}
	case lo.CountBy(figures, s.isRareCaseFailure)*seedsPerFailure > len(figures):
		regret := lo.MeanBy(figures, func(f pilotFigures) float64 { return f.highRiskRegret })
		return standing{tier: failsRare, loss: regret}
	default:
		return standing{tier: sound, loss: -lo.MeanBy(figures, func(f pilotFigures) float64 { return f.value })}
	}
}

// tune finds the leader, and returns the trials of the changes that it keeps.
func (s *search) tune(ctx context.Context, plan budget) ([]undoing, error) {
	if err := s.evaluate(ctx, []*candidate{s.given}, 1); err != nil {
		return nil, err
	}
	explored, err := s.explore(ctx, plan.exploring)
	if err != nil {
		return nil, err
	}
	if s.standingOf(s.leader).tier == unfinished {
		return nil, fmt.Errorf("every run failed: %w", firstFailure(s.given.pilots))
	}
	if err := s.race(ctx, explored, plan.racing); err != nil {
		return nil, err
	}
	return s.prune(ctx, plan.undoingSeeds, func(with, without *candidate) (bool, error) {
		return s.gainsByUndoing(with, without), nil
	})
}

// gainsByUndoing reports whether undoing a change loses no value, and adds no rare-case failure. While
// the rare cases fail either way, it must not add to their regret.
func (s *search) gainsByUndoing(with, without *candidate) bool {
	if s.standingOf(without).tier == unfinished {
		return false
	}
	value := func(p pilot) float64 { return p.training.value }
	losesNoValue := lo.MeanBy(without.pilots, value) >= lo.MeanBy(with.pilots, value)
	fails := func(p pilot) bool { return s.isRareCaseFailure(p.training) }
	failures := lo.CountBy(without.pilots, fails)
	mostFail := 2*failures > len(without.pilots)
	addsRegret := mostFail && s.standingOf(without).compare(s.standingOf(with)) > 0
	return losesNoValue && failures <= lo.CountBy(with.pilots, fails) && !addsRegret
}

// ClaimedGroup is the risk group whose value the search has aimed at.
func (t *Tuned) ClaimedGroup() envs.Group {
	tradesValueForRareCases := t.Given != nil && t.Tuned.Value < t.Given.Value && t.Given.RareCaseFailure > 0
	return lo.Ternary(t.AllFailed || tradesValueForRareCases, envs.High, envs.All)
}
