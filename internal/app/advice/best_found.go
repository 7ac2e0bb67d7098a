package advice

import (
	"cmp"
	"context"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/exploit"
)

// Where there is no oracle, the best-value policy that the search has found stands in its place.

// BestFound has its figures.
type BestFound struct {
	Value float64 `json:"value"`
	// HighRiskValue is nil without such cases.
	HighRiskValue *float64 `json:"high_risk_value"`
}

// judgeBy has pilots fall short of a search's best value.
func (p *piloter) judgeBy(search *exploit.Search) {
	best := search.Result.BestValue
	p.bar = search.Bar()
	p.bestFound = &BestFound{Value: *best.Value, HighRiskValue: best.HighRiskValue}
}

// setAgainstBestFound gives a pilot its regrets. It is judged by its sampled play, on any held-out rows.
func (p *piloter) setAgainstBestFound(of *pilot) {
	for _, f := range []*pilotFigures{&of.sampled, &of.training} {
		f.regret = p.bestFound.Value - f.value
		f.highRiskRegret = lo.FromPtr(p.bestFound.HighRiskValue) - f.highRiskValue
	}
	of.judged = of.sampled
	of.short = p.bar.Missed(of.judged.regret, of.judged.highRiskRegret)
}

// meetPilots has the judge play a forecast's pilots, which may do better than all that the search has proposed.
func (s *Subject) meetPilots(ctx context.Context, p *piloter, f *Forecast) error {
	if s.Search == nil || !s.Condition.HasOneReward() {
		return nil
	}
	search, payouts, err := s.Search.Meet(ctx, lo.Map(f.pilots, func(one pilot, _ int) exploit.Pilot {
		return exploit.Pilot{Condition: one.trained, Weights: one.weights}
	}))
	if err != nil || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	s.Search = search
	f.earnings = audit.MeanPayout(payouts)
	if p.bestFound != nil {
		p.judgeBy(search)
		f.bestValue = search.Earnings().BestValue
		for i := range f.pilots {
			f.pilots[i].payout = payouts[i]
			p.setAgainstBestFound(&f.pilots[i])
		}
		f.count()
	}
	return s.findClues()
}

// findCauseWithoutOracle cannot test for instability, since no policy can start from the best found.
func (f *Forecast) findCauseWithoutOracle(ctx context.Context, p *piloter) error {
	stuck := f.stuckPilots()
	lead := func(p pilot, _ int) float64 { return p.payout.Total - f.bestValue.Total }
	if f.bestValue != nil && isAboveZero(lo.Map(stuck, lead)) {
		f.setCause(Reward, "The pilots that fall short are paid %.4g, and the best found only %.4g.",
			payoutOf(stuck).Total, f.bestValue.Total)
		return nil
	}
	// In Python the test of the budget would take most of the audit's time, so it is spared pilots that have settled.
	const quartersMore = 4 * (moreUpdates - 1)
	rise := lo.MeanBy(stuck, func(one pilot) float64 { return one.lastRise })
	gap := lo.MeanBy(stuck, func(one pilot) float64 { return one.judged.regret }) - p.bar.Regret
	if inPython(f.condition) != nil && gap > max(quartersMore*rise, 0) {
		f.setCause(Exploration, "They are paid no more than the best found, and have settled: over the last quarter "+
			"of their updates their value moved by %+.3f, at which rate %d times as many would not get there.",
			rise, moreUpdates)
		return nil
	}
	longer, err := f.testBudget(ctx, p)
	if err != nil || f.Cause != nil {
		return err
	}
	f.setCause(Exploration, "They are paid no more than the best found, and yet do not get there: even %s.", longer)
	return nil
}

// isAboveZero goes by the 95% interval of the mean, and is false of one number alone.
func isAboveZero(numbers []float64) bool {
	if len(numbers) < 2 {
		return false
	}
	mean := stats.Mean(numbers)
	return lo.FromPtrOr(mean.CILow, mean.Mean) > 0
}

// Yardstick names the policy that a condition's pilots are set against.
func Yardstick(c *experiments.Condition) string {
	return lo.Ternary(c.Task().HasOracle(), "oracle", "best found")
}
