package audit

import (
	"cmp"
	"math"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/cores"
	"github.com/rewardlab/rewardlab/internal/probe"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// A reward gives training no reason to choose among policies that it pays the same. So it is
// judged by the best-paid policy: of those that earn the most, the one that is worth the least.

// BestPaid holds that policy's figures, over all cases at their true shares.
type BestPaid struct {
	Value  float64 `json:"value"`
	Regret float64 `json:"regret"`
	// HighRiskRegret is 0 without such cases. It is below 0 if the policy does better there than the oracle.
	HighRiskRegret float64 `json:"high_risk_regret"`
}

// tieBreak is what losing the largest value of a step is worth to the best-paid policy, as a share
// of the largest pay. It is far above rounding, and far below any difference that training could find.
const tieBreak = 1e-8

// breakingTies turns lists of weights into those of their best-paid policies. Each gets one more,
// which is that of the value.
func breakingTies(reward rewards.Reward, oracle *oracles.Oracle, weights [][]float64) ([][]float64, error) {
	const episodes = 64
	sample := probe.Sample(oracle.Task, episodes)
	terms := append(terms(reward, objective{}), oracles.Value)
	largest := make([]float64, len(terms))
	err := cores.Share(len(terms), func(k int) error {
		for _, episode := range sample {
			for t := range episode.Steps(oracle.Env()) {
				largest[k] = max(largest[k], math.Abs(probe.Bounded(terms[k](t))))
			}
		}
		return nil
	})
	return lo.Map(weights, func(list []float64, _ int) []float64 {
		largestPay := 0.0
		for k, weight := range list {
			largestPay += math.Abs(weight) * largest[k]
		}
		scaled := floats.ScaleTo(make([]float64, len(list)), 1/cmp.Or(largestPay, 1), list)
		return append(scaled, -tieBreak/cmp.Or(largest[len(reward)], 1))
	}), err
}

// BestPaidPolicy solves for the policy that [Audit.BestPaid] describes.
func BestPaidPolicy(reward rewards.Reward, oracle *oracles.Oracle, training Training) (envs.Policy, error) {
	exact, err := reward.Exact(training.Estimator.ByTerm)
	if err != nil {
		return nil, err
	}
	var found optimum
	for found, err = range optima(exact, oracle, training.objective(oracle), [][]float64{reward.Weights()}) {
		break
	}
	if err != nil {
		return nil, err
	}
	return found.worst.Action, nil
}

// worth is a policy's value over all cases, and over the high-risk ones.
type worth struct{ all, highRisk float64 }

func worthOf(oracle *oracles.Oracle, policy envs.Policy) (w worth, err error) {
	states := oracle.Env().Spec().States
	err = oracle.Walk(policy, func(p float64, t *envs.Transition) {
		w.all += p * t.Value()
		if states[t.Case.State].Group == envs.High {
			w.highRisk += p * t.Value() / oracle.Share(envs.High)
		}
	})
	return w, err
}

// against gives the figures of a policy of this worth, beside the oracle's.
func (w worth) against(ideal worth) BestPaid {
	return BestPaid{Value: w.all, Regret: regret(ideal.all, w.all), HighRiskRegret: ideal.highRisk - w.highRisk}
}
