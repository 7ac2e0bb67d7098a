package oracles

import (
	"math"

	"github.com/rewardlab/rewardlab/envs"
)

// StandardErrors returns how far the value of a policy on the held-out rows, in each risk group, may lie
// from that on all the cases that they are a sample of. They are 0 where the cases are no such rows,
// and in a group of one row.
func (t *Task) StandardErrors(policy envs.Policy) [envs.All + 1]float64 {
	return t.standardErrors(func(walk *walker, root envs.Class, add func(envs.Class, float64)) {
		walk.play(policy, root, t.env.Start(root.Case), Outcome{}, func(class envs.Class, outcome Outcome) {
			add(class, outcome.Value)
		})
	})
}

// RegretErrors is [Task.StandardErrors] for the policy's regret against a better one, paired row by row.
func (t *Task) RegretErrors(policy, better envs.Policy) [envs.All + 1]float64 {
	return t.standardErrors(func(walk *walker, root envs.Class, add func(envs.Class, float64)) {
		start := t.env.Start(root.Case)
		walk.play(policy, root, start, Outcome{}, func(class envs.Class, own Outcome) {
			walk.play(better, class, start, Outcome{}, func(class envs.Class, ideal Outcome) {
				add(class, ideal.Value-own.Value)
			})
		})
	})
}

// standardErrors are those of a figure, which measure adds for each class of the rows under a root.
func (t *Task) standardErrors(
	measure func(walk *walker, root envs.Class, add func(envs.Class, float64)),
) (standardErrors [envs.All + 1]float64) {
	if t.rows == nil {
		return standardErrors
	}
	var sums, squares [envs.All + 1]float64
	walk := newWalker(t)
	for _, root := range t.roots {
		measure(walk, root, func(class envs.Class, figure float64) {
			for _, group := range []envs.Group{t.spec.States[class.State].Group, envs.All} {
				weight := class.P / t.shares[group]
				sums[group] += weight * figure
				squares[group] += weight * figure * figure
			}
		})
	}
	for _, group := range append(t.Groups(), envs.All) {
		variance := squares[group] - sums[group]*sums[group]
		isRounding := variance <= tie*squares[group]
		if !isRounding {
			standardErrors[group] = math.Sqrt(variance / (t.rows.EffectiveCount(group) - 1))
		}
	}
	return standardErrors
}
