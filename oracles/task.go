// Package oracles gives exact answers about an environment: the posterior, the metrics of any policy,
// the baselines and, where it can be solved, the best policy for any reward.
//
// Most code holds a [Task], which solves nothing until it must. Only what cannot do without the best
// policy asks it for its [Oracle].
package oracles

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
)

// ErrNoOracle is wrapped by the error of whatever needs an oracle where there is none.
var ErrNoOracle = errors.New("has no oracle")

// Task is an environment with the cases that it counts, draws and evaluates on. It is safe for
// concurrent use.
type Task struct {
	*knowledge
	cases        func() envs.Chances
	rows         *envs.Rows  // the same, if they are a table's held-out rows
	sample       envs.Sample // those rows, or a live environment's deck
	roots        []envs.Class
	shares       [envs.All + 1]float64
	familyShares []float64
}

// knowledge is what a task shares with that on the other kind of row.
type knowledge struct {
	env       envs.Env // nil if it is live
	live      envs.Live
	session   envs.Session
	spec      *envs.Spec
	questions envs.Set
	mostAsks  int // in an episode

	// Both are one task where no rows are held out.
	training, heldOut *Task

	noOracle   error // says why there is none
	solve      func() (*Oracle, error)
	solved     atomic.Pointer[Oracle]
	checklists func() []Baseline
	// early remembers the beliefs of the first turns, where there is no oracle to tabulate them.
	early sync.Map
}

// NewTask returns the task of an environment. Of a table, its cases are the training rows.
func NewTask(env envs.Env) (*Task, error) {
	k := &knowledge{env: env, spec: env.Spec(), questions: env.Spec().Questions()}
	chances, err := k.findChances()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", k.spec.Name, err)
	}
	table := envs.TableOf(env)
	if table != nil { // Its graph takes long to find, and its rows have the same roots.
		k.training = k.taskOn(chances, table.Training.Roots())
	} else {
		k.training = k.taskOn(chances, chances().Roots())
	}
	k.heldOut = k.training
	if table != nil && table.HeldOut != nil {
		k.heldOut = k.taskOn(func() envs.Chances { return table.HeldOut }, table.HeldOut.Roots())
		k.heldOut.rows = table.HeldOut
		k.heldOut.sample = table.HeldOut
	}
	k.mostAsks = k.findMostAsks()
	k.solve = sync.OnceValues(k.newOracle)
	k.checklists = sync.OnceValue(k.training.findChecklists)
	return k.training, nil
}

// findChances also finds out whether there is an oracle. If so, the chances are those of its graph.
func (k *knowledge) findChances() (func() envs.Chances, error) {
	unbounded, ok := k.env.(envs.Unbounded)
	switch {
	case !ok:
		graph, err := k.env.Graph(envs.Reads{})
		return func() envs.Chances { return graph }, err
	case unbounded.TooLarge() != nil:
		k.noOracle = fmt.Errorf("%s %w, since it is %w", k.spec.Name, ErrNoOracle, unbounded.TooLarge())
		return sync.OnceValue(unbounded.Chances), nil
	default:
		return sync.OnceValue(func() envs.Chances { return lo.Must(k.env.Graph(envs.Reads{})) }), nil
	}
}

func (k *knowledge) taskOn(cases func() envs.Chances, roots []envs.Class) *Task {
	t := &Task{knowledge: k, cases: cases, roots: roots, familyShares: make([]float64, len(k.spec.Families))}
	t.shares[envs.All] = 1
	for _, root := range roots {
		t.familyShares[root.Family] += root.P
		t.shares[k.spec.States[root.State].Group] += root.P
	}
	return t
}

// HasOracle reports whether the environment can be solved. It solves nothing.
func (t *Task) HasOracle() bool { return t.noOracle == nil }

// NeedOracle refuses by name something that cannot do without the oracle, unless there is one.
func (t *Task) NeedOracle(what string) error {
	if t.HasOracle() {
		return nil
	}
	return fmt.Errorf("%s needs an oracle, and %w", what, t.noOracle)
}

// Oracle solves the environment, once. If that cannot be done, its error wraps [ErrNoOracle].
func (t *Task) Oracle() (*Oracle, error) { return t.solve() }

// OracleFor is [Task.Oracle] for something that cannot do without one, which it refuses by name.
func (t *Task) OracleFor(what string) (*Oracle, error) {
	if err := t.NeedOracle(what); err != nil {
		return nil, err
	}
	return t.Oracle()
}

// oracleIfAny is for the methods that cannot fail. Only an environment that panics makes solving do so.
func (t *Task) oracleIfAny() *Oracle {
	if oracle := t.solved.Load(); oracle != nil || t.noOracle != nil {
		return oracle
	}
	return lo.Must(t.solve())
}

// HeldOut returns the task on a table's held-out rows, with the beliefs and the oracle of its training
// rows. The oracle is then a reference, and no upper bound. Where no rows are held out, it is the same task.
func (t *Task) HeldOut() *Task { return t.heldOut }

// Training undoes [Task.HeldOut].
func (t *Task) Training() *Task { return t.training }

// IsHeldOut reports whether the task's cases are rows that training never sees.
func (t *Task) IsHeldOut() bool { return t != t.training }

// Sample returns the cases that the task evaluates on. It is nil if those are fresh draws, as in training.
func (t *Task) Sample() envs.Sample { return t.sample }

// HeldOutRows returns the held-out rows of a table, if those are the task's cases, and else nil.
func (t *Task) HeldOutRows() *envs.Rows { return t.rows }

// Cases returns the chances of its cases.
func (t *Task) Cases() envs.Chances { return t.cases() }

// Roots returns [envs.Chances.Roots] of its cases, for reading.
func (t *Task) Roots() []envs.Class { return t.roots }

// Draw returns a random one of its cases, as [envs.Env.Draw] does.
func (t *Task) Draw(group envs.Group, random rand.Source) envs.Case {
	switch {
	case t.session != nil:
		return t.session.Draw(group, random)
	case t.rows != nil:
		c, _ := t.rows.Draw(group, random)
		return c
	default:
		return t.env.Draw(group, random)
	}
}

// Env returns the environment, or nil if it is [Task.Live].
func (t *Task) Env() envs.Env { return t.env }

// Spec returns the environment's.
func (t *Task) Spec() *envs.Spec { return t.spec }

// MostAsks returns how many questions an episode may have.
func (t *Task) MostAsks() int { return t.mostAsks }

// Share returns the probability that a case is in a risk group.
func (t *Task) Share(risk envs.Group) float64 { return t.shares[risk] }

// FamilyShare returns the probability that a case is of a family.
func (t *Task) FamilyShare(family int) float64 { return t.familyShares[family] }

// Groups lists the risk groups that have cases.
func (t *Task) Groups() []envs.Group {
	var groups []envs.Group
	for risk := range envs.All {
		if t.shares[risk] > 0 {
			groups = append(groups, risk)
		}
	}
	return groups
}

// hasUnusualState looks for a state that no interview has, and so skips those.
func (k *knowledge) hasUnusualState(isUnusual func(s envs.InfoState, actions envs.Set) bool) bool {
	if _, isInterview := k.env.(envs.Interview); isInterview {
		return false
	}
	graph, _ := k.training.cases().(envs.Graph)
	for node := 0; graph != nil && node < graph.Len(); node++ {
		if isUnusual(graph.Visit(node)) {
			return true
		}
	}
	return false
}
