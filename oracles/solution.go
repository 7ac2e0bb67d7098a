package oracles

import (
	"math"
	"sync"

	"github.com/rewardlab/rewardlab/envs"
)

// tie is the difference under which two actions are equally good.
const tie = 1e-12

// Reward pays for one transition. It must not keep t, and must be safe for
// concurrent use.
type Reward func(t *envs.Transition) float64

// Value is the reward whose sum is an episode's value.
func Value(t *envs.Transition) float64 { return t.Value() }

// Solution is the policy that earns the most of a reward. It is safe for
// concurrent use.
type Solution struct {
	env    envs.Env
	graph  envs.Graph
	reward Reward
	// Solutions found together interleave their tables: a node's entry is at node*stride.
	stride int
	value  []float64
	action []uint8
}

// Action returns the best action at a state; the first, if several are. As a
// method value it is an [envs.Policy].
func (s *Solution) Action(state envs.InfoState) int {
	action := s.stored(state)
	legal := s.env.Legal(state)
	// The node stands for several states, and this one may have asked that already.
	if !legal.Has(action) {
		look := newLookahead()
		defer look.release()
		action, _ = s.best(look.at(s.graph, state), legal)
	}
	return action
}

func (s *Solution) stored(state envs.InfoState) int {
	node := s.graph.Node(state)
	if node == envs.NoNode {
		commit, _ := s.unseenCommit(state)
		return commit
	}
	return s.storedAt(node)
}

func (s *Solution) storedAt(node int) int { return int(s.action[node*s.stride]) }

// V returns the reward that the best policy still expects at a state.
func (s *Solution) V(state envs.InfoState) float64 {
	node := s.graph.Node(state)
	if node == envs.NoNode {
		_, utility := s.unseenCommit(state)
		return utility
	}
	return s.value[node*s.stride]
}

// Q returns the reward expected from a legal action and the best play after it.
func (s *Solution) Q(state envs.InfoState, action int) float64 {
	if s.graph.Node(state) == envs.NoNode {
		return s.unseenQ(state, action)
	}
	look := newLookahead()
	defer look.release()
	return s.q(look.at(s.graph, state), action)
}

// appendQ appends [Solution.Q] for each of some legal actions.
func (s *Solution) appendQ(dst []float64, state envs.InfoState, actions envs.Set) []float64 {
	isSeen := s.graph.Node(state) != envs.NoNode
	look := newLookahead()
	defer look.release()
	if isSeen {
		look.at(s.graph, state)
	}
	for action := range actions.All() {
		if isSeen {
			dst = append(dst, s.q(look, action))
		} else {
			dst = append(dst, s.unseenQ(state, action))
		}
	}
	return dst
}

// Earns returns the reward that the best policy expects of a whole episode.
func (s *Solution) Earns() (total float64) {
	for _, root := range s.graph.Roots() {
		total += root.P * s.V(s.env.Start(root.Case))
	}
	return total
}

// Graph returns the graph that was solved.
func (s *Solution) Graph() envs.Graph { return s.graph }

func (s *Solution) best(look *lookahead, actions envs.Set) (int, float64) {
	best := 0
	most := math.Inf(-1)
	deferred := s.env.Spec().Families[look.step.From.Family].Deferred
	for actions != 0 {
		action := preferred(actions, deferred)
		actions &^= 1 << action
		q := s.q(look, action)
		if q > most+tie {
			best = action
			most = q
		}
	}
	return best, most
}

func (s *Solution) q(look *lookahead, action int) float64 {
	var earned [1]float64
	look.weigh(s.env, s.graph, action, []Reward{s.reward}, earned[:])
	for _, next := range look.next {
		earned[0] += next.p * s.value[next.node*s.stride]
	}
	return earned[0]
}

// lookahead is the scratch space for weighing the actions at one state.
type lookahead struct {
	step      envs.Transition
	posterior []envs.Class
	outcomes  []envs.Class
	next      []successor
	byState   []float64
}

// successor is a node that an action may lead to.
type successor struct {
	node int
	p    float64
}

var lookaheads = sync.Pool{New: func() any { return new(lookahead) }}

func newLookahead() *lookahead { return lookaheads.Get().(*lookahead) }

func (l *lookahead) release() { lookaheads.Put(l) }

func (l *lookahead) at(chances envs.Chances, state envs.InfoState) *lookahead {
	l.step.From = state
	l.posterior = chances.Posterior(l.posterior[:0], state)
	return l
}

// weigh adds each term's expected reward for an action to earned, and leaves the
// action's successors in l.next.
func (l *lookahead) weigh(env envs.Env, graph envs.Graph, action int, terms []Reward, earned []float64) {
	t := &l.step
	t.Action = action
	l.next = l.next[:0]
	l.outcomes = graph.Split(l.outcomes[:0], l.posterior, t.From, action)
	reached := t.From // which no step leads to
	node := 0
	for i := range l.outcomes {
		p := l.outcomes[i].P
		t.Case = l.outcomes[i].Case
		env.Step(t)
		for k, term := range terms {
			earned[k] += p * term(t)
		}
		if t.Done {
			continue
		}
		if t.To != reached { // Neighbouring outcomes often differ only in what is hidden.
			reached = t.To
			node = graph.Node(reached)
		}
		l.reach(node, p)
	}
}

func (l *lookahead) reach(node int, p float64) {
	for i := range l.next {
		if l.next[i].node == node {
			l.next[i].p += p
			return
		}
	}
	l.next = append(l.next, successor{node, p})
}
