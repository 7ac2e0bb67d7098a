// Package teacher gives a policy its warm start. A novice or the oracle demonstrates
// episodes, and the policy learns to imitate them.
package teacher

import (
	"context"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

const (
	// BatchSize is how many decisions one step of imitation learns from.
	BatchSize = 128
	// LearningRate is the compact network's while it imitates.
	LearningRate = 3e-3
	// ExploitShare of the commits are shown as the two-phase schedule makes them.
	// That holds under every schedule, so that all arms can share a start.
	ExploitShare = 0.3
)

// Demonstration is one decision of a teacher.
type Demonstration struct {
	View   agent.View
	Action int32
	// Before is the index of the episode's previous decision, or -1 at its first.
	Before int32
}

// Imitate fits a policy to demonstrations by maximum likelihood, in so many steps.
// The address gives the seed and the stream from which the batches are drawn.
func Imitate(ctx context.Context, policy agent.Policy, shown []Demonstration, steps int, draws philox.Address) error {
	var blocks [BatchSize / 4][4]uint32
	views := make([]agent.View, BatchSize)
	rows := make([]int32, BatchSize)
	choices := make([]agent.Choice, BatchSize)
	slopes := make([]float32, BatchSize)
	for i := range slopes {
		slopes[i] = -1.0 / BatchSize // The loss is minus the mean log probability.
	}
	for step := 0; step < steps && len(shown) > 0 && ctx.Err() == nil; step++ {
		draws.Update = step
		draws.Fill(blocks[:], 0)
		for i := range views {
			example := &shown[philox.Below(blocks[i/4][i%4], len(shown))]
			views[i] = example.View
			choices[i].Action = example.Action
		}
		policy.Begin(agent.Plan{Episodes: BatchSize, Temperature: 1, Learning: true})
		if err := policy.Predict(views, rows); err != nil {
			return err
		}
		for i, row := range rows {
			choices[i].Row = row
		}
		if _, err := policy.Learn(choices, agent.Slopes{LogProbs: slopes}, LearningRate); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// chooser is a teacher's policy. It is given two random words for each decision.
type chooser func(s envs.InfoState, first, second uint32) int

// lesson collects the decisions of one teacher.
type lesson struct {
	env       envs.Env
	questions envs.Set
	choose    chooser
	shown     []Demonstration
}

func newLesson(env envs.Env, choose chooser, decisions int) *lesson {
	return &lesson{
		env:       env,
		questions: env.Spec().Questions(),
		choose:    choose,
		shown:     make([]Demonstration, 0, decisions),
	}
}

// demonstrate adds the teacher's episode on a case. Turn n uses block n of the draws.
func (l *lesson) demonstrate(c envs.Case, draws philox.Address) {
	var blocks [4][4]uint32
	var words *[4]uint32
	turn := 0
	policy := func(s envs.InfoState) int {
		if turn%len(blocks) == 0 {
			draws.Fill(blocks[:], turn)
		}
		words = &blocks[turn%len(blocks)]
		turn++
		return l.choose(s, words[0], words[1])
	}
	before := int32(-1)
	for step := range envs.Steps(l.env, c, policy) {
		example := Demonstration{View: agent.View{State: step.From}, Action: int32(step.Action), Before: before}
		if !l.questions.Has(step.Action) && philox.Unit(words[2]) < ExploitShare {
			example.View.Phase = agent.Exploiting
		}
		before = int32(len(l.shown))
		l.shown = append(l.shown, example)
	}
}
