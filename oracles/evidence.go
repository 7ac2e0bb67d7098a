package oracles

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/numbering"
)

// evidenceGraph has one node for all the states that differ only in the noise that was asked. Beliefs
// do not depend on that, so their tables can be several times smaller than the solver's.
type evidenceGraph struct {
	envs.Chances
	env     envs.Env
	numbers *numbering.Numbering
}

// withoutNoise returns the graph itself if it cannot tell noise from evidence.
func withoutNoise(env envs.Env, graph envs.Graph) envs.Graph {
	numbers := numberingOf(graph)
	if numbers == nil {
		return graph
	}
	var families []numbering.Digits
	for _, family := range numbers.Families {
		families = append(families, numbering.Digits{Known: family.Known, Tracked: family.Tracked})
	}
	numbers = numbering.New(numbers.Packing, numbers.Questions, families)
	return &evidenceGraph{Chances: graph, env: env, numbers: numbers}
}

func (g *evidenceGraph) Ranks() (*numbering.Numbering, []uint64) { return g.numbers, nil }

func (g *evidenceGraph) Len() int { return int(g.numbers.Size) }

func (g *evidenceGraph) Node(s envs.InfoState) int {
	answers := numbering.Answers{Low: uint64(s.Present), High: s.Memory}
	return int(g.numbers.Rank(numbering.State{Family: int(s.Family), Asked: uint64(s.Asked), Answers: answers}))
}

func (g *evidenceGraph) Visit(node int) (envs.InfoState, envs.Set) {
	word := g.numbers.State(uint64(node))
	s := envs.InfoState{
		Family:   int32(word.Family),
		Turn:     int32(envs.Set(word.Asked).Len()),
		Evidence: envs.Evidence{Asked: envs.Set(word.Asked), Present: envs.Set(word.Low)},
		Memory:   word.High,
	}
	return s, g.env.Legal(s)
}
