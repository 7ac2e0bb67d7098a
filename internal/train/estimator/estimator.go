// Package estimator turns the rewards of a batch into advantages. Each estimator
// has a file of its own, and a line in the table here.
package estimator

import (
	"maps"
	"slices"

	"github.com/rewardlab/rewardlab/internal/audit"
)

// Default names the estimator of a study that sets none.
const Default = "grpo"

var table = map[string]func(Options) Estimator{
	"grpo":                         newGRPO,
	"rloo":                         newRLOO,
	"reinforce_plus_plus":          newReinforce,
	"reinforce_plus_plus_baseline": newReinforceBaseline,
	"gae":                          newGAE,
	"gigpo":                        newGiGPO,
}

// Estimator says how much better than expected each episode, or each turn, was.
//
// It is a pure function of the batch, and draws no random numbers. It may keep memory to
// work in, so it serves one goroutine, and allocates only when that must grow.
type Estimator interface {
	// Estimate sets an advantage for each episode or, under [Traits.ByTurn], for each turn.
	Estimate(advantages []float64, batch *Batch)
	Traits() Traits
}

// WithCritic is an estimator that reads [Batch.Values].
type WithCritic interface {
	Estimator
	// Targets sets, for each turn, the value that the critic is to learn.
	Targets(targets []float64, batch *Batch)
}

// Traits are what the rest of the program must know of an estimator.
type Traits struct {
	// ByTurn means that it reads the batch's turns, and gives each an advantage.
	ByTurn bool
	// ReadsStates means that it reads [Batch.States] too.
	ReadsStates bool
	// Keys are those of `train` that it reads, among the [Options].
	Keys []string
	// Audit lets the exact audit foretell its pull.
	Audit audit.Estimator
}

// Options are the settings that estimators read. Each takes those that apply to it.
type Options struct {
	Scaling     string // scale_rewards: one of [Scalings]
	Aggregation string // multi_objective_aggregation: one of [Aggregations]
	Gamma       float64
	Lam         float64
	StepWeight  float64 // step_advantage_w
	GroupSize   int
}

// Names lists the estimators, sorted.
func Names() []string { return slices.Sorted(maps.Keys(table)) }

// New returns the estimator that has one of the [Names].
func New(name string, options Options) Estimator { return table[name](options) }
