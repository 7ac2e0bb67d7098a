package envs

import (
	"github.com/rewardlab/rewardlab/internal/base/numbering"
)

// tableGraph is the [Graph] of a table's training rows. It looks up what its nodes hold, and asks
// the rows' bit sets for anything finer.
type tableGraph struct {
	*tableNodes
	hidden Set
}

// Ranks implements [numbering.Numbered].
func (g tableGraph) Ranks() (*numbering.Numbering, []uint64) { return g.numbering, g.ranks }

func (g tableGraph) Len() int { return len(g.ranks) }

func (g tableGraph) Node(s InfoState) int { return g.find(s.numbered()) }

func (g tableGraph) Visit(node int) (InfoState, Set) {
	s := infoStateOf(g.numbering.State(g.ranks[node]))
	if g.counts[node] < g.minRows {
		return s, 1<<g.env.commits - 1
	}
	return s, g.env.Legal(s)
}

func (g tableGraph) weightsAt(node int) []float64 {
	states := len(g.env.spec.States)
	return g.weights[node*states:][:states]
}

func (g tableGraph) Posterior(dst []Class, s InfoState) []Class {
	first := len(dst)
	c := s.Seen()
	node := g.Node(s)
	if node == NoNode {
		return plausiblePosterior(dst, &g.env.spec, s, g.appendClasses)
	}
	seen := s.Asked | g.env.spec.Known
	for state, weight := range g.weightsAt(node) {
		c.State = state
		dst = appendClass(dst, c, seen, weight)
	}
	return splitOnEach(normalised(dst, first), first, g.hidden&^seen, g.splitOn)
}

func (g tableGraph) Split(dst, classes []Class, s InfoState, action int) []Class {
	f := action - g.env.commits
	if f < 0 || !g.areAt(classes, s) {
		return g.Rows.Split(dst, classes, s, action)
	}
	before := g.weightsAt(g.Node(s))
	next := s.numbered()
	next.Asked |= 1 << f
	for value := range g.numbering.Packing[f].Values {
		next.Answers = g.numbering.Packing.With(next.Answers, f, value)
		node := g.find(next)
		if node == NoNode {
			continue
		}
		after := g.weightsAt(node)
		for i := range classes {
			c := &classes[i]
			dst = appendClass(dst, c.with(next.Answers), c.Known|1<<f, c.P*after[c.State]/before[c.State])
		}
	}
	return dst
}

// areAt reports whether there are classes, and they fix just the findings that a state has seen.
func (g tableGraph) areAt(classes []Class, s InfoState) bool {
	for i := range classes {
		if classes[i].Known != s.Asked|g.env.spec.Known {
			return false
		}
	}
	return len(classes) > 0
}
