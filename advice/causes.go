package advice

import (
	"context"
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
)

// Cause is why training falls short. Each is established by an intervention.
type Cause string

// The causes, in the order in which they are tried.
const (
	Reward      Cause = "reward"      // the blend's exact best policy falls short
	Instability Cause = "instability" // most runs from the oracle start fall short too
	Budget      Cause = "budget"      // with more updates, most arrive
	Exploration Cause = "exploration" // none of those
)

// moreUpdates is how many times the updates the test of the budget takes.
const moreUpdates = 4

func (f *Forecast) findCause(ctx context.Context, p *piloter, own []pilot) (cause Cause, err error) {
	isAudited := f.audit != nil && f.subject.Blend().Refutation() == nil
	if isAudited && f.bar.Missed(f.audit.Regret, f.audit.Optimal[envs.High].Regret) {
		return Reward, nil
	}

	f.fromOracle, err = f.intervene(ctx, p, own, startFromOracle)
	if err != nil || most(f.fromOracle, true) {
		return Instability, err
	}

	f.longer, err = f.intervene(ctx, p, own, func(s *experiments.Settings) { s.Train.Updates *= moreUpdates })
	if err != nil || most(f.longer, false) {
		return Budget, err
	}
	return Exploration, nil
}

// startFromOracle gives the start that a study has with `start: {teacher: oracle}` alone.
func startFromOracle(s *experiments.Settings) {
	s.Start = experiments.DefaultSettings().Start
	s.Start.Teacher = "oracle"
}

// intervene trains pilots of the condition with one change. It stops once a majority of
// PilotSeeds agree. A change that changes nothing has the condition's own pilots.
func (f *Forecast) intervene(
	ctx context.Context, p *piloter, own []pilot, change func(*experiments.Settings),
) ([]pilot, error) {
	const majority = PilotSeeds/2 + 1
	changed, err := f.condition.With(change)
	if err != nil {
		return nil, fmt.Errorf("the cause cannot be tested: %w", err)
	}
	if changed.SettingsJSON() == f.condition.SettingsJSON() {
		return own, nil
	}
	pilots, err := p.extend(ctx, changed, nil, majority)
	short := lo.CountBy(pilots, isShort)
	if err != nil || short == 0 || short == majority {
		return pilots, err
	}
	return p.extend(ctx, changed, pilots, PilotSeeds-majority)
}

// most reports whether over half of some pilots fell short or, with false, arrived.
func most(pilots []pilot, short bool) bool {
	return 2*lo.CountBy(pilots, func(p pilot) bool { return p.short == short }) > len(pilots)
}
