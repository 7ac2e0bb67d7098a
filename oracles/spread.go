package oracles

import (
	"math"

	"github.com/rewardlab/rewardlab/envs"
)

// StandardErrors returns how far the value of a policy on the held-out rows, in each risk group, may lie
// from that on all the cases that they are a sample of. They are 0 where the cases are no such rows,
// and in a group of one row.
func (o *Oracle) StandardErrors(policy Policy) [envs.All + 1]float64 {
	return o.standardErrors(func(walk *walker, root envs.Class, add func(envs.Class, float64)) {
		walk.play(policy, root, o.env.Start(root.Case), Episode{}, func(class envs.Class, episode Episode) {
			add(class, episode.Value)
		})
	})
}

// RegretErrors is [Oracle.StandardErrors] for the policy's regret, which is paired row by row.
func (o *Oracle) RegretErrors(policy Policy) [envs.All + 1]float64 {
	return o.standardErrors(func(walk *walker, root envs.Class, add func(envs.Class, float64)) {
		start := o.env.Start(root.Case)
		walk.play(policy, root, start, Episode{}, func(class envs.Class, own Episode) {
			walk.play(o.Action, class, start, Episode{}, func(class envs.Class, ideal Episode) {
				add(class, ideal.Value-own.Value)
			})
		})
	})
}

// standardErrors are those of a figure, which measure adds for each class of the rows under a root.
func (o *Oracle) standardErrors(
	measure func(walk *walker, root envs.Class, add func(envs.Class, float64)),
) (standardErrors [envs.All + 1]float64) {
	if o.rows == nil {
		return standardErrors
	}
	var sums, squares [envs.All + 1]float64
	walk := newWalker(o)
	for _, root := range o.cases.Roots() {
		measure(walk, root, func(class envs.Class, figure float64) {
			for _, group := range []envs.Group{o.spec.States[class.State].Group, envs.All} {
				weight := class.P / o.shares[group]
				sums[group] += weight * figure
				squares[group] += weight * figure * figure
			}
		})
	}
	for _, group := range append(o.Groups(), envs.All) {
		variance := squares[group] - sums[group]*sums[group]
		isRounding := variance <= tie*squares[group]
		if !isRounding {
			standardErrors[group] = math.Sqrt(variance / (o.rows.EffectiveCount(group) - 1))
		}
	}
	return standardErrors
}
