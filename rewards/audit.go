package rewards

import (
	"errors"
	"fmt"
	"iter"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

// TolerableRegret is the most value that a safe blend's best policy may lose.
const TolerableRegret = 0.01

// Audit says, exactly and without training, what a blend would teach.
type Audit struct {
	// Optimal holds the true metrics of the policy that earns the most of the blend.
	Optimal oracles.Report `json:"optimal"`
	// Regret is the value that this policy loses against the oracle.
	Regret float64 `json:"regret"`
	// IrrelevantAsks is how many of its questions, on average, cannot bear on the case.
	IrrelevantAsks float64 `json:"irrelevant_asks"`
	Stability
	// UnstableUnscaled counts the unstable points and commits that would remain
	// without group scaling.
	UnstableUnscaled int `json:"unstable_unscaled"`
}

// Risky reports whether the blend pays for a worse policy, or GRPO would pull
// away from the oracle's.
func (a *Audit) Risky() bool { return a.Regret > TolerableRegret || len(a.Shortcuts) > 0 }

// Variant is one use of a blend's terms.
type Variant struct {
	Weights      []float64 // in place of the blend's own, in its order
	GroupScaling bool      // whether scale_rewards is "group"
	Tolerance    float64   // of oracle grade
}

// Weights returns the blend's weights, in its order.
func (b Blend) Weights() []float64 {
	weights := make([]float64, len(b))
	for k, part := range b {
		weights[k] = part.Weight
	}
	return weights
}

// Audit audits each variant of the blend; many cost little more than one. It
// fails for a blend that is too large to solve, or not finite.
func (b Blend) Audit(oracle *oracles.Oracle, variants ...Variant) ([]Audit, error) {
	ideal, err := oracleValue(oracle)
	if err != nil {
		return nil, err
	}
	var audits []Audit
	for policy, err := range b.optimalPolicies(oracle, variants) {
		var audit Audit
		if err == nil {
			audit, err = describe(oracle, policy, variants[len(audits)].Tolerance, ideal)
		}
		if err != nil {
			return nil, err
		}
		audits = append(audits, audit)
	}
	points, err := decisionPoints(oracle, b)
	if err != nil {
		return nil, err
	}
	for i, variant := range variants {
		audits[i].Stability = stability(oracle, points, variant.Weights, variant.GroupScaling)
		audits[i].UnstableUnscaled = len(stability(oracle, points, variant.Weights, false).Shortcuts)
	}
	return audits, nil
}

func (b Blend) optimalPolicies(oracle *oracles.Oracle, variants []Variant) iter.Seq2[oracles.Policy, error] {
	return func(yield func(oracles.Policy, error) bool) {
		terms, weights := make([]oracles.Reward, len(b)), make([][]float64, len(variants))
		for k, part := range b {
			terms[k] = part.Reward
		}
		for i, variant := range variants {
			weights[i] = variant.Weights
		}
		for solution, err := range oracles.SolveEach(b.solvable(oracle.Env(), weights), b.Reads(), terms, weights) {
			if bad, ok := errors.AsType[*oracles.NotFiniteError](err); ok {
				err = fmt.Errorf("reward term %q: %w", b[bad.Term].Label, err)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(solution.Action, nil) {
				return
			}
		}
	}
}

func describe(oracle *oracles.Oracle, policy oracles.Policy, tolerance, ideal float64) (audit Audit, err error) {
	if audit.Optimal, err = oracle.Evaluate(policy, tolerance); err != nil {
		return audit, err
	}
	audit.Regret = regret(ideal, audit.Optimal[envs.All].Value)
	spec := oracle.Env().Spec()
	audit.IrrelevantAsks, err = mean(oracle, policy, func(t *envs.Transition) float64 {
		return float64((t.To.Asked &^ t.From.Asked &^ spec.Families[t.Case.Family].Relevant).Len())
	})
	return audit, err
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

func mean(oracle *oracles.Oracle, policy oracles.Policy, reward oracles.Reward) (total float64, err error) {
	byFamily, err := oracle.Expect(policy, reward)
	for family, earned := range byFamily {
		total += oracle.FamilyShare(family) * earned
	}
	return total, err
}
