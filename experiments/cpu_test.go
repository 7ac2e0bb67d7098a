package experiments

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

func requireFailuresAreIsolated(t *testing.T, device Device) {
	t.Helper()
	dividing := condition(t, "refill", brief, func(s *settings.Settings) {
		s.Reward["per_ask"] = rewards.TermSettings{
			Term:    "expression",
			Weight:  rewards.Flat(1),
			Options: map[string]any{"formula": "utility / asks"},
		}
	})
	diverging := condition(t, "refill", brief, func(s *settings.Settings) { s.Train.LearningRate = 1e30 })
	records, errs := attempt(t, device, Run{dividing, 0}, Run{diverging, 0}, Run{condition(t, "refill", brief), 0})
	assert.ErrorContains(t, errs[0], `update 0: reward term "per_ask"`)
	assert.ErrorContains(t, errs[1], "update 1: the network diverged")
	assert.NoError(t, errs[2])
	assert.Equal(t, []bool{false, false, true}, []bool{records[0] != nil, records[1] != nil, records[2] != nil})
}

func TestCPUFailsOnlyTheRunsThatGoWrong(t *testing.T) { requireFailuresAreIsolated(t, CPU(2)) }

func TestRunsThatShareAStartGiveTheRowsThatTheyGiveAlone(t *testing.T) {
	runs := []Run{
		{condition(t, "refill", brief), 0},
		{condition(t, "refill", brief, twoPhase, credit), 0},
		{condition(t, "refill", brief, func(s *settings.Settings) { s.Eval.Cases = 5 }), 0},
		{condition(t, "refill", brief, func(s *settings.Settings) { s.Train.Updates = 0 }), 0},
		{condition(t, "refill", brief, func(s *settings.Settings) { s.Train.Updates = 0 }, credit), 0},
	}
	for i, together := range train(t, CPU(2), runs...) {
		alone := train(t, CPU(1), runs[i])[0]
		alone.Run.Seconds = together.Run.Seconds
		assert.Equal(t, alone, together, "run %d", i)
	}
}
