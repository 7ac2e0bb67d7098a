package audit

import (
	"math"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

// Training is what the audit must know of how a reward is trained on.
type Training struct {
	Estimator Estimator
	// Balanced reports whether the risk groups are drawn equally often, whatever their shares.
	Balanced bool
}

// Weighting is one use of a reward's terms.
type Weighting struct {
	// Weights take the place of the reward's own, in its order.
	Weights []float64
	// Tolerance is how far below the oracle an episode may be, and still be oracle grade.
	Tolerance float64
	Training  Training
}

// objective is how training sees a reward, whatever its weights. The zero value changes nothing.
type objective struct {
	drawn sampling
	// discount is that of the turns' returns, and optimumDiscount that of what training maximises.
	discount, optimumDiscount float64
}

func (t Training) objective(oracle *oracles.Oracle) objective {
	aim := objective{discount: t.Estimator.Discount}
	if t.Estimator.GiGPO.GroupSize == 0 { // GiGPO also pays for an episode's whole reward.
		aim.optimumDiscount = aim.discount
	}
	if t.Balanced {
		aim.drawn = balancedSampling(oracle)
	}
	return aim
}

// reweigh returns a reward whose mean over all cases is what training maximises of the given one.
func (o objective) reweigh(reward oracles.Reward) oracles.Reward {
	drawn := o.drawn.reweigh(reward)
	if o.optimumDiscount == 0 {
		return drawn
	}
	return func(t *envs.Transition) float64 {
		return math.Pow(1-o.optimumDiscount, float64(t.From.Turn)) * drawn(t)
	}
}

// sampling says, for each hidden state, how many times more often training draws its cases
// than they occur. It is nil if they are drawn as they occur.
type sampling []float64

func balancedSampling(oracle *oracles.Oracle) sampling {
	states := oracle.Env().Spec().States
	shares := map[envs.Group]float64{}
	for _, root := range oracle.Roots() {
		shares[states[root.State].Group] += root.P
	}
	factors := make(sampling, len(states))
	for i, state := range states {
		factors[i] = 1 / (float64(len(shares)) * shares[state.Group])
	}
	return factors
}

// reweigh returns a reward whose mean over all cases is that of the given one over the drawn cases.
func (s sampling) reweigh(reward oracles.Reward) oracles.Reward {
	if s == nil {
		return reward
	}
	return func(t *envs.Transition) float64 { return s[t.Case.State] * reward(t) }
}

// among turns the probabilities of some classes into their shares of the drawn cases.
func (s sampling) among(classes []envs.Class) []envs.Class {
	if s == nil {
		return classes
	}
	total := lo.SumBy(classes, func(class envs.Class) float64 { return s[class.State] * class.P })
	for i, class := range classes {
		classes[i].P = s[class.State] * class.P / total
	}
	return classes
}
