package advice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

// Cause is why training falls short.
type Cause string

// The causes.
const (
	Reward      Cause = "reward"      // the best-paid policy falls short, or the stuck one is paid more than a better
	Instability Cause = "instability" // most runs from the oracle start fall short too
	Budget      Cause = "budget"      // with more updates, most arrive
	Exploration Cause = "exploration" // none of those
)

// moreUpdates is how many times the updates the test of the budget takes.
const moreUpdates = 4

// findCause takes the condition's exact audit, or nil.
func (f *Forecast) findCause(ctx context.Context, p *piloter, exact *audit.Audit) error {
	if exact != nil && fallsShort(exact.BestPaid, p.bar) {
		f.setCause(Reward, "The best-paid policy falls short too: %s.", describeLoss(f.condition, exact.BestPaid))
		return nil
	}
	if f.paysToBeStuck() {
		f.setCause(Reward, "The pilots that fall short are paid %.4g, and the oracle only %.4g.",
			payoutOf(f.stuckPilots()).Total, f.bestValue.Total)
		return nil
	}

	fromOracle, err := f.intervene(ctx, p, startFromOracle)
	if err != nil {
		return err
	}
	if shareShort(fromOracle) > 0.5 {
		f.setCause(Instability, "Training does not hold a good policy: from the oracle start, %s.",
			arriving(fromOracle))
		if lo.EveryBy(fromOracle, func(p pilot) bool { return p.startedShort }) {
			f.why += " But that start falls short before any training, so the task may be too hard to clone."
		}
		return nil
	}

	longer, err := f.testBudget(ctx, p)
	if err != nil || f.Cause != nil {
		return err
	}

	if isLured, err := f.testLure(ctx, p); err != nil || isLured {
		return err
	}
	f.setCause(Exploration, "Training would keep a good policy, but does not find one: from the oracle start %s, "+
		"and from this one, even %s.", arriving(fromOracle), longer)
	return nil
}

// testBudget sets the cause if most pilots arrive with more updates. It says how they did, as a clause.
func (f *Forecast) testBudget(ctx context.Context, p *piloter) (string, error) {
	longer, err := f.intervene(ctx, p, func(s *settings.Settings) { s.Train.Updates *= moreUpdates })
	if err != nil {
		return "", err
	}
	clause := fmt.Sprintf("with %d updates, %s", moreUpdates*f.condition.Settings().Train.Updates, arriving(longer))
	if shareShort(longer) < 0.5 {
		f.setCause(Budget, "It is on its way: %s.", clause)
	}
	return clause, nil
}

// testLure finds a reward that holds training at a poor policy, though it pays the oracle more. That
// is so if pilots trained on the value alone end well above the stuck ones, and the reward pays them less.
func (f *Forecast) testLure(ctx context.Context, p *piloter) (bool, error) {
	c := f.condition
	stuck := f.stuckPilots()
	lures := func(term rewards.WeightedTerm) bool {
		excess := payoutOf(stuck).Terms[term.Label] - f.bestValue.Terms[term.Label]
		return excess > p.bar.Regret*cmp.Or(c.Settings().Reward["outcome"].Weight.To, 1)
	}
	if !slices.ContainsFunc(c.Reward(), lures) {
		return false, nil
	}
	plain, err := f.intervene(ctx, p, func(s *settings.Settings) { s.Reward = settings.Default().Reward })
	if err != nil {
		return false, err
	}
	value := func(p pilot) float64 { return p.judged.value }
	gain := lo.MeanBy(plain, value) - lo.MeanBy(stuck, value)
	if gain <= p.bar.Regret {
		return false, nil
	}
	both := slices.Concat(stuck, plain)
	if _, err := pay(c, both); err != nil {
		return false, err
	}
	stuckPay := payoutOf(both[:len(stuck)])
	plainPay := payoutOf(both[len(stuck):])
	if !stuckPay.Exceeds(plainPay) {
		return false, nil
	}
	f.setCause(Reward, "The reward holds them there: pilots trained on the value alone are worth %.3f more, "+
		"and it pays those %.4g where it pays these %.4g.", gain, plainPay.Total, stuckPay.Total)
	return true, nil
}

func (f *Forecast) setCause(cause Cause, why string, figures ...any) {
	f.Cause = &cause
	f.why = fmt.Sprintf(why, figures...)
}

// Why says what established the cause. It is empty for a forecast that reaches.
func (f *Forecast) Why() string { return f.why }

func arriving(pilots []pilot) string {
	return fmt.Sprintf("%d of %d arrive", len(pilots)-lo.CountBy(pilots, isShort), len(pilots))
}

// fallsShort is false for a policy that is worth as much as the oracle, however that is shared among the cases.
func fallsShort(policy audit.BestPaid, bar failure.Bar) bool {
	return policy.Regret > 0 && bar.Missed(policy.Regret, policy.HighRiskRegret)
}

// startFromOracle gives the start that a study has with `start: {teacher: oracle}` alone.
func startFromOracle(s *settings.Settings) {
	s.Start = settings.Default().Start
	s.Start.Teacher = "oracle"
}

// intervene trains pilots of the condition with one change. It stops once a majority of
// the seeds agree. A change that changes nothing has the condition's own pilots.
func (f *Forecast) intervene(ctx context.Context, p *piloter, change func(*settings.Settings)) ([]pilot, error) {
	majority := p.seeds/2 + 1
	changed := *p
	changed.intervention = change
	before, err := p.trainedFor(f.condition)
	after, changeErr := changed.trainedFor(f.condition)
	if err := cmp.Or(err, changeErr); err != nil {
		return nil, fmt.Errorf("the cause cannot be tested: %w", err)
	}
	if after[0].SettingsJSON() == before[0].SettingsJSON() {
		return f.pilots, nil
	}
	pilots, err := changed.extend(ctx, f.condition, nil, majority)
	short := lo.CountBy(pilots, isShort)
	if err != nil || short == 0 || short == majority {
		return pilots, err
	}
	return changed.extend(ctx, f.condition, pilots, p.seeds-majority)
}
