package rewards

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"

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
		// Each payment has a factor of its own, so that two edits do not cancel.
		sum += bounded(t.Reward(step)) * (1 + float64(factors.Uint64()>>11)/(1<<53))
	})
	return sum
}

// Fingerprints returns what a folder keeps of a term that is no [Function], by a suffix to its
// label. Where the term or the environment is the user's own code, that covers every step.
func (t *Term) Fingerprints(oracle *oracles.Oracle) map[string]float64 {
	sums := map[string]float64{"": t.Fingerprint(oracle)}
	_, isAskCommit := oracle.Env().(*envs.AskCommit)
	_, isWorkflow := oracle.Env().(*envs.Workflow)
	if t.probed != nil || (!isAskCommit && !isWorkflow) {
		sums[" (on every step)"] = t.sumOverGraph(oracle.Env())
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
				sum += (bounded(t.Reward(&step)) + outcome.P) * factors.NormFloat64()
			}
		}
	}
	return sum
}

func bounded(paid float64) float64 { return lo.Ternary(math.Abs(paid) < 1e30, paid, math.Pi) }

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
