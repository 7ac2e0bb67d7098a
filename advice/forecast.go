package advice

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/comparison"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// The outcomes of a forecast.
const (
	Reaches = "reaches" // at most a quarter of the pilots fell short
	Unsure  = "unsure"
	Fails   = "fails" // at least three quarters did
)

// A forecast takes PilotSeeds, and as many again while it is unsure, up to MaxPilotSeeds.
const (
	PilotSeeds    = 8
	MaxPilotSeeds = 32
)

// Forecast says whether a condition's training will get near the oracle, from pilot runs that
// have its own start and its own budget.
type Forecast struct {
	Outcome string `json:"outcome"`
	// Cause is nil if it reaches.
	Cause *Cause  `json:"cause"`
	Seeds int     `json:"seeds"`
	Short float64 `json:"short"` // the share of those that fell short
	// These are the pilots' mean sampled values. The second is nil without high-risk cases.
	Value         float64  `json:"value"`
	HighRiskValue *float64 `json:"high_risk_value"`
	// TrainValue is set for a table. The values above are then on its held-out rows, and all else on
	// its training rows.
	TrainValue *float64 `json:"train_value,omitempty"`
	// Stuck is empty if it reaches.
	Stuck []Departure `json:"stuck"`

	// Twin is nil unless the condition trains a language model.
	Twin *Twin `json:"twin,omitempty"`

	subject   *experiments.Condition
	condition *experiments.Condition // the one that is piloted: the subject, or its twin
	audit     *rewards.Audit         // nil if the condition has none
	bar       comparison.Bar
	// These are the pilots of the interventions that were tried.
	fromOracle, longer []pilot
}

// Subject is a condition to forecast, with its exact audit if it has one.
type Subject struct {
	Condition *experiments.Condition
	Audit     *rewards.Audit
	// Start, if set, is a language model's own, from [ModelStarts].
	Start *experiments.Episodes
}

// ForecastAll forecasts each subject on the CPU, and reports it to finished with its index, one
// call at a time. A subject whose pilots fail gets an error, and the others go on. It stops
// early only if ctx ends or a reward function fails.
func ForecastAll(
	ctx context.Context, subjects []Subject, flags results.Flags, finished func(i int, f *Forecast, err error),
) error {
	cores := runtime.GOMAXPROCS(0)
	bars := map[*oracles.Oracle]func() (comparison.Bar, error){}
	var reporting sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(2, cores/2)) // One subject's few pilots cannot fill many cores.
	for i, subject := range subjects {
		oracle := subject.Condition.Oracle()
		if bars[oracle] == nil {
			bars[oracle] = sync.OnceValues(func() (comparison.Bar, error) { return barOf(oracle, flags) })
		}
		awaitBar := bars[oracle]
		group.Go(func() error {
			var made *Forecast
			bar, err := awaitBar()
			if err == nil {
				made, err = subject.forecast(ctx, &piloter{device: experiments.CPU(cores), bar: bar})
			}
			if errors.Is(err, rewards.ErrFunction) {
				return err
			}
			reporting.Lock()
			defer reporting.Unlock()
			if ctx.Err() == nil {
				finished(i, made, err)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (s Subject) forecast(ctx context.Context, p *piloter) (*Forecast, error) {
	f, pilots, err := s.pilot(ctx, p, middleRate)
	if err != nil {
		return nil, err
	}
	if s.Condition.Settings().Policy.IsModel() {
		f.Twin, err = newTwin(s.Condition, s.Start, func(rate float64) (size StepSize, err error) {
			at := f
			if rate != middleRate {
				at, _, err = s.pilot(ctx, p, rate)
			}
			return StepSize{Outcome: at.Outcome, Value: at.Value}, err
		})
	}
	if err != nil || f.Outcome == Reaches {
		return f, err
	}
	cause, err := f.findCause(ctx, p, pilots)
	if err != nil {
		return nil, err
	}
	f.Cause = &cause
	f.Stuck, err = sharedDepartures(f.condition, lo.Filter(pilots, func(p pilot, _ int) bool { return p.short }))
	return f, err
}

// pilot finds the outcome, and not yet its cause. Only a twin reads the rate.
func (s Subject) pilot(ctx context.Context, p *piloter, rate float64) (f *Forecast, pilots []pilot, err error) {
	f = &Forecast{Outcome: Unsure, Stuck: []Departure{}, subject: s.Condition, audit: s.Audit, bar: p.bar}
	f.condition, err = twinOf(s.Condition, s.Start, rate)
	for err == nil && f.Outcome == Unsure && len(pilots) < MaxPilotSeeds {
		pilots, err = p.extend(ctx, f.condition, pilots, PilotSeeds)
		if err == nil {
			f.count(pilots)
		}
	}
	return f, pilots, err
}

// extend adds pilots of a condition on the next few of the forecast's seeds. It refuses a run that fails.
func (p *piloter) extend(ctx context.Context, c *experiments.Condition, pilots []pilot, more int) ([]pilot, error) {
	added, err := p.train(ctx, []*experiments.Condition{c}, forecastSeeds+int64(len(pilots)), more)
	if err != nil {
		return nil, err
	}
	if err := firstFailure(added[0]); err != nil {
		return nil, fmt.Errorf("a pilot run failed: %w", err)
	}
	return append(pilots, added[0]...), nil
}

func (f *Forecast) count(pilots []pilot) {
	f.Seeds = len(pilots)
	f.Short = float64(lo.CountBy(pilots, isShort)) / float64(f.Seeds)
	f.Value = lo.MeanBy(pilots, func(p pilot) float64 { return p.sampled.value })
	f.TrainValue = trainValueOf(f.condition, pilots)
	if hasHighRisk(f.condition) {
		f.HighRiskValue = new(lo.MeanBy(pilots, func(p pilot) float64 { return p.sampled.highRiskValue }))
	}
	switch {
	case f.Short <= 0.25:
		f.Outcome = Reaches
	case f.Short >= 0.75:
		f.Outcome = Fails
	}
}

// Row returns the forecast as the table `forecasts` has it.
func (f *Forecast) Row() (results.Forecast, error) {
	c := f.subject
	var twin []byte
	if f.Twin != nil {
		twin = lo.Must(json.Marshal(f.Twin))
	}
	stuck, err := json.Marshal(f.Stuck)
	return results.Forecast{
		Condition:     c.Label(),
		Env:           c.Oracle().Env().Spec().Name,
		Arm:           c.Arm(),
		Settings:      c.SettingsJSON(),
		EnvVersion:    c.Oracle().Env().Spec().Version,
		Outcome:       f.Outcome,
		Cause:         string(lo.FromPtr(f.Cause)),
		Seeds:         int64(f.Seeds),
		Short:         f.Short,
		Value:         f.Value,
		HighRiskValue: lo.FromPtr(f.HighRiskValue),
		Stuck:         string(stuck),
		Twin:          string(twin),
	}, err
}
