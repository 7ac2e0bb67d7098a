package estimator

import (
	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/internal/audit"
)

// The values of multi_objective_aggregation, which say when the terms are added up.
const (
	SumThenNormalize = "sum_then_normalize"
	NormalizeThenSum = "normalize_then_sum"
)

// Aggregations lists those values.
var Aggregations = []string{SumThenNormalize, NormalizeThenSum}

// gdpo is GRPO under normalize_then_sum, from Liu et al. (2026), "GDPO", as TRL has it. Each
// term is standardised within its group. Their weighted sum is then standardised over the batch.
type gdpo struct{}

func (gdpo) Estimate(advantages []float64, batch *Batch) {
	clear(advantages)
	for _, term := range batch.Terms {
		for number, group := range batch.unequalGroups(term.Rewards) {
			groupAdvantages := batch.inGroup(advantages, number)
			mean, spread := stat.MeanStdDev(group, batch.scoredIn(term.Scored, number))
			for i, reward := range group {
				groupAdvantages[i] += term.Weight * (reward - mean) / (spread + deviationFloor)
			}
		}
	}
	// Each group's sum has a mean of 0 already, and so has the batch's.
	divisor := deviation(advantages, batch.Scored) + deviationFloor
	for i := range advantages {
		advantages[i] /= divisor
	}
}

func (gdpo) Traits() Traits {
	return Traits{Audit: audit.Estimator{ScalesGroups: true, ByTerm: true}}
}
