package probe

import (
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

// Stored folders hold fingerprints, so nothing in this file may change what they come to.

// Episode is a finished one.
type Episode struct {
	Actions []int // in order, the last included
	Final   *envs.Transition
}

// Sample plays fixed episodes, on the risk groups in turn.
func Sample(oracle *oracles.Oracle, count int) []Episode {
	groups := oracle.Groups()
	random := rand.NewPCG(2, 0)
	return lo.Times(count, func(i int) Episode {
		c := oracle.Env().Draw(groups[i%len(groups)], random)
		return Play(oracle.Env(), c, straying(oracle, i/len(groups), random))
	})
}

// SampleOfOneCase is [Sample] with one case for all.
func SampleOfOneCase(oracle *oracles.Oracle, count int) []Episode {
	random := rand.NewPCG(3, 0)
	c := oracle.Env().Draw(oracle.Groups()[0], random)
	return lo.Times(count, func(i int) Episode { return Play(oracle.Env(), c, straying(oracle, i, random)) })
}

// straying returns policies that in turn leave the oracle's path never, seldom, often and always.
func straying(oracle *oracles.Oracle, turn int, random *rand.PCG) oracles.Policy {
	inEight := []uint64{0, 2, 4, 8}[turn%4]
	return func(s envs.InfoState) int {
		if random.Uint64()%8 >= inEight {
			return oracle.Action(s)
		}
		legal := slices.Collect(oracle.Env().Legal(s).All())
		return legal[random.Uint64()%uint64(len(legal))]
	}
}

// Play plays one episode on a case.
func Play(env envs.Env, c envs.Case, policy oracles.Policy) Episode {
	step := &envs.Transition{Case: c, To: env.Start(c)}
	var actions []int
	for !step.Done {
		step.From = step.To
		step.Action = policy(step.From)
		actions = append(actions, step.Action)
		env.Step(step)
	}
	return Episode{Actions: actions, Final: step}
}

// Replay shows visit each of the episode's steps.
func (e Episode) Replay(env envs.Env, visit func(*envs.Transition)) {
	step := envs.Transition{Case: e.Final.Case, To: env.Start(e.Final.Case)}
	for _, step.Action = range e.Actions {
		step.From = step.To
		env.Step(&step)
		visit(&step)
	}
}
