package oracles

import (
	"iter"
	"math"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
)

// Solve finds the best policy for a reward by backward induction. The reward
// may tell findings apart only as far as reads declares.
func Solve(env envs.Env, reads envs.Reads, reward Reward) (solution *Solution, err error) {
	for solution, err = range SolveEach(env, reads, []Reward{reward}, [][]float64{{1}}) {
		break
	}
	return solution, err
}

// NotFiniteError says which of the terms given to [SolveEach] is not finite.
type NotFiniteError struct {
	Term   int
	Action string
}

func (e *NotFiniteError) Error() string { return "the reward is not finite for the action " + e.Action }

// togetherBytes bounds the tables of the solutions that are found in one pass.
const togetherBytes = 64 << 20

// SolveEach yields the solution for each list of weights on the terms, in order,
// and stops after an error. Many lists cost little more than one, since a pass
// over the graph serves several.
func SolveEach(env envs.Env, reads envs.Reads, terms []Reward, weights [][]float64) iter.Seq2[*Solution, error] {
	return func(yield func(*Solution, error) bool) {
		graph, err := env.Graph(reads)
		if err != nil {
			yield(nil, err)
			return
		}
		const bytesPerNode = 9 // a value and an action
		listsPerPass := max(togetherBytes/(bytesPerNode*graph.Len()), 1)
		for some := range slices.Chunk(weights, listsPerPass) {
			p := newPass(env, graph, terms, some)
			if err := backwards(env, graph, p.induct); err != nil {
				yield(nil, err)
				return
			}
			for i := range some {
				if !yield(p.solution(i), nil) {
					return
				}
			}
		}
	}
}

func weighted(terms []Reward, weights []float64) Reward {
	if len(terms) == 1 && weights[0] == 1 {
		return terms[0]
	}
	return func(t *envs.Transition) (total float64) {
		for k, term := range terms {
			total += weights[k] * term(t)
		}
		return total
	}
}

// pass is one backward induction, for several lists of weights.
type pass struct {
	env     envs.Env
	graph   envs.Graph
	terms   []Reward
	weights [][]float64
	value   []float64 // by node and list
	action  []uint8
	// ceilings, if set, hold the most that a commit earns in each hidden state. There is then one
	// list, and a question earns minus its cost.
	ceilings []float64
}

func newPass(env envs.Env, graph envs.Graph, terms []Reward, weights [][]float64) *pass {
	size := graph.Len() * len(weights)
	return &pass{
		env:     env,
		graph:   graph,
		terms:   terms,
		weights: weights,
		value:   make([]float64, size),
		action:  make([]uint8, size),
	}
}

func (p *pass) solution(list int) *Solution {
	return &Solution{
		env:    p.env,
		graph:  p.graph,
		reward: weighted(p.terms, p.weights[list]),
		stride: len(p.weights),
		value:  p.value[list:],
		action: p.action[list:],
	}
}

// ceiling bounds what any questions can lead to: they can at best reveal the hidden state.
func (p *pass) ceiling(look *lookahead) (total float64) {
	if p.ceilings == nil {
		return math.Inf(1)
	}
	for i := range look.posterior {
		total += look.posterior[i].P * p.ceilings[look.posterior[i].State]
	}
	return total
}

// induct solves the nodes from first up to end. It goes from last to first, so the values
// of a node's successors are known when it gets there.
func (p *pass) induct(first, end int) error {
	look := new(lookahead)
	earned := make([]float64, len(p.terms)) // by each term, at once
	spec := p.env.Spec()
	for node := end - 1; node >= first; node-- {
		state, actions := p.graph.Visit(node)
		if actions == 0 {
			continue
		}
		look.at(p.graph, state)
		ceiling := p.ceiling(look)
		for untried := actions; untried != 0; {
			action := preferred(untried, spec.Families[state.Family].Deferred)
			isFirst := untried == actions
			untried &^= 1 << action
			if p.ceilings != nil && !isFirst && ceiling-spec.Actions[action].Cost <= p.value[node] {
				continue
			}
			clear(earned)
			look.weigh(p.env, p.graph, action, p.terms, earned)
			term := slices.IndexFunc(earned, notFinite)
			if term >= 0 {
				return &NotFiniteError{Term: term, Action: spec.Actions[action].Name}
			}
			p.consider(node, action, isFirst, earned, look)
		}
	}
	return nil
}

// consider makes an action the best at a node, under each list of weights by which it beats
// the actions tried before it.
func (p *pass) consider(node, action int, isFirst bool, earned []float64, look *lookahead) {
	lists := len(p.weights)
	for i, weights := range p.weights {
		q := 0.0
		for k, weight := range weights {
			q += weight * earned[k]
		}
		for _, next := range look.next {
			q += next.p * p.value[next.node*lists+i]
		}
		at := node*lists + i
		if isFirst || q > p.value[at]+tie {
			p.value[at] = q
			p.action[at] = uint8(action)
		}
	}
}

func notFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }

// preferred returns the action that wins a tie among some.
func preferred(actions, deferred envs.Set) int {
	if actions&^deferred != 0 {
		actions &^= deferred
	}
	return actions.First()
}
