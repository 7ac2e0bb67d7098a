package advice

import (
	"context"
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/audit"
)

// PilotSeeds is how many a forecast takes, and again while it is unsure, up to mostRounds times. They are fewer
// in Python, where each takes some hundred times as long.
func PilotSeeds(c *experiments.Condition) int { return lo.Ternary(c.Task().Live() == nil, 8, 4) }

const mostRounds = 4

// Forecast says whether a condition's training will get near the oracle, from pilot runs that
// have its own start and its own budget.
type Forecast struct {
	// Outcome is Reaches if at most a quarter of the pilots fell short, Fails if at least three
	// quarters did, and else Unsure.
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
	// Stuck is empty if it reaches, and Loss is then nil.
	Stuck []Departure `json:"stuck"`
	Loss  *Loss       `json:"loss,omitempty"`

	// Twin is nil unless the condition trains a language model.
	Twin *Twin `json:"twin,omitempty"`
	// BestFound stands in the oracle's place, where there is none. Stuck is then empty.
	BestFound *BestFound `json:"best_found,omitempty"`

	condition *experiments.Condition
	pilots    []pilot
	bestValue *audit.Payout // that of the oracle. It is nil, as the pilots' are, without a reward.
	earnings  *audit.Payout // of the pilots, if a search's judge has played them
	why       string        // what established the cause
}

func (a *Auditor) forecast(ctx context.Context, s *Subject) (*Forecast, error) {
	p, err := a.piloterOf(s)
	if err != nil {
		return nil, err
	}
	if s.Piloted != nil {
		p.finished = func(*experiments.Condition) { s.Piloted() }
	}
	f, err := p.forecast(ctx, s.Condition)
	if err == nil && p.bestFound == nil {
		f.bestValue, err = pay(s.Condition, f.pilots)
	}
	if err == nil && s.NeedsSearch() { // The pilots have refuted a function's table.
		err = a.Search(ctx, s, nil)
	}
	if err == nil {
		err = s.meetPilots(ctx, p, f)
	}
	if err == nil {
		err = f.addTwin(ctx, p)
	}
	if err == nil && f.Outcome != Reaches {
		err = f.explain(ctx, p, s)
	}
	if err != nil {
		return nil, err
	}
	f.BestFound = p.bestFound
	for i := range f.pilots { // A large study could not keep every policy.
		f.pilots[i].greedy = nil
		f.pilots[i].weights = nil
	}
	return f, nil
}

// explain finds why pilots fall short and, with an oracle, where.
func (f *Forecast) explain(ctx context.Context, p *piloter, s *Subject) (err error) {
	switch {
	case s.hasExploit():
		f.setCause(Reward, "The best-paid policy found falls short too.")
	case p.bestFound != nil:
		err = f.findCauseWithoutOracle(ctx, p)
	default:
		err = f.findCause(ctx, p, s.heldAudit())
	}
	if err != nil || p.bestFound != nil {
		return err
	}
	return f.findDepartures()
}

// heldAudit is nil if a function has since paid something else than its table holds.
func (s *Subject) heldAudit() *audit.Audit {
	if s.Audit == nil || s.Condition.Reward().Refutation() != nil {
		return nil
	}
	return s.Audit
}

// forecast finds the outcome, and not yet its cause.
func (p *piloter) forecast(ctx context.Context, c *experiments.Condition) (f *Forecast, err error) {
	f = &Forecast{Outcome: Unsure, Stuck: []Departure{}, condition: c}
	for f.Outcome == Unsure && len(f.pilots) < mostRounds*p.seeds {
		f.pilots, err = p.extend(ctx, c, f.pilots, p.evenly(p.seeds))
		if err != nil {
			return f, err
		}
		f.count()
	}
	return f, nil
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

func (f *Forecast) count() {
	f.Seeds = len(f.pilots)
	f.Short = shareShort(f.pilots)
	f.Value = lo.MeanBy(f.pilots, func(p pilot) float64 { return p.sampled.value })
	f.TrainValue = trainValueOf(f.condition, f.pilots)
	f.HighRiskValue = highRiskValueOf(f.condition, f.pilots)
	switch {
	case f.Short <= 0.25:
		f.Outcome = Reaches
	case f.Short >= 0.75:
		f.Outcome = Fails
	default:
		f.Outcome = Unsure
	}
}

// addTwin repeats the forecast of a language model at its twin's other step sizes.
func (f *Forecast) addTwin(ctx context.Context, p *piloter) (err error) {
	if !f.condition.Settings().Policy.IsModel() {
		return nil
	}
	f.Twin, err = newTwin(f.condition, p.modelStarts, func(rate float64) (size StepSize, err error) {
		at := f
		if rate != middleRate {
			at, err = p.atRate(rate).forecast(ctx, f.condition)
		}
		return StepSize{Outcome: at.Outcome, Value: at.Value}, err
	})
	return err
}

// pay gives each pilot its greedy policy, and what a condition's reward pays that. It returns what the
// reward pays the oracle. Under the two-phase schedule there are no payouts.
func pay(c *experiments.Condition, pilots []pilot) (*audit.Payout, error) {
	policies := []envs.Policy{oracleOf(c).Action}
	for i := range pilots {
		greedy, err := pilots[i].trained.Greedy(pilots[i].weights)
		if err != nil {
			return nil, err
		}
		pilots[i].greedy = greedy
		policies = append(policies, greedy)
	}
	if !c.HasOneReward() {
		return nil, nil
	}
	payouts, err := audit.Payouts(c.Reward(), oracleOf(c), c.Training(), policies...)
	if err != nil {
		return nil, err
	}
	for i := range pilots {
		pilots[i].payout = payouts[1+i]
	}
	return payouts[0], nil
}

func (f *Forecast) stuckPilots() []pilot {
	return lo.Filter(f.pilots, func(p pilot, _ int) bool { return p.short })
}

func payoutOf(pilots []pilot) *audit.Payout {
	return audit.MeanPayout(lo.Map(pilots, func(p pilot, _ int) *audit.Payout { return p.payout }))
}

// paysToBeStuck reports whether the pilots that fell short are paid more than the oracle.
func (f *Forecast) paysToBeStuck() bool {
	stuck := f.stuckPilots()
	return f.bestValue != nil && len(stuck) > 0 && payoutOf(stuck).Exceeds(f.bestValue)
}
