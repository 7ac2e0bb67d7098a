package rewards

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

// fingerprintEpisodes is how many episodes of each risk group a fingerprint is taken on.
// Stored folders hold fingerprints, so nothing in this file may change what they come to.
const fingerprintEpisodes = 256

// Fingerprint sums up what the term pays on some fixed episodes. An edit to its code that
// changes any of those payments changes the sum. It is a number and no hash, so that two
// machines which round differently can still be found to agree.
func (t *Term) Fingerprint(oracle *oracles.Oracle) (sum float64) {
	defer func() {
		if recover() != nil { // Training will report this, with its run.
			sum = 0
		}
	}()
	if t.Function != nil {
		sum, _, _ = t.Function.Fingerprint() // Its next use will give the error again.
		return sum
	}
	factors := rand.NewPCG(0, 0)
	eachFixedTransition(oracle, func(step *envs.Transition) {
		paid := t.Reward(step)
		if !(math.Abs(paid) < 1e30) {
			paid = math.Pi
		}
		// Each payment has a factor of its own, so that two edits do not cancel.
		sum += paid * (1 + float64(factors.Uint64()>>11)/(1<<53))
	})
	return sum
}

// eachFixedTransition plays episodes that leave the oracle never, seldom, often and always.
func eachFixedTransition(oracle *oracles.Oracle, visit func(*envs.Transition)) {
	env := oracle.Env()
	for _, group := range oracle.Groups() {
		random := rand.NewPCG(1, uint64(group))
		for episode := range fingerprintEpisodes {
			strayingInEight := []uint64{0, 1, 4, 8}[episode%4]
			step := envs.Transition{Case: env.Draw(group, random)}
			step.To = env.Start(step.Case)
			for !step.Done {
				step.From = step.To
				step.Action = oracle.Action(step.From)
				if random.Uint64()%8 < strayingInEight {
					legal := slices.Collect(env.Legal(step.From).All())
					step.Action = legal[random.Uint64()%uint64(len(legal))]
				}
				env.Step(&step)
				visit(&step)
			}
		}
	}
}
