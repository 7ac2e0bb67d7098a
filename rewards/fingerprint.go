package rewards

import (
	"math/rand/v2"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/probe"
	"github.com/rewardlab/rewardlab/oracles"
)

// fingerprintEpisodes is how many episodes of each risk group a fingerprint is taken on.
// Stored folders hold fingerprints, so nothing in this file may change what they come to.
const fingerprintEpisodes = 256

// Fingerprint sums up what the term pays on some fixed episodes. An edit to its code that
// changes any of those payments changes the sum. It is a number and no hash, so that two
// machines which round differently can still be found to agree.
func (t *Term) Fingerprint(task *oracles.Task) (sum float64) {
	if t.Function != nil {
		sum, _, _ = t.Function.Fingerprint() // Its next use will give the error again.
		return sum
	}
	return t.sumOverEpisodes(task, fingerprintEpisodes)
}

func (t *Term) sumOverEpisodes(task *oracles.Task, episodes int) (sum float64) {
	defer func() { _ = recover() }() // Training will report this, with its run.
	factors := rand.NewPCG(0, 0)
	total := 0.0
	eachFixedStep(task, episodes, func(step *envs.Transition) {
		// Each payment has a factor of its own, so that two edits do not cancel.
		total += probe.Bounded(t.Reward(step)) * (1 + float64(factors.Uint64()>>11)/(1<<53))
	})
	return total
}

// Fingerprints returns what a folder keeps of a term that is no [Function], by a suffix to its
// label. Where the term or the environment is the user's own code, that covers every step,
// or a large sample where they are too many.
func (t *Term) Fingerprints(task *oracles.Task) map[string]float64 {
	if task.Live() != nil { // Its terms are built in, and its own code is among its sources.
		return nil
	}
	sums := map[string]float64{"": t.Fingerprint(task)}
	_, isFiled := task.Env().(envs.Filed)
	switch {
	case t.probed == nil && isFiled:
	case task.HasOracle():
		sums[" (on every step)"] = t.sumOverGraph(task.Env())
	default:
		sums[" (on many steps)"] = t.sumOverEpisodes(task, 32*fingerprintEpisodes)
	}
	return sums
}

func (t *Term) sumOverGraph(env envs.Env) (sum float64) {
	defer func() {
		if recover() != nil { // Training will report this, with its run.
			sum = 0
		}
	}()
	graph, err := env.Graph(t.allReads())
	if err != nil { // It is too large with all that the term reads.
		graph = lo.Must(env.Graph(envs.Reads{}))
	}
	// The factors have both signs, so that the sum stays small beside the edit of one step.
	factors := rand.New(rand.NewPCG(0, 0))
	var step envs.Transition
	var classes, outcomes []envs.Class
	for node := range graph.Len() {
		state, actions := graph.Visit(node)
		if actions != 0 {
			classes = graph.Posterior(classes[:0], state)
		}
		for action := range actions.All() {
			outcomes = graph.Split(outcomes[:0], classes, state, action)
			for _, outcome := range outcomes {
				step = envs.Transition{Case: outcome.Case, From: state, Action: action}
				env.Step(&step)
				sum += (probe.Bounded(t.Reward(&step)) + outcome.P) * factors.NormFloat64()
			}
		}
	}
	return sum
}

// eachFixedStep plays episodes that leave the task's guide never, seldom, often and always.
func eachFixedStep(task *oracles.Task, episodesOfAGroup int, visit func(*envs.Transition)) {
	for _, risk := range task.Groups() {
		random := rand.NewPCG(1, uint64(risk))
		for episode := range episodesOfAGroup {
			policy := probe.Straying(task, []uint64{0, 1, 4, 8}[episode%4], random)
			for step := range envs.Steps(task.Env(), task.Env().Draw(risk, random), policy) {
				visit(step)
			}
		}
	}
}
