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

// notInWorkflows is for a term that takes an episode to be questions and one commit.
func notInWorkflows[Options any](
	build func(*oracles.Task, Options) (Term, error),
) func(*oracles.Task, Options) (Term, error) {
	return func(task *oracles.Task, options Options) (Term, error) {
		if err := RefuseQueue(task.Env()); err != nil {
			return Term{}, err
		}
		return build(task, options)
	}
}

// RefuseQueue returns the error of such a term in an environment of tickets.
func RefuseQueue(env envs.Env) error {
	if _, hasTickets := env.(envs.Queue); hasTickets {
		return fmt.Errorf("this term is for questions and a commit, and %s is a workflow", env.Spec().Name)
	}
	return nil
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

func outcome(*oracles.Task, struct{}) (Term, error) {
	return Term{Reward: oracles.Value, Written: func(turn Turn) float64 {
		if turn.Step == nil {
			return -turn.Cost
		}
		return turn.Step.Value()
	}}, nil
}

// informationGain is the dense credit of Murphy and Saenz (2026).
func informationGain(task *oracles.Task, options creditOptions) (Term, error) {
	floor := options.floor()
	return Term{Reward: func(t *envs.Transition) float64 {
		if !reveals(t) {
			return 0
		}
		return max(task.Entropy(t.From)-task.Entropy(t.To), floor)
	}}, nil
}

func valueOfInformation(task *oracles.Task, options creditOptions) (Term, error) {
	floor := options.floor()
	return Term{Reward: func(t *envs.Transition) float64 {
		if !reveals(t) {
			return 0
		}
		return max(task.BestUtility(t.To)-task.BestUtility(t.From), floor)
	}}, nil
}

func reveals(t *envs.Transition) bool { return t.To.Asked != t.From.Asked }

func oracleAdvantage(task *oracles.Task, _ struct{}) (Term, error) {
	oracle, err := task.OracleFor("it")
	advantage := func(t *envs.Transition) float64 { return oracle.Q(t.From, t.Action) - oracle.V(t.From) }
	return Term{Reward: advantage}, err
}
