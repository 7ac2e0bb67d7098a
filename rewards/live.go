package rewards

import (
	"errors"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

// The terms that only pay for steps, whatever those mean.
const (
	// EnvTerm is the own reward of an environment in Python.
	EnvTerm      = "env"
	stepCostTerm = "step_cost"
)

// liveTerms are the registered terms that an environment in Python can have. The others read findings.
var liveTerms = []string{EnvTerm, "outcome", stepCostTerm}

func init() {
	registerBuiltin(EnvTerm, "The own reward of an environment in Python, step by step.",
		envOptions{Repeats: true}, ownReward)
	registerBuiltin(stepCostTerm, "-1 for each step.", struct{}{}, stepCost)
}

// yieldsToUsers reports whether a program may register a term of its own under a built-in's name.
func yieldsToUsers(name string) bool { return slices.Contains([]string{EnvTerm, stepCostTerm}, name) }

type envOptions struct {
	// Without Repeats, a step that repeats an earlier action, and does not end the episode, pays at most 0.
	Repeats bool `json:"repeats"`
}

func ownReward(task *oracles.Task, options envOptions) (Term, error) {
	if task.Live() == nil {
		return Term{}, errors.New("only an environment in Python has a reward of its own")
	}
	return Term{Reward: func(t *envs.Transition) float64 {
		if t.Repeats && !t.Done && !options.Repeats {
			return min(t.Paid, 0)
		}
		return t.Paid
	}}, nil
}

func stepCost(*oracles.Task, struct{}) (Term, error) {
	return Term{
		Reward:  func(*envs.Transition) float64 { return -1 },
		Written: func(Turn) float64 { return -1 },
	}, nil
}
