package experiments

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

// The thresholds were fixed before the trainer existed, from a NumPy prototype.
func TestHeadlineFindingsOnRefill(t *testing.T) {
	MeanValue := func(change func(*settings.Settings)) float64 {
		c := condition(t, "refill", func(s *settings.Settings) {
			s.Eval.Every = s.Train.Updates
			change(s)
		})
		total := 0.0
		for _, record := range train(t, CPU(2), seeds(c, 10)...) {
			total += last(record, "sampled", "all").Value / 10
		}
		t.Logf("mean value of 10 seeds: %.4f", total)
		return total
	}
	assert.Less(t, MeanValue(func(s *settings.Settings) {
		s.Start.Teacher = "oracle"
	}), 0.70, "group scaling should destroy the oracle start")
	assert.Greater(t, MeanValue(func(s *settings.Settings) {
		s.Start.Teacher = "oracle"
		s.Train.ScaleRewards = "none"
	}), 0.84)
	assert.Greater(t, MeanValue(credit), 0.75)
}

func credit(s *settings.Settings) {
	s.Reward["information_gain"] = rewards.TermSettings{Weight: rewards.Flat(0.2)}
}
