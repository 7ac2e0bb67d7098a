package oracles

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rewardlab/rewardlab/envs"
)

// Oracle is the policy of highest value in an environment, with the beliefs it
// acts on. It sees only what an agent sees, and is safe for concurrent use.
type Oracle struct {
	*Solution
	spec      *envs.Spec
	questions envs.Set

	// The tables of its beliefs go by the nodes of evidence.
	evidence             envs.Graph
	entropy, bestUtility *nodeTable
	checklists           func() []Baseline // found on first use

	mostAsks int // in an episode

	// cases are those that its shares, draws and evaluations are of.
	cases        envs.Chances
	rows         *envs.Rows // the same, if they are a table's held-out rows
	shares       [envs.All + 1]float64
	familyShares []float64
	// The same oracle on each kind of row. Both are itself where no rows are held out.
	training, heldOut *Oracle
}

// New solves an environment.
func New(env envs.Env) (*Oracle, error) {
	o := &Oracle{spec: env.Spec(), questions: env.Spec().Questions()}
	bestUtilities, err := o.solve(env)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", env.Spec().Name, err)
	}
	o.mostAsks = o.findMostAsks()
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
	o.checklists = sync.OnceValue(o.findChecklists)
	o.setCases(o.graph)
	o.training = o
	o.heldOut = o
	if table := envs.TableOf(env); table != nil && table.HeldOut != nil {
		o.heldOut = new(*o)
		o.heldOut.setCases(table.HeldOut)
		o.heldOut.rows = table.HeldOut
		o.heldOut.heldOut = o.heldOut
	}
	return o, nil
}

func (o *Oracle) setCases(cases envs.Chances) {
	o.cases = cases
	o.familyShares = make([]float64, len(o.spec.Families))
	o.shares = [...]float64{envs.All: 1}
	for _, root := range cases.Roots() {
		o.familyShares[root.Family] += root.P
		o.shares[o.spec.States[root.State].Group] += root.P
	}
}

// HeldOut returns the same policy and beliefs, with a table's held-out rows as the cases that
// it counts, draws and evaluates on. There it is a reference, and no upper bound. Where no rows are
// held out, it returns the oracle itself.
func (o *Oracle) HeldOut() *Oracle { return o.heldOut }

// Training undoes [Oracle.HeldOut].
func (o *Oracle) Training() *Oracle { return o.training }

// HeldOutRows returns the cases of an oracle that [Oracle.HeldOut] has made, and nil for any other.
func (o *Oracle) HeldOutRows() *envs.Rows { return o.rows }

// Cases returns the chances of the cases that it counts, draws and evaluates on.
func (o *Oracle) Cases() envs.Chances { return o.cases }

// Draw returns a random one of those cases, as [envs.Env.Draw] does.
func (o *Oracle) Draw(group envs.Group, random rand.Source) envs.Case {
	if o.rows != nil {
		c, _ := o.rows.Draw(group, random)
		return c
	}
	return o.env.Draw(group, random)
}

// Env returns the environment that was solved.
func (o *Oracle) Env() envs.Env { return o.env }

// Share returns the probability that a case is in a risk group.
func (o *Oracle) Share(group envs.Group) float64 { return o.shares[group] }

// FamilyShare returns the probability that a case is of a family.
func (o *Oracle) FamilyShare(family int) float64 { return o.familyShares[family] }

// Groups lists the risk groups that have cases.
func (o *Oracle) Groups() []envs.Group {
	var groups []envs.Group
	for group := range envs.All {
		if o.shares[group] > 0 {
			groups = append(groups, group)
		}
	}
	return groups
}

// Posterior returns the probability of each hidden state, given s.
func (o *Oracle) Posterior(s envs.InfoState) []float64 {
	posterior := make([]float64, len(o.spec.States))
	look := o.lookAt(s, o.graph.Node(s))
	defer look.release()
	for _, class := range look.posterior {
		posterior[class.State] += class.P
	}
	return posterior
}

// Entropy returns the entropy of the hidden state given s, in nats.
func (o *Oracle) Entropy(s envs.InfoState) float64 {
	node := o.evidence.Node(s)
	if node == envs.NoNode {
		look := o.lookAt(s, node)
		defer look.release()
		return look.entropy(len(o.spec.States))
	}
	return o.entropy.at(node)
}

// BestUtility returns the expected utility of the best commit at s.
func (o *Oracle) BestUtility(s envs.InfoState) float64 {
	node := o.evidence.Node(s)
	if node == envs.NoNode {
		return o.V(s)
	}
	return o.bestUtility.at(node)
}

// hasUnusualState looks for a state that no ask-then-commit environment has, and so skips those.
func (o *Oracle) hasUnusualState(isUnusual func(s envs.InfoState, actions envs.Set) bool) bool {
	if _, fromFile := o.env.(*envs.AskCommit); fromFile {
		return false
	}
	for node := range o.graph.Len() {
		if isUnusual(o.graph.Visit(node)) {
			return true
		}
	}
	return false
}

func (o *Oracle) bestCommit(s envs.InfoState) int {
	look := o.lookAt(s, o.graph.Node(s))
	defer look.release()
	action, _ := o.best(look, o.env.Legal(s)&^o.questions)
	return action
}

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
		err := backwards(o.env, o.evidence, func(first, end int) error {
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

func (l *lookahead) entropy(states int) (total float64) {
	l.byState = slices.Grow(l.byState[:0], states)[:states]
	clear(l.byState)
	for _, class := range l.posterior {
		l.byState[class.State] += class.P
	}
	for _, p := range l.byState {
		if p > 0 {
			total -= p * math.Log(p)
		}
	}
	return total
}
