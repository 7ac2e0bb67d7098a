package estimator

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rewardlab/rewardlab/internal/envtest"
)

// workedBatch has two groups of three episodes, of lengths 1, 2, 3 and 2, 1, 3. Their
// outcomes are 1, 0, 1 and 0, 0, 1, and each earlier turn costs 0.1. A turn's state is its number.
func workedBatch() *Batch {
	return &Batch{
		GroupSize: 3,
		Rewards:   []float64{1, -0.1, 0.8, -0.1, 0, 0.8},
		Terms: []Term{
			{Weight: 1, Rewards: []float64{1, 0, 1, 0, 0, 1}},
			{Weight: 1, Rewards: []float64{0, -0.1, -0.2, -0.1, 0, -0.2}},
		},
		Starts:      []int32{0, 1, 3, 6, 8, 9, 12},
		TurnRewards: []float64{1, -0.1, 0, -0.1, -0.1, 1, -0.1, 0, 0, -0.1, -0.1, 1},
		States:      []int32{0, 0, 1, 0, 1, 2, 0, 1, 0, 0, 1, 2},
		Values:      []float64{0, 0, 0, 0.5, 0.6, 0.7, 0, 0, 0, 0, 0, 0},
	}
}

var plain = Options{Scaling: ScaleByGroup, Gamma: 1, Lam: 1, StepWeight: 1}

func estimate(name string, options Options, batch *Batch) []float64 {
	estimator := New(name, options)
	advantages := make([]float64, len(batch.Rewards))
	if estimator.Traits().ByTurn {
		advantages = make([]float64, len(batch.TurnRewards))
	}
	fill(advantages, 9) // Nothing of an earlier batch may stay.
	estimator.Estimate(advantages, batch)
	return advantages
}

func TestEachEstimatorHasItsWorkedValues(t *testing.T) {
	for _, test := range []struct {
		name       string
		options    Options
		firstGroup []float64
	}{
		{"grpo", plain, []float64{0.739418, -1.137566, 0.398148}},
		{"grpo", Options{Scaling: ScaleByNone}, []float64{0.433333, -0.666667, 0.233333}},
		{"grpo", Options{Scaling: ScaleByBatch}, []float64{0.836895, -1.287530, 0.450636}},
		{"grpo", Options{Aggregation: NormalizeThenSum}, []float64{1.655723, -1.212708, -0.443015}},
		{"rloo", plain, []float64{0.65, -1, 0.35}},
		{"reinforce_plus_plus", plain, []float64{0.972579, -1.240877, -1.039653, 0.570133, 0.771356, 0.972579}},
		{
			"reinforce_plus_plus_baseline",
			plain,
			[]float64{0.812250, -1.518555, -1.518555, 0.388468, 0.388468, 0.388468},
		},
		{
			"gigpo",
			Options{Scaling: ScaleByNone, Gamma: 0.95, StepWeight: 1},
			[]float64{0.930833, -1.269167, -1.058333, 0.438333, 0.691667, 0.266667},
		},
		// With no weight on the steps, this is the reward standardised over the group's six turns.
		{"gigpo", Options{Scaling: ScaleByGroup}, []float64{0.939617, -1.275194, -1.275194, 0.536924}},
	} {
		got := estimate(test.name, test.options, workedBatch())
		assert.InDeltaSlice(t, test.firstGroup, got[:len(test.firstGroup)], 1e-6, "%s %+v", test.name, test.options)
	}
}

func TestGAEHasItsWorkedValues(t *testing.T) {
	batch := workedBatch()
	options := Options{Gamma: 1, Lam: 0.95}
	targets := make([]float64, len(batch.Values))
	New("gae", options).(WithCritic).Targets(targets, batch)
	assert.InDeltaSlice(t, []float64{0.27075 + 0.5, 0.285 + 0.6, 0.3 + 0.7}, targets[3:6], 1e-12)

	for turn, value := range batch.Values {
		targets[turn] -= value
	}
	whiten(targets)
	assert.InDeltaSlice(t, targets, estimate("gae", options, batch), 1e-12)
}

// roundedBatch has one group, whose rewards differ only by rounding.
func roundedBatch() *Batch {
	tenth := 0.1 // As constants, these would be added exactly.
	fifth := 0.2
	rewards := []float64{tenth + fifth, 0.3, fifth + tenth, 0.3}
	return &Batch{
		GroupSize:   4,
		Rewards:     rewards,
		Terms:       []Term{{Weight: 1, Rewards: rewards}},
		Starts:      []int32{0, 1, 2, 3, 4},
		TurnRewards: rewards,
		States:      make([]int32, 4),
		Values:      make([]float64, 4),
	}
}

func TestEveryEstimatorKeepsTheInvariants(t *testing.T) {
	for _, name := range Names() {
		for _, aggregation := range Aggregations {
			options := plain
			options.Aggregation = aggregation
			assert.Equal(t, []float64{0, 0, 0, 0}, estimate(name, options, roundedBatch()), name)

			estimator := New(name, options)
			batch := workedBatch()
			advantages := estimate(name, options, batch)
			again := func() { estimator.Estimate(advantages, batch) }
			assert.Zero(t, envtest.Allocations(func() func() { return again }), name)
			assert.Equal(t, workedBatch(), batch, "%s must only read its batch", name)
			assert.Equal(t, estimate(name, options, batch), advantages, "%s must remember nothing", name)
		}
	}
}

func TestSpreadCountsRoundingAsEqual(t *testing.T) {
	batch := roundedBatch()
	batch.Rewards = append(batch.Rewards, 1, 0, 0, 0)
	meanDeviation, equalShare := batch.Spread()
	assert.Equal(t, 0.25, meanDeviation)
	assert.Equal(t, 0.5, equalShare)
}

// Each group gains an episode with no reward, and a last group has no reward at all.
func TestEpisodesWithoutARewardChangeNoAdvantage(t *testing.T) {
	scored := []float64{1, 1, 1, 0, 1, 1, 1, 0, 0, 0, 0, 0}
	none := []float64{math.NaN()}
	filled := func(rewards []float64) []float64 {
		all := slices.Concat(rewards[:3], none, rewards[3:], slices.Repeat(none, 5))
		FillUnscored(all, scored, 4)
		return all
	}
	batch := &Batch{GroupSize: 4, Rewards: filled(workedBatch().Rewards), Scored: scored}
	for _, term := range workedBatch().Terms {
		batch.Terms = append(batch.Terms, Term{Weight: term.Weight, Rewards: filled(term.Rewards), Scored: scored})
	}
	for name, variants := range map[string][]Options{
		"grpo": {plain, {Scaling: ScaleByNone}, {Scaling: ScaleByBatch}, {Aggregation: NormalizeThenSum}},
		"rloo": {plain},
	} {
		for _, options := range variants {
			whole := estimate(name, options, workedBatch())
			want := slices.Concat(whole[:3], []float64{0}, whole[3:], make([]float64, 5))
			got := estimate(name, options, batch)
			batch.SilenceUnscored(got)
			assert.InDeltaSlice(t, want, got, 1e-12, "%s %v", name, options)
		}
	}
}
