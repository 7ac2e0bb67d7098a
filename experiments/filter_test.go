package experiments

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

func filtered(s *settings.Settings) { s.Train.FilterGroups = true }

func TestFilteringFillsTheBatchWithGroupsThatDiffer(t *testing.T) {
	onlyHighRiskDiffers := rewardBy(`group == "high" ? asks : 1`)
	require.Positive(t, advance(t, started(t, onlyHighRiskDiffers), 0).FracRewardZeroStd)

	noisy := func(s *settings.Settings) {
		s.Reward = rewards.Settings{"rubric": {Weight: rewards.Flat(1), Options: map[string]any{
			"false_negative": 0.1,
			"criteria":       []map[string]any{{"points": 1, "formula": "true"}},
		}}}
	}
	for name, changes := range map[string][]func(*settings.Settings){
		"plain":       {onlyHighRiskDiffers},
		"screened":    {onlyHighRiskDiffers, band(-9, 9)},
		"noisy judge": {noisy},
		"two-phase":   {twoPhase},
	} {
		trainer := started(t, append(changes, filtered)...)
		for update := range 2 {
			row := advance(t, trainer, update)
			assert.Equal(t, int64(32), row.Groups, name)
			assert.Zero(t, row.FracRewardZeroStd, name)
		}
	}
}

func TestFilteringGivesUpAtItsCap(t *testing.T) {
	trainer := started(t, filtered, rewardBy("1"))
	before := weightsOf(trainer.policy)
	assert.Zero(t, advance(t, trainer, 0).Groups)
	assert.Equal(t, before, weightsOf(trainer.policy))

	rare := started(t, filtered, rewardBy(`asks == 0 && group == "high" && present("chf") && present("htn") ? 1 : 0`),
		func(s *settings.Settings) { s.Train.NumGenerations = 2 })
	row := advance(t, rare, 0)
	assert.Positive(t, row.Groups)
	assert.InDelta(t, 32*(1-row.FracRewardZeroStd), row.Groups, 1e-9)
	assert.Less(t, row.Groups, int64(32))
}
