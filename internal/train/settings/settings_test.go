package settings

import (
	"reflect"
	"regexp"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
)

func TestLearningRatesWarmUpAndFall(t *testing.T) {
	for scheduler, want := range map[string][]float64{
		"constant": {0, 0.5, 1, 1, 1},
		"linear":   {0, 0.5, 1, 0.875, 0.75},
		"cosine":   {0, 0.5, 1, 0.961940, 0.853553},
	} {
		for _, warmup := range []float64{2, 0.2, 0.11} { // A share is rounded up.
			rates := &Train{
				LearningRate:    1,
				Updates:         5,
				NumIterations:   2,
				LRSchedulerType: scheduler,
				WarmupSteps:     warmup,
			}
			for step := range want {
				assert.InDelta(t, want[step], rates.RateAt(step/2, step%2), 1e-6, "%s, step %d", scheduler, step)
			}
		}
	}
}

func TestEachFieldIsDeclaredOnce(t *testing.T) {
	var s Settings
	keys := map[any]string{}
	addKeys(keys, "", reflect.ValueOf(&s).Elem())
	fields := lo.Filter(lo.Values(keys), func(key string, _ int) bool {
		isPart := regexp.MustCompile(`^\w+$|\.$|\.lora$|\.\w+\.(from|to|over)$`).MatchString(key)
		return !isPart
	})
	assert.ElementsMatch(t, fields, lo.Map(s.list(), func(one setting, _ int) string { return one.key }))
}

func TestASettingThatADeviceDoesNotNameIsRefusedThere(t *testing.T) {
	s := Default()
	s.Train.Estimator = "rloo"
	_, spelt := s.Unsupported(TRL)
	assert.Equal(t, "train.estimator: rloo", spelt)
	key, _ := s.Unsupported(CUDA)
	assert.Empty(t, key)
}
