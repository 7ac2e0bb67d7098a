package estimator

import "github.com/rewardlab/rewardlab/internal/audit"

// reinforce is the estimator of Hu (2025), "REINFORCE++". A turn's advantage is its
// discounted return, whitened over all the turns of the batch. It makes no use of groups.
type reinforce struct{ gamma float64 }

func newReinforce(options Options) Estimator { return reinforce{gamma: options.Gamma} }

func (r reinforce) Estimate(advantages []float64, batch *Batch) {
	batch.setReturns(advantages, r.gamma)
	whiten(advantages)
}

func (r reinforce) Traits() Traits {
	return Traits{ByTurn: true, Keys: []string{"gamma"}, Audit: audit.Estimator{Discount: 1 - r.gamma}}
}
