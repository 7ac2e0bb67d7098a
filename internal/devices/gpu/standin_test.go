//go:build cuda && standin

package gpu

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/runtest"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// A missing barrier makes a result depend on which warp runs first.
func TestStandInThreadOrderAndMemoryDoNotMatter(t *testing.T) {
	biased := func(s *settings.Settings) {
		s.Start.Teacher = "oracle"
		s.Start.Demonstrations = 300
		s.Start.Steps = 2
		s.Start.KeepHigh = 0.5
	}
	runs := []experiments.Run{
		{Condition: runtest.Condition(t, "refill", runtest.Brief, biased, runtest.Credit, func(s *settings.Settings) {
			s.Train.NumIterations = 2
			s.Train.ScaleRewards = "batch"
			s.Eval.Cases = 200
		}), Seed: 0},
		{Condition: runtest.Condition(t, "refill", runtest.Brief, biased, runtest.TwoPhase), Seed: 1},
		{Condition: runtest.Condition(t, "refill", runtest.Brief, func(s *settings.Settings) { s.Policy.Hidden = nil }), Seed: 2},
		{Condition: runtest.Condition(t, "refill", runtest.Brief, runtest.FadingCredit, func(s *settings.Settings) {
			s.Train.MultiObjectiveAggregation = "normalize_then_sum"
			s.Train.EntropyCoef = rewards.Flat(0.1)
		}), Seed: 3},
		{Condition: runtest.Condition(t, "refill", runtest.Brief, runtest.Credit, runtest.EstimatedBy("reinforce_plus_plus_baseline"), func(s *settings.Settings) {
			s.Train.NumIterations = 2
			s.Train.ImportanceSamplingLevel = "sequence"
		}), Seed: 4},
	}
	var first []*results.Record
	for _, setting := range [][2]string{
		{"forward", ""}, {"reverse", ""}, {"shuffled", ""}, {"shuffled", "102400"}, {"reverse", "16384"},
	} {
		t.Setenv("STANDIN_ORDER", setting[0])
		t.Setenv("STANDIN_SHARED", setting[1])
		records := withoutTime(runtest.Train(t, openGPU(t), runs...))
		if first == nil {
			first = records
		}
		assert.Equal(t, first, records, setting)
	}
}
