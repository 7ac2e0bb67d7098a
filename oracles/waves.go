package oracles

import (
	"slices"
	"sort"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/cores"
	"github.com/rewardlab/rewardlab/internal/base/numbering"
)

// backwards works on all of a graph's nodes, on every core. When work gets a span, it has been through
// every node outside it that a step from there can lead to.
func backwards(env envs.Env, graph envs.Graph, work func(first, end int) error) error {
	for _, wave := range slices.Backward(wavesOf(env, graph)) {
		err := cores.Share(len(wave), func(i int) error { return work(wave[i].First, wave[i].End) })
		if err != nil {
			return err
		}
	}
	return nil
}

// wavesOf is [numbering.Numbering.Waves] for any graph. In general there is one wave, of the
// families, since no step leads from one to another.
func wavesOf(env envs.Env, graph envs.Graph) [][]numbering.Span {
	if numbers := numberingOf(graph); numbers != nil {
		return numbers.Waves()
	}
	if divided, ok := graph.(interface{ Waves() [][]numbering.Span }); ok {
		return divided.Waves()
	}
	firstOf := func(family int) int {
		return sort.Search(graph.Len(), func(node int) bool {
			state, _ := graph.Visit(node)
			return int(state.Family) >= family
		})
	}
	var families []numbering.Span
	for family := range env.Spec().Families {
		families = append(families, numbering.Span{First: firstOf(family), End: firstOf(family + 1)})
	}
	return [][]numbering.Span{families}
}

// numberingOf returns nil unless the graph's nodes are all the ranks of a numbering.
func numberingOf(graph envs.Graph) *numbering.Numbering {
	if numbered, ok := graph.(numbering.Numbered); ok {
		if numbers, some := numbered.Ranks(); some == nil {
			return numbers
		}
	}
	return nil
}
