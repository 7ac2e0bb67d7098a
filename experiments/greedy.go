package experiments

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

// maxRememberedChoices bounds the memory of a walk through a very large tree.
const maxRememberedChoices = 1 << 16

// chooser is the part of an [agent.Actor] that a greedy policy needs.
type chooser interface {
	Greedy(view agent.View) (int, error)
}

// greedyPolicy takes a trained policy's most likely action, as an [envs.Policy].
// That type cannot fail, so the caller checks err afterwards.
type greedyPolicy struct {
	policy     chooser
	firstPhase agent.Phase
	questions  envs.Set
	chosen     map[envs.InfoState]int
	err        error
}

func newGreedyPolicy(c *Condition, policy chooser, updates int) *greedyPolicy {
	return &greedyPolicy{
		policy:     policy,
		firstPhase: c.schedule.FirstAfter(updates),
		questions:  c.spec.Questions(),
		chosen:     map[envs.InfoState]int{},
	}
}

func (g *greedyPolicy) action(s envs.InfoState) int {
	action, known := g.chosen[s]
	if known {
		return action
	}
	action = g.choose(s, g.firstPhase)
	if g.firstPhase.Stops(action, g.questions) {
		action = g.choose(s, agent.Exploiting)
	}
	if len(g.chosen) == maxRememberedChoices {
		clear(g.chosen)
	}
	g.chosen[s] = action
	return action
}

func (g *greedyPolicy) choose(s envs.InfoState, phase agent.Phase) int {
	action, err := g.policy.Greedy(agent.View{State: s, Phase: phase})
	if err != nil {
		g.err = err
	}
	return action
}
