package envs

import (
	"fmt"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/numbering"
)

// maxCombinations bounds the classes of one state in a posterior, and among a family's roots.
const maxCombinations = 1 << 16

// modelGraph is the [Graph] of a hand-written [AskCommit]. A node is a state's rank.
type modelGraph struct {
	env       *AskCommit
	numbering *numbering.Numbering
	patterns  []*patternTable // by family
	hidden    Set
}

func (e *AskCommit) modelGraph(reads Reads) (Graph, error) {
	numbers, err := e.number(reads)
	if err != nil {
		return nil, err
	}
	patterns := mapped(e.families, func(m *familyModel) *patternTable { return m.patterns() })
	return &modelGraph{env: e, numbering: numbers, patterns: patterns, hidden: reads.Hidden}, nil
}

// number numbers the nodes of every family, or refuses if there are too many. It tracks the
// findings that matter to a family or to the reward. The others are noise, and those of equal
// cost are interchangeable.
func (e *AskCommit) number(reads Reads) (*numbering.Numbering, error) {
	var families []numbering.Digits
	var bytes float64
	widest := 0
	for _, m := range e.families {
		tracked := (m.relevant | reads.Seen | reads.Hidden) & e.askable()
		families = append(families, numbering.Digits{
			Known:   uint64(e.spec.Known),
			Tracked: uint64(tracked),
			Noise:   e.byCost(e.askable() &^ tracked),
		})
		bytes += 8 * countPatterns(&e.spec, m.listed) * float64(len(e.spec.States))
		widest = max(widest, tracked.Len())
	}
	numbers := numbering.New(e.spec.packing, e.spec.MaxTurns-1, families)
	cause := fmt.Sprintf("up to %d findings that matter in one family", widest)
	if err := checkSize(numbers.Size, bytes, cause); err != nil {
		return nil, fmt.Errorf("%w; %s", err, whatToReduce(bytes))
	}
	if max(e.spec.Combinations(reads.Hidden), e.spec.Combinations(e.spec.Known)) > maxCombinations {
		return nil, fmt.Errorf("too large to solve: the known findings, or those that the reward reads "+
			"without asking, have over %d combinations", maxCombinations)
	}
	return numbers, nil
}

func whatToReduce(patternBytes float64) string {
	if patternBytes > maxGraphBytes {
		return "name fewer findings in one family's rules, or give it a prior"
	}
	return "lower max_turns, or use fewer findings"
}

func (e *AskCommit) byCost(findings Set) (classes []uint64) {
	cost := func(f int) float64 { return e.spec.Actions[e.commits+f].Cost }
	for f := range findings.All() {
		i := slices.IndexFunc(classes, func(class uint64) bool { return cost(Set(class).First()) == cost(f) })
		if i >= 0 {
			classes[i] |= 1 << f
		} else {
			classes = append(classes, 1<<f)
		}
	}
	return classes
}

// Ranks implements [numbering.Numbered].
func (g *modelGraph) Ranks() (*numbering.Numbering, []uint64) { return g.numbering, nil }

// WithoutNoise has one node for all the states that differ only in the noise that was asked. Beliefs
// do not depend on that, so their tables can be several times smaller than a solver's.
func (g *modelGraph) WithoutNoise() Graph {
	families := mapped(g.numbering.Families, func(family numbering.Family) numbering.Digits {
		return numbering.Digits{Known: family.Known, Tracked: family.Tracked}
	})
	evidence := *g
	evidence.numbering = numbering.New(g.numbering.Packing, g.numbering.Questions, families)
	return &evidence
}

func (g *modelGraph) Len() int { return int(g.numbering.Size) }

func (g *modelGraph) Node(s InfoState) int { return int(g.numbering.Rank(s.numbered())) }

func (g *modelGraph) Visit(node int) (InfoState, Set) {
	s := infoStateOf(g.numbering.State(uint64(node)))
	var repeats Set
	for _, class := range g.numbering.Families[s.Family].Noise {
		open := Set(class) &^ s.Asked
		repeats |= open & (open - 1)
	}
	return s, g.env.Legal(s) &^ (repeats << g.env.commits)
}

func (g *modelGraph) Roots() []Class {
	var roots []Class
	for family, table := range g.patterns {
		for state, p := range table.joint[:table.states] {
			roots = appendClass(roots, Case{Family: family, State: state}, 0, p)
		}
	}
	return splitOnEach(roots, 0, g.env.spec.Known, g.splitOn)
}

func (g *modelGraph) Posterior(dst []Class, s InfoState) []Class {
	model := g.env.families[s.Family]
	table := g.patterns[s.Family]
	c := s.Seen()
	seen := s.Asked | g.env.spec.Known
	unlisted := seen & model.relevant &^ model.listed
	first := len(dst)

	for state, p := range table.joint[table.find(c, seen):][:table.states] {
		for f := range unlisted.All() {
			p *= model.chances[state][f][g.env.spec.Value(c, f)]
		}
		c.State = state
		dst = appendClass(dst, c, seen, p)
	}
	return splitOnEach(normalised(dst, first), first, g.hidden&^seen, g.splitOn)
}

func (g *modelGraph) Split(dst, classes []Class, _ InfoState, action int) []Class {
	if action < g.env.commits {
		return append(dst, classes...)
	}
	return g.splitOn(dst, classes, action-g.env.commits)
}

// splitOn appends the parts of each class that have one value of a finding.
func (g *modelGraph) splitOn(dst, classes []Class, f int) []Class {
	packing := g.env.spec.packing
	for i := range classes {
		c := &classes[i]
		if c.Known.Has(f) {
			dst = append(dst, *c)
			continue
		}
		known := c.Known | 1<<f
		table := g.patterns[c.Family]
		if !table.listed.Has(f) {
			for value, chance := range g.env.families[c.Family].chances[c.State][f] {
				dst = appendClass(dst, c.with(packing.With(c.answers(), f, value)), known, c.P*chance)
			}
			continue
		}
		open := table.find(c.Case, c.Known) + c.State
		for value := range packing[f].Values {
			chance := table.joint[open+(1+value)*table.stride[f]*table.states] / table.joint[open]
			dst = appendClass(dst, c.with(packing.With(c.answers(), f, value)), known, c.P*chance)
		}
	}
	return dst
}

// splitOnEach divides the classes from the first on, until they fix some findings.
func splitOnEach(classes []Class, first int, findings Set, splitOn func(dst, classes []Class, f int) []Class) []Class {
	for f := range findings.All() {
		end := len(classes)
		classes = splitOn(classes, classes[first:end], f)
		classes = append(classes[:first], classes[end:]...)
	}
	return classes
}

// appendClass adds a class unless it is impossible. It fills the slot in place:
// building a Class and copying it stalls the solver's inner loop.
func appendClass(dst []Class, c Case, known Set, p float64) []Class {
	if !(p > 0) {
		return dst
	}
	dst = append(dst, Class{})
	class := &dst[len(dst)-1]
	class.Case = c
	class.Known = known
	class.P = p
	return dst
}
