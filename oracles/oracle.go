package oracles

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/rewardlab/rewardlab/envs"
)

// Oracle is the policy of highest value in a task, with the beliefs that it acts on. It sees only
// what an agent sees, and is safe for concurrent use.
type Oracle struct {
	*Task
	*Solution

	// The tables of its beliefs go by the nodes of evidence.
	evidence             envs.Graph
	entropy, bestUtility *nodeTable
}

// New solves an environment.
func New(env envs.Env) (*Oracle, error) {
	task, err := NewTask(env)
	if err != nil {
		return nil, err
	}
	return task.Oracle()
}

func (k *knowledge) newOracle() (*Oracle, error) {
	if k.noOracle != nil {
		return nil, k.noOracle
	}
	o := &Oracle{Task: k.training}
	bestUtilities, err := o.solveValue(k.training.cases().(envs.Graph))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", k.spec.Name, err)
	}
	o.entropy = o.tabulate(func(look *lookahead, _ envs.Set) float64 { return look.entropy(len(o.spec.States)) })
	o.bestUtility = o.tabulate(func(look *lookahead, actions envs.Set) float64 {
		_, utility := o.best(look, actions&^o.questions)
		return utility
	})
	if o.questions == 0 { // Every action is then a commit.
		bestUtilities = o.value
	}
	if bestUtilities != nil {
		o.bestUtility.made.Store(&bestUtilities)
	}
	k.solved.Store(o)
	return o, nil
}

// OracleOrBeliefs is [Task.Oracle] for a user's code, which may need no more than beliefs. Where there is
// no oracle it returns one that has only those. Its policy and values panic with the reason.
func (t *Task) OracleOrBeliefs() (*Oracle, error) {
	if t.HasOracle() {
		return t.Oracle()
	}
	unsolved := noGraph{Chances: t.training.cases(), reason: t.NeedOracle("it")}
	return &Oracle{Task: t.training, Solution: &Solution{env: t.env, graph: unsolved}}, nil
}

type noGraph struct {
	envs.Chances
	reason error
}

func (g noGraph) Len() int                             { panic(g.reason) }
func (g noGraph) Node(envs.InfoState) int              { panic(g.reason) }
func (g noGraph) Visit(int) (envs.InfoState, envs.Set) { panic(g.reason) }

// Asks reports whether the oracle would ask a question at s.
func (o *Oracle) Asks(s envs.InfoState) bool {
	if o.questions == 0 {
		return false
	}
	node := o.graph.Node(s)
	return node != envs.NoNode && o.questions.Has(o.storedAt(node))
}

// nodeTable is a figure for each node, made on first use.
type nodeTable struct {
	made atomic.Pointer[[]float64]
	make func() []float64
}

func (t *nodeTable) at(node int) float64 {
	table := t.made.Load()
	if table != nil {
		return (*table)[node]
	}
	t.made.Store(new(t.make()))
	return t.at(node)
}

func (o *Oracle) tabulate(figure func(*lookahead, envs.Set) float64) *nodeTable {
	return &nodeTable{make: sync.OnceValue(func() []float64 {
		table := make([]float64, o.evidence.Len())
		err := backwards(o.Env(), o.evidence, func(first, end int) error {
			look := new(lookahead)
			for node := first; node < end; node++ {
				state, actions := o.evidence.Visit(node)
				if actions != 0 {
					table[node] = figure(look.at(o.graph, state), actions)
				}
			}
			return nil
		})
		if err != nil { // The environment has panicked, on nodes that it was solved on.
			panic(err)
		}
		return table
	})}
}
