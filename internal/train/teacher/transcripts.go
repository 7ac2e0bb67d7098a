package teacher

import (
	"context"
	"iter"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/kernels"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

// FirstRate is the learning rate at which a language model's imitation begins. It then falls towards 0.
const FirstRate = 1e-3

// Course is one teacher's part in a warm start. Each step of a language model's is on a batch of whole episodes.
type Course struct {
	Shown        []Demonstration
	Steps, Batch int
	Draws        philox.Address // of the batches
}

// Pupil is a policy that reads transcripts, and so learns fastest from whole episodes.
type Pupil interface {
	// Imitate takes one optimiser step towards the examples' actions.
	Imitate(examples []Example, learningRate float64) error
}

// Example is a demonstration with the steps that led to it.
type Example struct {
	Demonstration
	History []*envs.Transition
}

// Teach is [Imitate] for a pupil.
func (c Course) Teach(ctx context.Context, pupil Pupil) error {
	for step, episodes := range c.Batches() {
		if err := ctx.Err(); err != nil {
			return err
		}
		rate := FirstRate * float64(c.Steps-step) / float64(c.Steps)
		if err := pupil.Imitate(slices.Concat(episodes...), rate); err != nil {
			return err
		}
	}
	return nil
}

// Batches yields the episodes of each step of imitation, which are drawn from those shown.
func (c Course) Batches() iter.Seq2[int, [][]Example] {
	return func(yield func(int, [][]Example) bool) {
		shown := c.Shown
		episodes := byEpisode(shown)
		draws := c.Draws
		blocks := make([][4]uint32, (c.Batch+3)/4)
		for step := 0; step < c.Steps && len(shown) > 0; step++ {
			draws.Update = step
			draws.Fill(blocks, 0)
			batch := make([][]Example, c.Batch)
			for i := range batch {
				for _, decision := range episodes[philox.Below(blocks[i/4][i%4], len(episodes))] {
					batch[i] = append(batch[i], Example{shown[decision], historyOf(shown, decision)})
				}
			}
			if !yield(step, batch) {
				return
			}
		}
	}
}

// Steps returns those that led to the example, and then its own, which lacks its outcome.
func (e Example) Steps() []*envs.Transition {
	return append(slices.Clip(e.History), &envs.Transition{From: e.View.State, Action: int(e.Action)})
}

// byEpisode returns the indices of each episode's decisions.
func byEpisode(shown []Demonstration) (episodes [][]int) {
	episodeOf := make([]int, len(shown))
	for i, decision := range shown {
		if decision.Before < 0 {
			episodeOf[i] = len(episodes)
			episodes = append(episodes, nil)
		} else {
			episodeOf[i] = episodeOf[decision.Before]
		}
		episodes[episodeOf[i]] = append(episodes[episodeOf[i]], i)
	}
	return episodes
}

func historyOf(shown []Demonstration, decision int) (history []*envs.Transition) {
	for later := shown[decision]; later.Before >= 0; later = shown[later.Before] {
		earlier := shown[later.Before]
		history = append(history, &envs.Transition{
			From:   earlier.View.State,
			Action: int(earlier.Action),
			To:     later.View.State,
		})
	}
	slices.Reverse(history)
	return history
}

// copiesPerDecision is how finely [Distil] passes on a decision's probabilities.
const copiesPerDecision = 32

// Distil returns demonstrations from which [Imitate] learns an actor's probabilities at some
// views, which its last batch holds on these rows. Each view is shown several times, with
// actions from evenly spaced draws. A commit is also shown as the two-phase schedule makes it.
func Distil(actor agent.Actor, views []agent.View, rows []int32, questions envs.Set) (shown []Demonstration) {
	picks := make([]kernels.Pick, copiesPerDecision)
	for i, view := range views {
		for n := range picks {
			picks[n] = kernels.Pick{Row: rows[i], Draw: (float32(n) + 0.5) / copiesPerDecision}
		}
		actor.Sample(picks)
		for n, pick := range picks {
			shown = append(shown, Demonstration{View: view, Action: pick.Action, Before: -1})
			if !questions.Has(int(pick.Action)) && n%3 == 0 {
				exploiting := agent.View{State: view.State, Phase: agent.Exploiting}
				shown = append(shown, Demonstration{View: exploiting, Action: pick.Action, Before: -1})
			}
		}
	}
	return shown
}
