package estimator

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/internal/audit"
)

// gae is from Schulman et al. (2016), "High-Dimensional Continuous Control Using Generalized
// Advantage Estimation". A turn's advantage sums the critic's later surprises, each fading
// by gamma·lam a turn. The advantages are then whitened over all the turns of the batch.
type gae struct{ gamma, lam float64 }

func newGAE(options Options) Estimator { return gae{gamma: options.Gamma, lam: options.Lam} }

func (g gae) Estimate(advantages []float64, batch *Batch) {
	g.sumSurprises(advantages, batch)
	whiten(advantages)
}

// Targets are the advantages before whitening, plus the values.
func (g gae) Targets(targets []float64, batch *Batch) {
	g.sumSurprises(targets, batch)
	floats.Add(targets, batch.Values)
}

func (g gae) sumSurprises(sums []float64, batch *Batch) {
	for episode := range batch.Rewards {
		nextValue := 0.0
		nextSum := 0.0
		for turn := batch.Starts[episode+1] - 1; turn >= batch.Starts[episode]; turn-- {
			surprise := batch.TurnRewards[turn] + g.gamma*nextValue - batch.Values[turn]
			sums[turn] = surprise + g.gamma*g.lam*nextSum
			nextValue = batch.Values[turn]
			nextSum = sums[turn]
		}
	}
}

func (g gae) Traits() Traits {
	return Traits{
		ByTurn:      true,
		ReadsStates: true,
		Keys:        []string{"gamma", "lam"},
		Audit:       audit.Estimator{Discount: 1 - g.gamma, TrustsCritic: g.lam < 1},
	}
}
