// Package advice owns what a study will teach, and what to change: the verdict on a condition, the
// forecast from pilot runs with its cause, measured remedies, the search for better settings, and
// whether an environment is worth a study. It stands above package sweep, and prints nothing.
package advice

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/exploit"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// Auditor forecasts the conditions of one study, judges them, and finds their remedies.
type Auditor struct {
	study        *sweep.Study
	device       experiments.Device
	environments map[*oracles.Task]func() (environment, error)
	searching    SearchOptions
	searches     searches
}

// environment is what a verdict needs to know of one.
type environment struct {
	bar         failure.Bar
	valueVaries bool
}

// NewAuditor takes the device that will train the pilots.
func NewAuditor(study *sweep.Study, device experiments.Device, searching SearchOptions) *Auditor {
	a := &Auditor{
		study:        study,
		device:       device,
		environments: map[*oracles.Task]func() (environment, error){},
		searching:    searching,
		searches:     searches{byReward: map[string]*exploit.Search{}, first: map[*oracles.Task]*exploit.Search{}},
	}
	for _, c := range study.Conditions {
		a.environments[c.Task()] = sync.OnceValues(func() (e environment, err error) {
			if !c.Task().HasOracle() { // Its bar comes from a search.
				return e, nil
			}
			oracle, err := c.Task().Oracle()
			if err == nil {
				e.bar, err = barOf(oracle, study.Flags)
			}
			if err == nil {
				e.valueVaries, err = audit.ValueVaries(oracle)
			}
			return e, err
		})
	}
	return a
}

// oracleOf is for a condition that has been found to have one.
func oracleOf(c *experiments.Condition) *oracles.Oracle { return lo.Must(c.Task().Oracle()) }

// barOf says how much a run may lose in an environment, and not fall short.
func barOf(oracle *oracles.Oracle, flags failure.Thresholds) (failure.Bar, error) {
	values := map[string]float64{}
	noAsk := oracle.NoAsk()
	baselines := []oracles.Baseline{
		{Name: results.Oracle, Policy: oracle.Action},
		{Name: "no_ask", Policy: noAsk},
	}
	if noAsk == nil {
		baselines = oracle.Baselines()
	}
	for _, baseline := range baselines {
		err := oracle.Walk(baseline.Policy, func(p float64, t *envs.Transition) {
			values[baseline.Name] += p * t.Value()
		})
		if err != nil {
			return failure.Bar{}, fmt.Errorf("baseline %s: %w", baseline.Name, err)
		}
	}
	return failure.NewBar(flags, values), nil
}

// Subject is a condition to judge, with what has been found of it. What it lacks is nil.
type Subject struct {
	Condition *experiments.Condition
	Audit     *audit.Audit
	// Starts are those of a language model, from [ReadModelStarts].
	Starts   ModelStarts
	Search   *exploit.Search
	Forecast *Forecast
	// Piloted, if set, is called after each pilot run of its forecast, one call at a time.
	Piloted func()

	clues   clues
	failure error // why its forecast could not be made
}

// Check refuses a subject whose pilots the device cannot train.
func (a *Auditor) Check(s *Subject) error {
	p, err := a.piloterOf(s)
	if err != nil {
		return err
	}
	return p.check(s.Condition)
}

func (a *Auditor) piloterOf(s *Subject) (*piloter, error) {
	e, err := a.environments[s.Condition.Task()]()
	p := newPiloter(a.device, s.Condition)
	p.bar = e.bar
	p.modelStarts = s.Starts
	if s.Search != nil && !s.Condition.Task().HasOracle() {
		p.judgeBy(s.Search)
	}
	return p, err
}

// Forecast gives each subject its forecast, so many at a time, and reports it to finished with its
// index, one call at a time. A subject whose pilots fail gets an error, and the others go on. It
// stops early only if ctx ends or a reward function fails.
func (a *Auditor) Forecast(
	ctx context.Context, subjects []*Subject, atOnce int, finished func(i int, err error),
) error {
	var reporting sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, subject := range subjects {
		group.Go(func() error {
			var err error
			subject.Forecast, err = a.forecast(ctx, subject)
			subject.failure = err
			if errors.Is(err, rewards.ErrFunction) {
				return err
			}
			reporting.Lock()
			defer reporting.Unlock()
			if ctx.Err() == nil {
				finished(i, err)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
