package probe

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

// Stored folders hold fingerprints, so nothing in this file may change what they come to.

// Sample plays fixed episodes, on the risk groups in turn.
func Sample(task *oracles.Task, count int) []envs.Episode {
	groups := task.Groups()
	random := rand.NewPCG(2, 0)
	return lo.Times(count, func(i int) envs.Episode {
		c := task.Env().Draw(groups[i%len(groups)], random)
		return envs.Play(task.Env(), c, Straying(task, eighths[i/len(groups)%4], random))
	})
}

// SampleOfOneCase is [Sample] with one case for all.
func SampleOfOneCase(task *oracles.Task, count int) []envs.Episode {
	random := rand.NewPCG(3, 0)
	c := task.Env().Draw(task.Groups()[0], random)
	return lo.Times(count, func(i int) envs.Episode {
		return envs.Play(task.Env(), c, Straying(task, eighths[i%4], random))
	})
}

// eighths have the episodes of a sample stray never, seldom, often and always.
var eighths = []uint64{0, 2, 4, 8}

// Straying follows the task's guide, but takes a random action on so many turns in eight.
func Straying(task *oracles.Task, inEight uint64, random *rand.PCG) envs.Policy {
	guide := task.Guide()
	return func(s envs.InfoState) int {
		if random.Uint64()%8 >= inEight {
			return guide(s)
		}
		legal := slices.Collect(task.Env().Legal(s).All())
		return legal[random.Uint64()%uint64(len(legal))]
	}
}

// Bounded stands a fixed number in for a payment that is huge or not finite.
func Bounded(paid float64) float64 { return lo.Ternary(math.Abs(paid) < 1e30, paid, math.Pi) }
