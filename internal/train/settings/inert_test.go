package settings_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/runtest"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

// Whatever is called inert is changed, and the run must then end with the same weights.
func TestAnInertSettingChangesNothing(t *testing.T) {
	quick := func(s *settings.Settings) {
		runtest.Brief(s)
		s.Start.Teacher = "none"
	}
	twiceBy := func(lossType string) func(*settings.Settings) {
		return func(s *settings.Settings) {
			s.Train.LossType = lossType
			s.Train.NumIterations = 2
			s.Train.LearningRate = 0.1
			s.Train.Beta = rewards.Flat(0)
		}
	}
	gdpo := func(s *settings.Settings) { s.Train.MultiObjectiveAggregation = "normalize_then_sum" }

	noCloning := func(s *settings.Settings) {
		s.Start.Teacher = "oracle"
		s.Start.Steps = 0
	}
	noUpdates := func(s *settings.Settings) { s.Train.Updates = 0 }
	tried := 0
	contexts := []func(*settings.Settings){
		noCloning,
		noUpdates,
		twiceBy("cispo"),
		twiceBy("sapo"),
		gdpo,
		func(s *settings.Settings) { s.Train.FilterGroups = true },
	}
	for _, name := range estimator.Names() {
		contexts = append(contexts, runtest.EstimatedBy(name))
	}
	for _, context := range contexts {
		base := runtest.Condition(t, "titration", quick, context)
		want := runtest.Train(t, experiments.CPU(1), experiments.Run{Condition: base, Seed: 0})[0].Weights
		runtest.EachChange(t, func(key string, change func(*settings.Settings)) {
			if base.Inert()[key] != "" {
				tried++
				run := experiments.Run{Condition: runtest.Condition(t, "titration", quick, context, change)}
				got := runtest.Train(t, experiments.CPU(1), run)[0].Weights
				assert.True(t, reflect.DeepEqual(want, got), key)
			}
		})
	}
	assert.Greater(t, tried, 40)
}
