package rewards

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/oracles"
)

// A guard pays -1, so that its weight is the size of its penalty.
func init() {
	registerBuiltin(
		"early_commit",
		"-1 for a commit before some number of questions.",
		earlyOptions{MinAsks: 2},
		notInWorkflows(earlyCommit),
	)
	registerBuiltin(
		"turn_penalty", "-1 for an episode of more than some number of turns.", turnOptions{Turns: 12}, turnPenalty,
	)
	registerBuiltin(
		"repeated_action",
		"-1 each time that a language model asks a question again.",
		struct{}{},
		against(envs.Repeated),
	)
	registerBuiltin(
		"malformed_action",
		"-1 for each move of a language model that cannot be read.",
		struct{}{},
		against(envs.Malformed),
	)
	registerBuiltin(
		"unknown_action",
		"-1 for each move of a language model that names nothing that exists.",
		struct{}{},
		against(envs.Unknown),
	)
}

func penalty(incurred bool) float64 {
	if incurred {
		return -1
	}
	return 0
}

type earlyOptions struct {
	MinAsks int `json:"min_asks"`
}

func earlyCommit(_ *oracles.Task, o earlyOptions) (Term, error) {
	return Term{Reward: func(t *envs.Transition) float64 { return penalty(t.Done && t.To.Asked.Len() < o.MinAsks) }},
		document.Within(document.At("min_asks"), o.MinAsks, 0, envs.MaxActions)
}

type turnOptions struct {
	Turns int `json:"turns"`
}

// turnPenalty is paid on the first turn too many.
func turnPenalty(_ *oracles.Task, o turnOptions) (Term, error) {
	return Term{
		Reward:  func(t *envs.Transition) float64 { return penalty(int(t.From.Turn) == o.Turns) },
		Written: func(turn Turn) float64 { return penalty(turn.Number == o.Turns) },
	}, document.Within(document.At("turns"), o.Turns, 1, 1<<30)
}

func against(guarded envs.Fault) func(*oracles.Task, struct{}) (Term, error) {
	return func(*oracles.Task, struct{}) (Term, error) {
		return Term{
			Reward:  func(*envs.Transition) float64 { return 0 },
			Written: func(turn Turn) float64 { return penalty(turn.Fault == guarded) },
		}, nil
	}
}
