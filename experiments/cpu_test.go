package experiments

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rewardlab/rewardlab/internal/train/settings"
)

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
