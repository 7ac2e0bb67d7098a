package rewards

import (
	"math"
	"math/rand/v2"

	"github.com/rewardlab/rewardlab/envs"
)

// Marks are sets of a rubric's criteria, by their index.
type Marks struct {
	Apply, Met envs.Set
	// Failed is true if a formula could not be evaluated. The score is then NaN.
	Failed bool
}

// marker remembers its marks. A solver asks about millions of episodes, of which
// few differ in anything that a formula can see.
type marker struct {
	*machine
	known map[markKey]Marks
}

type markKey struct {
	family, state, action, asks int32
	asked, present              envs.Set
	detail                      uint64
	utility, cost               uint64 // as bits, which hash faster
}

const maxRememberedMarks = 1 << 18

// Mark judges the last step of an episode.
func (r *Rubric) Mark(t *envs.Transition) Marks {
	m := r.markers.Get().(*marker)
	defer r.markers.Put(m)
	m.load(t)
	key := markKey{
		family:  int32(t.Case.Family),
		state:   int32(t.Case.State),
		action:  int32(t.Action),
		asks:    int32(m.scope.Asks),
		asked:   m.asked & r.named.Seen,
		present: t.Case.Findings & r.named.Hidden,
		utility: math.Float64bits(t.Utility),
		cost:    math.Float64bits(m.scope.Cost),
	}
	if r.named.Hidden&m.spec.Named() != 0 {
		key.detail = t.Case.Detail
	}
	marks, known := m.known[key]
	if known {
		return marks
	}
	marks.Apply = r.applies[t.Case.Family][t.Case.State]
	for i := range marks.Apply.All() {
		result := m.run(r.programs[i])
		marks.Failed = marks.Failed || math.IsNaN(result)
		if result != 0 {
			marks.Met |= 1 << i
		}
	}
	if len(m.known) == maxRememberedMarks {
		clear(m.known)
	}
	m.known[key] = marks
	return marks
}

// Score is the points met over the positive points, of the criteria that apply. It
// can be negative, and is 0 if none of them is positive.
func (r *Rubric) Score(marks Marks) float64 {
	switch {
	case marks.Failed:
		return math.NaN()
	case marks.Apply&r.positive == 0:
		return 0
	}
	return r.sum(marks.Apply&marks.Met) / r.sum(marks.Apply&r.positive)
}

// expected is the mean score over a judge's errors, in which the score is linear.
func (r *Rubric) expected(truth Marks) float64 {
	if !r.Noisy() {
		return r.Score(truth)
	}
	unmet := truth
	unmet.Met = ^truth.Met
	return (1-r.options.FalseNegative)*r.Score(truth) + r.options.FalsePositive*r.Score(unmet)
}

// Noisy reports whether the rubric stands for a judge that errs. The term's Reward is
// then the mean over those errors, and a trainer draws them with [Rubric.Misjudge].
func (r *Rubric) Noisy() bool { return r.options.FalsePositive > 0 || r.options.FalseNegative > 0 }

// ErrorRates returns the chances that its judge takes a criterion for met that is not, and the reverse.
func (r *Rubric) ErrorRates() (falsePositive, falseNegative float64) {
	return r.options.FalsePositive, r.options.FalseNegative
}

// Misjudge gets each criterion wrong with its chance, independently.
func (r *Rubric) Misjudge(truth Marks, random rand.Source) Marks {
	marks := truth
	for i := range truth.Apply.All() {
		chance := r.options.FalsePositive
		if truth.Met.Has(i) {
			chance = r.options.FalseNegative
		}
		if float64(random.Uint64()>>11)/(1<<53) < chance {
			marks.Met ^= 1 << i
		}
	}
	return marks
}

func (r *Rubric) sum(criteria envs.Set) (points float64) {
	for i := range criteria.All() {
		points += r.options.Criteria[i].Points
	}
	return points
}

// Passed returns the positive criteria that are met, and the negative ones that are not.
func (r *Rubric) Passed(marks Marks) envs.Set { return marks.Apply &^ (marks.Met ^ r.positive) }
