package teacher

import (
	"context"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/philox"
)

const (
	// episodesPerStep is how many episodes one step of a language model's imitation learns from.
	episodesPerStep = 16
	// firstRate is its adapter's learning rate at first. It falls in a line towards 0.
	firstRate = 1e-3
)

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

// ImitateEpisodes is [Imitate] for a pupil, with batches of whole episodes.
func ImitateEpisodes(ctx context.Context, pupil Pupil, shown []Demonstration, steps int, draws philox.Address) error {
	episodes := byEpisode(shown)
	var blocks [episodesPerStep / 4][4]uint32
	for step := 0; step < steps && len(shown) > 0 && ctx.Err() == nil; step++ {
		draws.Update = step
		draws.Fill(blocks[:], 0)
		var examples []Example
		for i := range episodesPerStep {
			for _, decision := range episodes[philox.Below(blocks[i/4][i%4], len(episodes))] {
				examples = append(examples, Example{shown[decision], historyOf(shown, decision)})
			}
		}
		rate := firstRate * float64(steps-step) / float64(steps)
		if err := pupil.Imitate(examples, rate); err != nil {
			return err
		}
	}
	return ctx.Err()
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
	picks := make([]agent.Pick, copiesPerDecision)
	for i, view := range views {
		for n := range picks {
			picks[n] = agent.Pick{Row: rows[i], Draw: (float32(n) + 0.5) / copiesPerDecision}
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
