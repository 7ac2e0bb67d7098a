package audit

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Estimator describes how training turns rewards into advantages.
// The zero value describes one that leaves the differences within a group as they are.
type Estimator struct {
	// ScalesGroups reports whether each group's rewards are divided by their own
	// deviation, as GRPO does under `scale_rewards: group`.
	ScalesGroups bool
	// ByTerm reports whether that is done to each term before they are summed, as in GDPO.
	ByTerm bool
	// Discount is 1 - gamma: the share of a reward that a turn's wait takes from it.
	Discount float64
	// TrustsCritic reports whether the advantages are only as right as a critic's values.
	// The audit takes those to be exact.
	TrustsCritic bool
	// GiGPO is the zero value under any other estimator.
	GiGPO GiGPO
}

// GiGPO holds what the advantages of that estimator depend on.
type GiGPO struct {
	GroupSize  int
	StepWeight float64
}

// equalRewards is the difference under which two rewards tie, as they do in training.
const equalRewards = 1e-9

// advantage is that of the one episode of a group which leaves the oracle, up to a factor
// that is the same on all cases. docs/audit.md derives it.
func (e Estimator) advantage(d *departure, weights []float64) float64 {
	switch {
	case e.GiGPO.GroupSize > 0:
		return e.gigpoAdvantage(d, weights)
	case e.ByTerm:
		total := 0.0
		for k, difference := range d.differences {
			total += weights[k] * sign(difference)
		}
		return total
	case e.ScalesGroups: // Dividing by the group's deviation leaves only the sign.
		return sign(floats.Dot(weights, d.differences))
	case e.Discount > 0:
		return floats.Dot(weights, d.discounted)
	default:
		return floats.Dot(weights, d.differences)
	}
}

// gigpoAdvantage has no common factor, since GiGPO weighs a group's episodes by their lengths.
func (e Estimator) gigpoAdvantage(d *departure, weights []float64) float64 {
	size := float64(e.GiGPO.GroupSize)
	turns := float64(d.turns) + (size-1)*float64(d.oracleTurns)
	episodePart := e.standingOut(floats.Dot(weights, d.differences), float64(d.turns), turns)
	stepPart := e.standingOut(floats.Dot(weights, d.discounted), 1, size)
	return episodePart + e.GiGPO.StepWeight*stepPart
}

// standingOut is the advantage of a few of some values, which differ from all the others
// by the same amount.
func (e Estimator) standingOut(difference, few, all float64) float64 {
	if e.ScalesGroups {
		return sign(difference) * math.Sqrt((all-few)/few*(all-1)/all)
	}
	return difference * (all - few) / all
}

// GoesByMarginOrMean reports whether one of those two figures of a [Shortcut] decides alone.
func (e Estimator) GoesByMarginOrMean() bool {
	return !e.ByTerm && e.Discount == 0 && e.GiGPO == GiGPO{}
}

func sign(difference float64) float64 {
	if math.Abs(difference) <= equalRewards {
		return 0
	}
	return math.Copysign(1, difference)
}
