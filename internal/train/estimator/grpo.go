package estimator

import (
	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/internal/audit"
)

// The values of scale_rewards, which say whose deviation divides the advantages.
const (
	ScaleByGroup = "group"
	ScaleByBatch = "batch"
	ScaleByNone  = "none" // as in Dr. GRPO (Liu et al., 2025)
)

// Scalings lists those values.
var Scalings = []string{ScaleByGroup, ScaleByBatch, ScaleByNone}

// deviationFloor is added to a deviation before dividing by it, as in TRL.
const deviationFloor = 1e-4

// grpo is the estimator of Shao et al. (2024), "DeepSeekMath". An episode's advantage
// is its reward less its group's mean, divided by a sample deviation.
type grpo struct{ scaling string }

func newGRPO(options Options) Estimator {
	if options.Aggregation == NormalizeThenSum {
		return gdpo{}
	}
	return grpo{scaling: options.Scaling}
}

func (g grpo) Estimate(advantages []float64, batch *Batch) {
	divisor := 1.0
	if g.scaling == ScaleByBatch {
		divisor = deviation(batch.Rewards, batch.Scored) + deviationFloor
	}
	clear(advantages)
	for number, group := range batch.unequalGroups(batch.Rewards) {
		groupAdvantages := batch.inGroup(advantages, number)
		mean, spread := stat.MeanStdDev(group, batch.scoredIn(batch.Scored, number))
		if g.scaling == ScaleByGroup {
			divisor = spread + deviationFloor
		}
		for i, reward := range group {
			groupAdvantages[i] = (reward - mean) / divisor
		}
	}
}

func (g grpo) Traits() Traits {
	return Traits{
		Keys:  []string{"scale_rewards"},
		Audit: audit.Estimator{ScalesGroups: g.scaling == ScaleByGroup},
	}
}
