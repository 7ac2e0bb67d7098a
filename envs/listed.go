package envs

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// WeightedCase is a case, and how common it is among others.
type WeightedCase struct {
	Case
	Weight float64
}

// maxListed bounds the pairs of a state and a case that can reach it.
const maxListed = 1 << 25

// FromCases completes dynamics to an environment, given all their possible cases.
// It finds the graph by playing every action on every case.
//
// Each step must add 1 to Turn, and a state must remember whatever the agent has
// learnt about the case. The package conformance checks the second.
func FromCases(dynamics Dynamics, cases []WeightedCase) (Env, error) {
	spec := dynamics.Spec()
	classes, err := normalise(spec, cases)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", spec.Name, err)
	}
	env := listed{dynamics, &listedGraph{
		dynamics:   dynamics,
		nodes:      map[InfoState]int{},
		population: newPopulation(classes, spec.States),
	}}
	for family := range spec.Families {
		if err := env.graph.explore(family); err != nil {
			return nil, fmt.Errorf("%s: %w", spec.Name, err)
		}
	}
	return env, nil
}

func normalise(spec *Spec, cases []WeightedCase) ([]Class, error) {
	total := 0.0
	classes := []Class{}
	for i, c := range cases {
		switch {
		case c.Family < 0 || c.Family >= len(spec.Families) || c.State < 0 || c.State >= len(spec.States):
			return nil, fmt.Errorf("case %d has a family or a state that the spec lacks", i)
		case !(c.Weight >= 0 && c.Weight <= math.MaxFloat64):
			return nil, fmt.Errorf("case %d has the weight %v", i, c.Weight)
		case c.Weight > 0:
			total += c.Weight
			classes = append(classes, Class{Case: c.Case, Known: ^Set(0), P: c.Weight})
		}
	}
	for i := range classes {
		classes[i].P /= total
	}
	if len(classes) == 0 {
		return nil, errors.New("no case has any weight")
	}
	return classes, nil
}

type listed struct {
	Dynamics
	graph *listedGraph
}

func (l listed) Draw(group Group, random rand.Source) Case {
	return l.graph.population.Draw(group, random)
}

func (l listed) Graph(Reads) (Graph, error) { return l.graph, nil }

// listedGraph has a node for every state that some case can reach.
type listedGraph struct {
	dynamics   Dynamics
	population *Population
	nodes      map[InfoState]int
	states     []InfoState
	reaching   [][]int32 // for each node, its cases' indices in the population
	pairs      int
}

// explore goes breadth first, so a node has all its cases before it is left.
func (g *listedGraph) explore(family int) error {
	spec := g.dynamics.Spec()
	first := len(g.states)
	for i, class := range g.population.Classes {
		if class.Family == family {
			g.reach(g.dynamics.Start(class.Case), int32(i))
		}
	}
	if first == len(g.states) {
		return fmt.Errorf("the family %s has no case", spec.Families[family].Name)
	}
	for node := first; node < len(g.states); node++ {
		slices.Sort(g.reaching[node])
		g.reaching[node] = slices.Compact(g.reaching[node])
		s := g.states[node]
		if int(s.Family) != family || int(s.Turn) >= spec.MaxTurns {
			return fmt.Errorf("a case of family %d reaches %+v, in another family or past MaxTurns", family, s)
		}
		for action := range g.dynamics.Legal(s).All() {
			if err := g.play(node, action); err != nil {
				return err
			}
		}
		if g.pairs > maxListed {
			return fmt.Errorf("too large to solve by listing: over %d pairs of a state and a case", maxListed)
		}
	}
	return nil
}

// play takes an action on every case at a node, and records the states that they reach.
func (g *listedGraph) play(node, action int) error {
	t := Transition{From: g.states[node], Action: action}
	for _, i := range g.reaching[node] {
		t.Case = g.population.Classes[i].Case
		g.dynamics.Step(&t)
		if t.Done {
			continue
		}
		if t.To.Turn != t.From.Turn+1 {
			return fmt.Errorf("%s does not add 1 to Turn", g.dynamics.Spec().Actions[action].Name)
		}
		g.reach(t.To, i)
	}
	return nil
}

func (g *listedGraph) reach(s InfoState, class int32) {
	node, known := g.nodes[s]
	if !known {
		node = len(g.states)
		g.nodes[s] = node
		g.states = append(g.states, s)
		g.reaching = append(g.reaching, nil)
	}
	g.reaching[node] = append(g.reaching[node], class)
	g.pairs++
}

func (g *listedGraph) Len() int { return len(g.states) }

func (g *listedGraph) Node(s InfoState) int { return g.nodes[s] }

func (g *listedGraph) Visit(node int) (InfoState, Set) {
	return g.states[node], g.dynamics.Legal(g.states[node])
}

func (g *listedGraph) Roots() []Class { return slices.Clone(g.population.Classes) }

func (g *listedGraph) Posterior(dst []Class, s InfoState) []Class {
	reaching := g.reaching[g.nodes[s]]
	total := 0.0
	for _, i := range reaching {
		total += g.population.Classes[i].P
	}
	for _, i := range reaching {
		class := &g.population.Classes[i]
		dst = appendClass(dst, class.Case, class.Known, class.P/total)
	}
	return dst
}

// Split has nothing to divide: each class is one case.
func (g *listedGraph) Split(dst, classes []Class, _ InfoState, _ int) []Class {
	return append(dst, classes...)
}
