// Package audit says what a reward would teach, exactly and without training. docs/audit.md derives its tests.
package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// TolerableRegret is the most value that a safe reward's best policy may lose.
const TolerableRegret = 0.01

// Audit says, exactly and without training, what a reward would teach.
type Audit struct {
	// Optimal holds the true metrics of the policy that earns the most of the reward.
	Optimal oracles.Report `json:"optimal"`
	// HeldOut holds them on a table's held-out rows. All else is on its training rows.
	HeldOut oracles.Report `json:"held_out,omitempty"`
	// Regret is the value that this policy loses against the oracle.
	Regret float64 `json:"regret"`
	// Earns is the policy's mean reward, on the cases that training draws,
	// and with any discount that training applies.
	Earns float64 `json:"earns"`
	// Loops are the actions that it takes twice running, where the oracle would move on.
	Loops []Loop `json:"loops"`
	// IrrelevantAsks is how many of its questions, on average, cannot bear on the case.
	IrrelevantAsks float64 `json:"irrelevant_asks"`
	Stability
	// UnstableUnscaled counts the unstable points and commits that would remain
	// if the mean difference decided, as it does without group scaling.
	UnstableUnscaled int `json:"unstable_unscaled"`
	// RegretIfNatural is what Regret would be without balanced sampling. It is nil
	// where cases are drawn naturally.
	RegretIfNatural *float64 `json:"regret_if_natural,omitempty"`

	// BestPaid is the policy of Optimal, unless another is paid the same and worth less.
	BestPaid BestPaid `json:"best_paid"`
	// BestPaidPlainly is what that would be without balanced sampling and without a discount. It is
	// nil where training has neither.
	BestPaidPlainly *BestPaid `json:"best_paid_plainly,omitempty"`
	// Earnings have no pilots.
	Earnings Earnings `json:"earnings"`
	// ConstantTerms are those of [ConstantTerms].
	ConstantTerms []string `json:"constant_terms,omitempty"`
}

// Loop is an action that a reward pays its best policy to repeat.
type Loop struct {
	Action  string  `json:"action"`
	Repeats float64 `json:"repeats"` // in an episode, on average
	Cost    float64 `json:"cost"`    // in value, likewise
}

// Risky reports whether the reward pays for a worse policy or for a loop, or training
// would pull away from the oracle's.
func (a *Audit) Risky() bool {
	return a.BestPaid.Regret > TolerableRegret || len(a.Loops) > 0 || len(a.Shortcuts) > 0
}

// Run audits each weighting of the reward; many cost little more than one. It
// fails for a reward that is too large to solve, not finite, or not [rewards.Reward.Exact].
func Run(reward rewards.Reward, oracle *oracles.Oracle, weightings ...Weighting) ([]Audit, error) {
	byTerm := slices.ContainsFunc(weightings, func(v Weighting) bool { return v.Training.Estimator.ByTerm })
	exact, err := reward.Exact(byTerm)
	if err != nil {
		return nil, err
	}
	constant, err := ConstantTerms(reward, oracle)
	if err != nil {
		return nil, err
	}
	audits := make([]Audit, len(weightings))
	objectiveOf := func(i int) string { return fmt.Sprint(weightings[i].Training.objective(oracle)) }
	for _, places := range lo.PartitionBy(lo.Range(len(weightings)), objectiveOf) {
		alike := lo.Map(places, func(place, _ int) Weighting { return weightings[place] })
		found, err := auditAlike(exact, oracle, alike)
		if err != nil {
			return nil, err
		}
		for i, place := range places {
			audits[place] = found[i]
			audits[place].ConstantTerms = constant
		}
	}
	return audits, nil
}

// auditAlike audits weightings whose training sees rewards with the same objective.
func auditAlike(reward rewards.Reward, oracle *oracles.Oracle, weightings []Weighting) ([]Audit, error) {
	aim := weightings[0].Training.objective(oracle)
	audits, err := auditUnder(reward, oracle, aim, weightings)
	if err != nil || (aim.drawn == nil && aim.optimumDiscount == 0) {
		return audits, err
	}
	plainly, err := describeOptima(reward, oracle, objective{}, weightings)
	for i := range plainly {
		audits[i].BestPaidPlainly = &plainly[i].BestPaid
	}
	if err != nil || aim.drawn == nil {
		return audits, err
	}
	ifNatural := plainly
	if aim.optimumDiscount != 0 {
		aim.drawn = nil
		ifNatural, err = describeOptima(reward, oracle, aim, weightings)
	}
	for i := range ifNatural {
		audits[i].RegretIfNatural = &ifNatural[i].Regret
	}
	return audits, err
}

