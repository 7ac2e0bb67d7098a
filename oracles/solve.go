// Package oracles gives exact answers about an environment: the posterior, the
// best policy for any reward, the baselines, and the metrics of any policy.
package oracles

import (
	"fmt"
	"math"
	"sync"

	"github.com/rewardlab/rewardlab/envs"
)

// tie is the difference under which two actions are equally good.
const tie = 1e-12

// Policy chooses a legal action, the same one each time it sees a state.
type Policy func(s envs.InfoState) int

// Reward pays for one transition. It must not keep t.
type Reward func(t *envs.Transition) float64

// Value is the reward whose sum is an episode's value.
func Value(t *envs.Transition) float64 { return t.Utility - t.Cost }

// Solution is the policy that earns the most of a reward. It is safe for
// concurrent use if the reward is.
type Solution struct {
	env    envs.Env
	graph  envs.Graph
	reward Reward
	value  []float64 // by node
	action []uint8   // by node
}

// Solve finds the best policy for a reward by backward induction. The reward
// may tell findings apart only as far as reads declares.
func Solve(env envs.Env, reads envs.Reads, reward Reward) (*Solution, error) {
	graph, err := env.Graph(reads)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", env.Spec().Name, err)
	}
	s := &Solution{env: env, graph: graph, reward: reward, value: make([]float64, graph.Len()), action: make([]uint8, graph.Len())}
	look := newLookahead()
	defer look.release()
	for node := graph.Len() - 1; node >= 0; node-- {
		state, actions := graph.Visit(node)
		if actions == 0 {
			continue
		}
		action, value := s.best(look.at(graph, state), actions)
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("%s: the reward is not finite for action %s", env.Spec().Name, env.Spec().Actions[action].Name)
		}
		s.action[node], s.value[node] = uint8(action), value
	}
	return s, nil
}

// Action returns the best action at a state; the first, if several are. As a
// method value it is a [Policy].
func (s *Solution) Action(state envs.InfoState) int {
	action, legal := int(s.action[s.graph.Node(state)]), s.env.Legal(state)
	if !legal.Has(action) { // the node stands for several states, and this one has asked that already
		look := newLookahead()
		defer look.release()
		action, _ = s.best(look.at(s.graph, state), legal)
	}
	return action
}

// V returns the reward that the best policy still expects at a state.
func (s *Solution) V(state envs.InfoState) float64 { return s.value[s.graph.Node(state)] }

// Q returns the reward expected from a legal action and the best play after it.
func (s *Solution) Q(state envs.InfoState, action int) float64 {
	look := newLookahead()
	defer look.release()
	return s.q(look.at(s.graph, state), action)
}

// Graph returns the graph that was solved.
func (s *Solution) Graph() envs.Graph { return s.graph }

func (s *Solution) best(look *lookahead, actions envs.Set) (int, float64) {
	best, most := 0, math.Inf(-1)
	for action := range actions.All() {
		q := s.q(look, action)
		if math.IsNaN(q) || math.IsInf(q, 0) {
			return action, q
		}
		if q > most+tie {
			best, most = action, q
		}
	}
	return best, most
}

func (s *Solution) q(look *lookahead, action int) float64 {
	total, t := 0.0, &look.step
	t.Action = action
	look.outcomes = s.graph.Split(look.outcomes[:0], look.posterior, action)
	for i := range look.outcomes {
		t.Case = look.outcomes[i].Case
		s.env.Step(t)
		earned := s.reward(t)
		if !t.Done {
			earned += s.V(t.To)
		}
		total += look.outcomes[i].P * earned
	}
	return total
}

// lookahead is the scratch space for weighing the actions at one state.
type lookahead struct {
	step      envs.Transition
	posterior []envs.Class
	outcomes  []envs.Class
}

var lookaheads = sync.Pool{New: func() any { return new(lookahead) }}

func newLookahead() *lookahead { return lookaheads.Get().(*lookahead) }

func (l *lookahead) release() { lookaheads.Put(l) }

func (l *lookahead) at(graph envs.Graph, state envs.InfoState) *lookahead {
	l.step.From, l.posterior = state, graph.Posterior(l.posterior[:0], state)
	return l
}
