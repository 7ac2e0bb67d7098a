package experiments

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

func fadingCredit(s *settings.Settings) {
	s.Reward["information_gain"] = rewards.TermSettings{Weight: rewards.Ramp{From: 0.3, To: 0, Over: 0.5}}
}

func TestRampsMoveAndAreThenHeld(t *testing.T) {
	trainer := started(t, fadingCredit, func(s *settings.Settings) {
		s.Train.Updates = 8
		s.Train.Temperature = rewards.Ramp{From: 2, To: 1, Over: 0.25}
		s.Train.Beta = rewards.Ramp{From: 0, To: 0.8}
		s.Train.EntropyCoef = rewards.Ramp{From: 0.4, To: 0, Over: 0.5}
	})
	var weights, temperatures, betas, entropyCoefs []float64
	for update := range 6 {
		row := advance(t, trainer, update)
		gain := scoresOf(trainer).TermMeans[0]
		require.Positive(t, gain, "a term is logged at any weight")
		weights = append(weights, (row.Reward-row.Value)/gain)
		temperatures = append(temperatures, row.Temperature)
		betas = append(betas, trainer.learner.batch.Beta)
		entropyCoefs = append(entropyCoefs, trainer.learner.batch.EntropyCoef)
	}
	assert.InDeltaSlice(t, []float64{0.3, 0.225, 0.15, 0.075, 0, 0}, weights, 1e-9)
	assert.Equal(t, []float64{2, 1.5, 1, 1, 1, 1}, temperatures)
	assert.InDeltaSlice(t, []float64{0, 0.1, 0.2, 0.3, 0.4, 0.5}, betas, 1e-12)
	assert.InDeltaSlice(t, []float64{0.4, 0.3, 0.2, 0.1, 0, 0}, entropyCoefs, 1e-12)
}

func TestARunWithRampsCanBeRestored(t *testing.T) {
	c := condition(t, "titration", brief, fadingCredit, func(s *settings.Settings) {
		s.Train.Beta = rewards.Ramp{From: 0.1, To: 0}
	})
	assert.Contains(t, c.encoded, `"beta":{"from":0.1,"to":0,"over":1}`)
	assert.Contains(t, c.encoded, `"information_gain":{"weight":{"from":0.3,"to":0,"over":0.5}}`)
	record := train(t, CPU(1), Run{c, 0})[0]
	_, err := Restore(c.task, record.Run, record.Weights)
	require.NoError(t, err)
}

func TestAFlatRampIsItsValue(t *testing.T) {
	flat := condition(t, "titration", func(s *settings.Settings) {
		s.Train.Beta = rewards.Ramp{From: 0.02, To: 0.02}
		s.Reward["information_gain"] = rewards.TermSettings{Weight: rewards.Ramp{}}
	})
	assert.Equal(t, condition(t, "titration").encoded, flat.encoded)
}
