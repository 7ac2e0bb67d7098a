package oracles

import (
	"errors"
	"iter"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
)

// ErrTreeTooLarge is returned for a policy whose tree is too large to walk: one
// that asks some twenty questions of most cases.
var ErrTreeTooLarge = errors.New("the policy's decision tree is too large to evaluate exactly")

// These bound the steps of one walk. Without an oracle nothing is in tables, and a step takes longer.
const (
	maxWalkSteps     = 1 << 24
	maxUnsolvedSteps = 1 << 18
)

// Evaluate returns the exact metrics of a policy. It walks the policy's tree
// and, under each leaf, any oracle's on the same cases. An episode has oracle
// grade when it is within tolerance of the oracle's value on its case.
func (t *Task) Evaluate(policy envs.Policy, tolerance float64) (Report, error) {
	oracle, err := t.Oracle()
	if t.HasOracle() && err != nil {
		return nil, err
	}
	if !t.CanWalk() {
		return nil, ErrTreeTooLarge
	}
	tallies := t.NewTallies()
	walk := newWalker(t)
	var played Outcome
	compare := func(class envs.Class, ideal Outcome) {
		tally := &tallies[t.spec.States[class.State].Group]
		if tally.Add(class.P, played, ideal, tolerance) {
			tally.Support += class.P
		}
	}
	follow := func(class envs.Class, outcome Outcome) {
		played = outcome
		if oracle == nil {
			compare(class, noIdeal)
		} else {
			walk.play(oracle.Action, class, t.env.Start(class.Case), Outcome{}, compare)
		}
	}
	for _, root := range t.roots {
		walk.play(policy, root, t.env.Start(root.Case), Outcome{}, follow)
	}
	if walk.stepsLeft < 0 {
		return nil, ErrTreeTooLarge
	}
	if len(t.spec.Metrics) > 0 {
		err := t.Walk(policy, func(p float64, step *envs.Transition) {
			t.Measure(tallies[t.spec.States[step.Case.State].Group].Extra, p, step)
		})
		if err != nil {
			return nil, err
		}
	}
	return t.Report(tallies), nil
}

// Walk shows visit each step that a policy can take, with its probability over all
// cases. The step's case has the findings only as far as they were asked.
func (t *Task) Walk(policy envs.Policy, visit func(p float64, step *envs.Transition)) error {
	walk := newWalker(t)
	var follow func(class envs.Class, s envs.InfoState)
	follow = func(class envs.Class, s envs.InfoState) {
		walk.stepsLeft--
		if walk.stepsLeft < 0 {
			return
		}
		for part, step := range walk.outcomes(class, s, policy(s)) {
			visit(part.P, step)
			if !step.Done {
				follow(part, step.To)
			}
		}
	}
	for _, root := range t.roots {
		follow(root, t.env.Start(root.Case))
	}
	if walk.stepsLeft < 0 {
		return ErrTreeTooLarge
	}
	return nil
}

// Reading returns the task with its cases divided so finely that [Task.Walk] shows a reward all
// that it reads. Of a table, they are the training rows.
func (t *Task) Reading(reads envs.Reads) (*Task, error) {
	graph, err := t.env.Graph(reads)
	if err != nil {
		return nil, err
	}
	reading := *t.training
	reading.cases = func() envs.Chances { return graph }
	reading.roots = nil
	startOf := func(root envs.Class) envs.InfoState { return t.env.Start(root.Case) }
	for _, alike := range lo.PartitionBy(graph.Roots(), startOf) {
		p := lo.SumBy(alike, func(root envs.Class) float64 { return root.P })
		for _, class := range graph.Posterior(nil, startOf(alike[0])) {
			class.P *= p
			reading.roots = append(reading.roots, class)
		}
	}
	return &reading, nil
}

// Expect returns, for each family, the mean reward that a policy earns on its
// cases. The reward may read the findings only as far as they were asked.
func (t *Task) Expect(policy envs.Policy, reward Reward) ([]float64, error) {
	means := make([]float64, len(t.spec.Families))
	err := t.Walk(policy, func(p float64, step *envs.Transition) { means[step.Case.Family] += p * reward(step) })
	if err != nil {
		return nil, err
	}
	floats.Div(means, t.familyShares)
	return means, nil
}

// walker follows chance outcomes depth first, without allocating at each one.
type walker struct {
	*Task
	chances   envs.Chances
	stack     []envs.Class
	whole     [1]envs.Class // the class being split
	step      envs.Transition
	stepsLeft int
}

func newWalker(t *Task) *walker {
	w := &walker{Task: t, chances: t.cases(), stepsLeft: lo.Ternary(t.HasOracle(), maxWalkSteps, maxUnsolvedSteps)}
	if !t.CanWalk() {
		w.stepsLeft = 0
	}
	return w
}

// CanWalk is false if no policy's tree can be walked, as where the episodes have too many starts.
func (t *Task) CanWalk() bool {
	return t.HasOracle() || (t.live == nil && t.spec.Known&^t.roots[0].Known == 0)
}

// outcomes yields each result of an action on a class of cases. The transition
// is valid until the walker's next step.
func (w *walker) outcomes(class envs.Class, s envs.InfoState, action int) iter.Seq2[envs.Class, *envs.Transition] {
	return func(yield func(envs.Class, *envs.Transition) bool) {
		base := len(w.stack)
		w.whole[0] = class
		w.stack = w.chances.Split(w.stack, w.whole[:], s, action)
		end := len(w.stack) // The caller may push more while it handles an outcome.
		for i := base; i < end; i++ {
			w.step.Case = w.stack[i].Case
			w.step.From = s
			w.step.Action = action
			w.env.Step(&w.step)
			if !yield(w.stack[i], &w.step) {
				break
			}
		}
		w.stack = w.stack[:base]
	}
}

// play calls leaf with each way in which the episode can end.
func (w *walker) play(
	policy envs.Policy, class envs.Class, s envs.InfoState, sofar Outcome, leaf func(envs.Class, Outcome),
) {
	w.stepsLeft--
	if w.stepsLeft < 0 {
		return
	}
	for part, t := range w.outcomes(class, s, policy(s)) {
		outcome := sofar
		w.Observe(&outcome, t)
		if t.Done {
			leaf(part, outcome)
		} else {
			w.play(policy, part, t.To, outcome, leaf)
		}
	}
}
