package rewards

import (
	"math"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

func init() {
	Register("outcome", "The episode's value: utility minus the costs of its questions.", struct{}{}, outcome)
	Register("information_gain", "Each question's drop in the hidden state's entropy, in nats.", creditOptions{Clip: true}, informationGain)
	Register("value_of_information", "Each question's change in the best expected utility.", creditOptions{Clip: true}, valueOfInformation)
	Register("oracle_advantage", "Each action's oracle Q minus the oracle V of its information state.", struct{}{}, oracleAdvantage)
	Register("expression", "A formula over the finished episode and its case.", expressionOptions{}, expression)
}

type creditOptions struct {
	// Clip floors each question's credit at 0. Without it the credits telescope,
	// and pay only for the final evidence.
	Clip bool `json:"clip"`
}

func (o creditOptions) floor() float64 {
	if o.Clip {
		return 0
	}
	return math.Inf(-1)
}

func outcome(*oracles.Oracle, struct{}) (Term, error) { return Term{Reward: oracles.Value}, nil }

// informationGain is the dense credit of Murphy and Saenz (2026).
func informationGain(oracle *oracles.Oracle, options creditOptions) (Term, error) {
	floor := options.floor()
	return Term{Reward: func(t *envs.Transition) float64 {
		if !reveals(t) {
			return 0
		}
		return max(oracle.Entropy(t.From)-oracle.Entropy(t.To), floor)
	}}, nil
}

func valueOfInformation(oracle *oracles.Oracle, options creditOptions) (Term, error) {
	floor := options.floor()
	return Term{Reward: func(t *envs.Transition) float64 {
		if !reveals(t) {
			return 0
		}
		return max(oracle.BestUtility(t.To)-oracle.BestUtility(t.From), floor)
	}}, nil
}

func reveals(t *envs.Transition) bool { return t.To.Asked != t.From.Asked }

func oracleAdvantage(oracle *oracles.Oracle, _ struct{}) (Term, error) {
	return Term{Reward: func(t *envs.Transition) float64 { return oracle.Q(t.From, t.Action) - oracle.V(t.From) }}, nil
}
