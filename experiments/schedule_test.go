package experiments

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/rewards"
)

func fadingCredit(s *Settings) {
	s.Reward["information_gain"] = rewards.TermSettings{Ramp: &rewards.Ramp{From: 0.3, To: 0, Over: 0.5}}
}

func TestLearningRatesWarmUpAndFall(t *testing.T) {
	for scheduler, want := range map[string][]float64{
		"constant": {0, 0.5, 1, 1, 1},
		"linear":   {0, 0.5, 1, 0.875, 0.75},
		"cosine":   {0, 0.5, 1, 0.961940, 0.853553},
	} {
		for _, warmup := range []float64{2, 0.2, 0.11} { // A share is rounded up.
			rates := newLearningRates(&Train{
				LearningRate:    1,
				Updates:         5,
				NumIterations:   2,
				LRSchedulerType: scheduler,
				WarmupSteps:     warmup,
			})
			for step := range want {
				assert.InDelta(t, want[step], rates.at(step/2, step%2), 1e-6, "%s, step %d", scheduler, step)
			}
		}
	}
}

func TestRampsMoveAndAreThenHeld(t *testing.T) {
	trainer := started(t, fadingCredit, func(s *Settings) {
		s.Train.Updates = 8
		s.Train.TemperatureRamp = &rewards.Ramp{From: 2, To: 1, Over: 0.25}
		s.Train.BetaRamp = &rewards.Ramp{From: 0, To: 0.8}
		s.Train.EntropyCoefRamp = &rewards.Ramp{From: 0.4, To: 0, Over: 0.5}
	})
	var weights, temperatures, betas, entropyCoefs []float64
	for update := range 6 {
		row := advance(t, trainer, update)
		gain := trainer.scorer.scores.termMeans[0]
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
	c := condition(t, "titration", brief, fadingCredit, func(s *Settings) {
		s.Train.BetaRamp = &rewards.Ramp{From: 0.1, To: 0}
	})
	assert.Contains(t, c.encoded, `"beta":{"from":0.1,"to":0,"over":1}`)
	assert.Contains(t, c.encoded, `"information_gain":{"weight":{"from":0.3,"to":0,"over":0.5}}`)
	record := train(t, CPU(1), Run{c, 0})[0]
	_, err := Restore(c.oracle, record.Run, record.Weights)
	require.NoError(t, err)

	var read struct{ Train Train }
	require.NoError(t, json.Unmarshal([]byte(c.encoded), &read))
	assert.Equal(t, c.settings.Train, read.Train)
}

func TestAFlatRampIsItsValue(t *testing.T) {
	flat := condition(t, "titration", func(s *Settings) {
		s.Train.BetaRamp = &rewards.Ramp{From: 0.02, To: 0.02}
		s.Reward["information_gain"] = rewards.TermSettings{Ramp: &rewards.Ramp{}}
	})
	assert.Equal(t, condition(t, "titration").encoded, flat.encoded)
}

func TestALaterKeyIsLeftOutOfTheIDAtItsDefault(t *testing.T) {
	var omitted []string
	for section, kind := range map[string]reflect.Type{
		"policy": reflect.TypeFor[Policy](),
		"start":  reflect.TypeFor[Start](),
		"train":  reflect.TypeFor[Train](),
	} {
		for field := range kind.Fields() {
			if strings.HasSuffix(field.Tag.Get("json"), ",omitempty") && field.Name != "EpsilonHigh" {
				omitted = append(omitted, section+"."+document.FieldKey(field))
			}
		}
	}
	// The keys within these two are settings of their own, and TRL's have no default of ours.
	omitted = append(lo.Without(omitted, "policy.lora", "policy.trl"), keysOf[LoRA]("policy.lora")...)
	require.ElementsMatch(t, omitted, slices.Collect(maps.Keys(storing.OmittedSettings)))

	spelt := condition(t, "titration", func(s *Settings) {
		for key, value := range storing.OmittedSettings {
			for _, name := range slices.Backward(strings.Split(key, ".")) {
				value = map[string]any{name: value}
			}
			require.NoError(t, document.Convert(value, s))
		}
	})
	assert.Equal(t, condition(t, "titration").encoded, spelt.encoded)
}
