package audit

import (
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/numbering"
	"github.com/rewardlab/rewardlab/rewards"
)

// blindTerms pay nothing for an irrelevant question, its cost aside, and pay the
// same afterwards as if it had not been asked.
var blindTerms = []string{"outcome", "information_gain", "value_of_information"}

// solvable returns the environment to solve for some weightings of the reward.
// Where an irrelevant question can only lose reward, no best policy asks one, so
// it leaves them out. That skips most of the graph: seven eighths in workup.
func solvable(reward rewards.Reward, env envs.Env, weights [][]float64) envs.Env {
	_, isInterview := env.(envs.Interview)
	isBlind := func(term rewards.WeightedTerm) bool { return slices.Contains(blindTerms, term.TermName()) }
	if !isInterview || !lo.EveryBy(reward, isBlind) {
		return env
	}
	spec := env.Spec()
	pruned := relevantOnly{Env: env}
	for family := range spec.Families {
		irrelevant := spec.Questions() &^ spec.RelevantQuestions(family)
		for _, list := range weights {
			if !charges(reward, spec, irrelevant, list) {
				return env
			}
		}
		pruned.irrelevant = append(pruned.irrelevant, irrelevant)
	}
	return pruned
}

// charges reports whether, under some weights, each of the questions costs reward.
func charges(reward rewards.Reward, spec *envs.Spec, questions envs.Set, weights []float64) bool {
	outcome := 0.0
	for k, term := range reward {
		if term.TermName() == "outcome" {
			outcome += weights[k]
		}
	}
	for action := range questions.All() {
		if outcome*spec.Actions[action].Cost < equalRewards {
			return false
		}
	}
	return true
}

// relevantOnly is an environment whose graph has no irrelevant question.
type relevantOnly struct {
	envs.Env
	irrelevant []envs.Set // questions, by family
}

func (r relevantOnly) Graph(reads envs.Reads) (envs.Graph, error) {
	graph, err := r.Env.Graph(reads)
	return relevantGraph{graph, r}, err
}

type relevantGraph struct {
	envs.Graph
	env relevantOnly
}

// Ranks lets the solver share the graph out among the cores.
func (g relevantGraph) Ranks() (*numbering.Numbering, []uint64) {
	return g.Graph.(numbering.Numbered).Ranks()
}

func (g relevantGraph) Visit(node int) (envs.InfoState, envs.Set) {
	s, actions := g.Graph.Visit(node)
	if s.Asked&^g.env.Spec().Families[s.Family].Relevant != 0 {
		return s, 0
	}
	return s, actions &^ g.env.irrelevant[s.Family]
}
