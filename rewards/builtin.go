package rewards

import (
	"fmt"
	"math"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

func init() {
	registerBuiltin("outcome", "The episode's value: utility minus costs.", struct{}{}, outcome)
	registerBuiltin(
		"information_gain",
		"Each question's drop in the hidden state's entropy, in nats.",
		creditOptions{Clip: true},
		notInWorkflows(informationGain),
	)
	registerBuiltin(
		"value_of_information",
		"Each question's change in the best expected utility.",
		creditOptions{Clip: true},
		notInWorkflows(valueOfInformation),
	)
	registerBuiltin(
		"oracle_advantage",
		"Each action's oracle Q minus the oracle V of its information state.",
		struct{}{},
		oracleAdvantage,
	)
	registerBuiltin(
		"expression",
		"A formula over the finished episode and its case.",
		expressionOptions{},
		notInWorkflows(expression),
	)
}

type builder[Options any] = func(*oracles.Oracle, Options) (Term, error)

// notInWorkflows is for a term that takes an episode to be questions and one commit.
func notInWorkflows[Options any](build builder[Options]) builder[Options] {
	return func(oracle *oracles.Oracle, options Options) (Term, error) {
		if _, workflow := oracle.Env().(*envs.Workflow); workflow {
			return Term{}, fmt.Errorf("this term is for questions and a commit, and %s is a workflow",
				oracle.Env().Spec().Name)
		}
		return build(oracle, options)
	}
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

func outcome(*oracles.Oracle, struct{}) (Term, error) {
	return Term{Reward: oracles.Value, Written: func(turn Turn) float64 {
		if turn.Step == nil {
			return -turn.Cost
		}
		return oracles.Value(turn.Step)
	}}, nil
}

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