// auditUnder audits all the weightings under one objective.
func auditUnder(reward rewards.Reward, oracle *oracles.Oracle, aim objective, weightings []Weighting) ([]Audit, error) {
	audits, err := describeOptima(reward, oracle, aim, weightings)
	if err != nil {
		return nil, err
	}
	points, err := decisionPoints(oracle, reward, aim)
	if err != nil {
		return nil, err
	}
	for i, weighting := range weightings {
		audits[i].Stability = stability(oracle, points, weighting.Weights, weighting.Training.Estimator)
		audits[i].UnstableUnscaled = len(stability(oracle, points, weighting.Weights, Estimator{}).Shortcuts)
	}
	return audits, nil
}

// describeOptima fills in all that an audit says of each weighting's best policies.
func describeOptima(
	reward rewards.Reward, oracle *oracles.Oracle, aim objective, weightings []Weighting,
) ([]Audit, error) {
	ideal, valueErr := oracleValue(oracle)
	idealWorth, worthErr := worthOf(oracle, oracle.Action)
	if err := cmp.Or(valueErr, worthErr); err != nil {
		return nil, err
	}
	weights := weightsOf(weightings)
	audits := make([]Audit, len(weightings))
	i := 0
	for found, err := range optima(reward, oracle, aim, weights) {
		if err == nil {
			audits[i], err = describe(oracle, found.first, weightings[i].Tolerance, ideal)
		}
		if err == nil {
			err = addBestPaid(reward, &audits[i], oracle, aim, weights[i], found.worst.Action, idealWorth)
		}
		if err != nil {
			return nil, err
		}
		i++
	}
	return audits, nil
}

func addBestPaid(
	reward rewards.Reward, audit *Audit, oracle *oracles.Oracle, aim objective,
	weights []float64, bestPaid envs.Policy, ideal worth,
) error {
	own, ownErr := worthOf(oracle, bestPaid)
	payouts, err := walkedPayouts(reward, oracle, aim, weights, oracle.Action, bestPaid)
	if err := cmp.Or(ownErr, err); err != nil {
		return err
	}
	audit.BestPaid = own.against(ideal)
	audit.Earnings = Earnings{BestValue: payouts[0], BestPaid: payouts[1]}
	return nil
}

// describe measures a reward's best policy against the oracle, whose value is ideal.
func describe(oracle *oracles.Oracle, best *oracles.Solution, tolerance, ideal float64) (audit Audit, err error) {
	audit.Optimal, err = oracle.Evaluate(best.Action, tolerance)
	if err != nil {
		return audit, err
	}
	if heldOut := oracle.HeldOut(); heldOut != oracle.Task {
		audit.HeldOut, err = heldOut.Evaluate(best.Action, tolerance)
		if err != nil {
			return audit, err
		}
	}
	audit.Regret = regret(ideal, audit.Optimal[envs.All].Value)
	audit.Earns = best.Earns()
	spec := oracle.Env().Spec()
	err = oracle.Walk(best.Action, func(p float64, t *envs.Transition) {
		irrelevant := t.To.Asked &^ t.From.Asked &^ spec.Families[t.Case.Family].Relevant
		audit.IrrelevantAsks += p * float64(irrelevant.Len())
	})
	if err != nil {
		return audit, err
	}
	audit.Loops, err = loopsOf(oracle, best.Action)
	return audit, err
}

// loopsOf lists the actions that a policy takes twice running where the oracle would move
// on, the most repeated first.
func loopsOf(oracle *oracles.Oracle, policy envs.Policy) ([]Loop, error) {
	spec := oracle.Env().Spec()
	loops := make([]Loop, len(spec.Actions))
	err := oracle.Walk(policy, func(p float64, t *envs.Transition) {
		if !t.Done && policy(t.To) == t.Action && oracle.Action(t.To) != t.Action {
			loop := &loops[t.Action]
			loop.Action = spec.Actions[t.Action].Name
			loop.Repeats += p
			loop.Cost += p * regret(oracle.V(t.To), oracle.Q(t.To, t.Action))
		}
	})
	loops = slices.DeleteFunc(loops, func(l Loop) bool { return l.Repeats == 0 })
	slices.SortStableFunc(loops, func(a, b Loop) int { return cmp.Compare(b.Repeats, a.Repeats) })
	return loops, err
}

func oracleValue(oracle *oracles.Oracle) (float64, error) {
	return mean(oracle, oracle.Action, oracles.Value)
}

// regret is exactly 0 for a policy as good as the oracle, whatever the rounding.
func regret(ideal, value float64) float64 {
	if ideal-value < 1e-12 {
		return 0
	}
	return ideal - value
}

// mean returns a policy's expected reward over all cases.
func mean(oracle *oracles.Oracle, policy envs.Policy, reward oracles.Reward) (total float64, err error) {
	byFamily, err := oracle.Expect(policy, reward)
	for family, earned := range byFamily {
		total += oracle.FamilyShare(family) * earned
	}
	return total, err
}
