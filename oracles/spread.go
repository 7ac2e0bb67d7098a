package oracles

import (
	"math"

	"github.com/rewardlab/rewardlab/envs"
)

// StandardErrors returns how far the value of a policy on the held-out rows, in each risk group, may lie
// from that on all the cases that they are a sample of. They are 0 where the cases are no such rows,
// and in a group of one row.
func (o *Oracle) StandardErrors(policy Policy) (standardErrors [envs.All + 1]float64) {
	if o.rows == nil {
		return standardErrors
	}
	var sums, squares [envs.All + 1]float64
	walk := newWalker(o)
	for _, root := range o.cases.Roots() {
		walk.play(policy, root, o.env.Start(root.Case), Episode{}, func(class envs.Class, episode Episode) {
			for _, group := range []envs.Group{o.spec.States[class.State].Group, envs.All} {
				weight := class.P / o.shares[group]
				sums[group] += weight * episode.Value
				squares[group] += weight * episode.Value * episode.Value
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
