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

const maxWalkSteps = 1 << 24

// Evaluate returns the exact metrics of a policy. It walks the policy's tree
// and, under each leaf, the oracle's on the same cases. An episode has oracle
// grade when it is within tolerance of the oracle's value on its case.
func (o *Oracle) Evaluate(policy Policy, tolerance float64) (Report, error) {
	tallies := o.NewTallies()
	walk := newWalker(o)
	var played Episode
	compare := func(class envs.Class, ideal Episode) {
		tally := &tallies[o.spec.States[class.State].Group]
		if tally.Add(class.P, played, ideal, tolerance) {
			tally.Support += class.P
		}
	}
	follow := func(class envs.Class, episode Episode) {
		played = episode
		walk.play(o.Action, class, o.env.Start(class.Case), Episode{}, compare)
	}
	for _, root := range o.cases.Roots() {
		walk.play(policy, root, o.env.Start(root.Case), Episode{}, follow)
	}
	if walk.steps > maxWalkSteps {
		return nil, ErrTreeTooLarge
	}
	if len(o.spec.Metrics) > 0 {
		err := o.Walk(policy, func(p float64, t *envs.Transition) {
			o.Measure(tallies[o.spec.States[t.Case.State].Group].Extra, p, t)
		})
		if err != nil {
			return nil, err
		}
	}
	return o.Report(tallies), nil
}

// Walk shows visit each step that a policy can take, with its probability over all
// cases. The step's case has the findings only as far as they were asked.
func (o *Oracle) Walk(policy Policy, visit func(p float64, t *envs.Transition)) error {
	walk := newWalker(o)
	var follow func(class envs.Class, s envs.InfoState)
	follow = func(class envs.Class, s envs.InfoState) {
		walk.steps++
		if walk.steps > maxWalkSteps {
			return
		}
		for part, t := range walk.outcomes(class, s, policy(s)) {
			visit(part.P, t)
			if !t.Done {
				follow(part, t.To)
			}
		}
	}
	for _, root := range o.cases.Roots() {
		follow(root, o.env.Start(root.Case))
	}
	if walk.steps > maxWalkSteps {
		return ErrTreeTooLarge
	}
	return nil
}

// Reading returns the oracle with its cases divided so finely that [Oracle.Walk] shows a reward all
// that it reads. Of a table, they are the training rows.
func (o *Oracle) Reading(reads envs.Reads) (*Oracle, error) {
	graph, err := o.env.Graph(reads)
	if err != nil {
		return nil, err
	}
	divided := dividedCases{Chances: graph}
	startOf := func(root envs.Class) envs.InfoState { return o.env.Start(root.Case) }
	for _, alike := range lo.PartitionBy(graph.Roots(), startOf) {
		p := lo.SumBy(alike, func(root envs.Class) float64 { return root.P })
		for _, class := range graph.Posterior(nil, startOf(alike[0])) {
			class.P *= p
			divided.roots = append(divided.roots, class)
		}
	}
	reading := *o.training
	reading.cases = divided
	return &reading, nil
}

type dividedCases struct {
	envs.Chances
	roots []envs.Class
}

func (d dividedCases) Roots() []envs.Class { return d.roots }

// Expect returns, for each family, the mean reward that a policy earns on its
// cases. The reward may read the findings only as far as they were asked.
func (o *Oracle) Expect(policy Policy, reward Reward) ([]float64, error) {
	means := make([]float64, len(o.spec.Families))
	err := o.Walk(policy, func(p float64, t *envs.Transition) { means[t.Case.Family] += p * reward(t) })
	if err != nil {
		return nil, err
	}
	floats.Div(means, o.familyShares)
	return means, nil
}

// walker follows chance outcomes depth first, without allocating at each one.
type walker struct {
	*Oracle
	stack []envs.Class
	whole [1]envs.Class // the class being split
	step  envs.Transition
	steps int
}

func newWalker(o *Oracle) *walker { return &walker{Oracle: o} }

// outcomes yields each result of an action on a class of cases. The transition
// is valid until the walker's next step.
func (w *walker) outcomes(class envs.Class, s envs.InfoState, action int) iter.Seq2[envs.Class, *envs.Transition] {
	return func(yield func(envs.Class, *envs.Transition) bool) {
		base := len(w.stack)
		w.whole[0] = class
		w.stack = w.cases.Split(w.stack, w.whole[:], s, action)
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
	policy Policy, class envs.Class, s envs.InfoState, sofar Episode, leaf func(envs.Class, Episode),
) {
	w.steps++
	if w.steps > maxWalkSteps {
		return
	}
	for part, t := range w.outcomes(class, s, policy(s)) {
		episode := sofar
		w.Observe(&episode, t)
		if t.Done {
			leaf(part, episode)
		} else {
			w.play(policy, part, t.To, episode, leaf)
		}
	}
}
