//go:build cuda && standin

package gpu

import (
	"slices"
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
	var runs []experiments.Run
	add := func(changes ...func(*settings.Settings)) {
		c := runtest.Condition(t, "refill", slices.Insert(changes, 0, runtest.Brief)...)
		runs = append(runs, experiments.Run{Condition: c, Seed: int64(len(runs))})
	}
	add(biased, runtest.Credit, func(s *settings.Settings) {
		s.Train.NumIterations = 2
		s.Train.ScaleRewards = "batch"
		s.Eval.Cases = 200
	})
	add(biased, runtest.TwoPhase)
	add(func(s *settings.Settings) { s.Policy.Hidden = nil })
	add(runtest.FadingCredit, func(s *settings.Settings) {
		s.Train.MultiObjectiveAggregation = "normalize_then_sum"
		s.Train.EntropyCoef = rewards.Flat(0.1)
	})
	add(runtest.Credit, runtest.EstimatedBy("reinforce_plus_plus_baseline"), func(s *settings.Settings) {
		s.Train.NumIterations = 2
		s.Train.ImportanceSamplingLevel = "sequence"
	})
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
