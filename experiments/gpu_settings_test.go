package experiments

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/loss"
	"github.com/rewardlab/rewardlab/rewards"
)

// choices holds every value of the settings that are words.
var choices = map[string][]string{
	"policy.model":        {"some/model"},
	"policy.revision":     {"main"},
	"policy.moves":        moveKinds,
	"policy.dtype":        dtypes,
	"start.teacher":       lo.Without(teachers, "episodes"),
	"start.from":          {"elsewhere"},
	"start.arm":           {"another"},
	"train.schedule":      schedules,
	"train.case_sampling": samplings,
	"train.scale_rewards": estimator.Scalings,
	"train.loss_type":     loss.Names(),
	"train.estimator":     lo.Without(estimator.Names(), estimator.Default),

	"train.multi_objective_aggregation": estimator.Aggregations[1:],
	"train.importance_sampling_level":   ratioLevels[1:],
	"train.lr_scheduler_type":           lrSchedulers[1:],
}

// needsWhatIsRefused holds the settings that act only beside one that CUDA refuses, with a way
// to turn that one on.
var needsWhatIsRefused = map[string]func(*Settings){
	"policy.revision":           withModel,
	"policy.moves":              withModel,
	"policy.lora":               withModel,
	"policy.labels":             withModel,
	"policy.dtype":              withModel,
	"policy.trust_remote_code":  withModel,
	"policy.micro_batch_tokens": withModel,
	"policy.trl":                withModel,
	"policy.launch":             withModel,
	"start.batch":               withModel,

	"train.lam":              estimatedBy("gae"),
	"train.step_advantage_w": estimatedBy("gigpo"),
}

// leftToTheCPU are the settings that the CPU acts on, whichever device trains.
var leftToTheCPU = []string{"eval.episodes", "start.from", "start.arm"}

// otherValues returns valid values of a setting, beside the one that it has.
func otherValues(t *testing.T, key string, value any) []any {
	t.Helper()
	switch value := value.(type) {
	case bool:
		return []any{!value}
	case int:
		return []any{value + 1}
	case float64:
		return []any{cmp.Or(0.95*value, 0.5)}
	case *float64:
		return []any{new(lo.Ternary(key == "train.epsilon_high", 1.5, 0.75))}
	case *[]float64:
		return []any{&[]float64{0.3, 0.5}}
	case *int:
		return []any{new(3)}
	case map[string]any:
		return []any{map[string]any{"top_p": 0.5}}
	case *LoRA:
		return []any{&LoRA{R: 2, Alpha: 2}}
	case []string:
		return []any{strings.Split("abcdefghijklmnopqrstuvwxyz", "")}
	case []int:
		return []any{[]int{8}}
	case []float64:
		return []any{[]float64{0, 1}}
	case string:
		require.Contains(t, choices, key)
		var others []any
		for _, choice := range choices[key] {
			if choice != value {
				others = append(others, choice)
			}
		}
		return others
	}
	require.FailNow(t, "teach this test to change the setting", key)
	return nil
}

// translation is all that a GPU is told about a condition.
type translation struct {
	model cuda.Model
	run   cuda.Run
}

// This test needs no GPU. It fails for a new setting until the kernels get it, or
// kernelSettings refuses it by name.
func TestEachSettingReachesTheKernelsOrIsRefused(t *testing.T) {
	gpu := &GPU{tables: map[tableKey]*cuda.Table{}}
	translate := func(changes ...func(*Settings)) (translation, error) {
		model, run, err := gpu.translate(condition(t, "titration", changes...))
		return translation{model: model, run: run}, err
	}
	defaults, err := translate()
	require.NoError(t, err)

	check := func(key string, change func(*Settings)) {
		if turnOn, needed := needsWhatIsRefused[key]; needed {
			_, err := translate(change, turnOn)
			assert.Error(t, err, key)
			return
		}
		changed, err := translate(change)
		if err != nil {
			assert.ErrorContains(t, err, key[strings.Index(key, ".")+1:], "a refusal names its setting")
			return
		}
		same := reflect.DeepEqual(defaults.run, changed.run) && reflect.DeepEqual(defaults.model, changed.model)
		assert.Equal(t, slices.Contains(leftToTheCPU, key), same, "CUDA ignores %s", key)
	}
	eachChange(t, check)
}

// eachChange visits each setting with each way to take it off its default.
func eachChange(t *testing.T, visit func(key string, change func(*Settings))) {
	t.Helper()
	defaults := reflect.ValueOf(DefaultSettings())
	for section := range defaults.Type().Fields() {
		if section.Type == reflect.TypeFor[rewards.Settings]() {
			visit("reward", credit)
			continue
		}
		for field := range section.Type.Fields() {
			key := document.FieldKey(section) + "." + document.FieldKey(field)
			if document.FieldKey(field) == "" { // The ramps come last.
				continue
			}
			index := []int{section.Index[0], field.Index[0]}
			for _, value := range otherValues(t, key, defaults.FieldByIndex(index).Interface()) {
				visit(key, func(s *Settings) {
					reflect.ValueOf(s).Elem().FieldByIndex(index).Set(reflect.ValueOf(value))
				})
			}
		}
	}
	for _, setting := range new(DefaultSettings().Train).rampable() {
		ramp := &rewards.Ramp{From: 0.5, To: *setting.fixed} // Only its first value is off the default.
		visit("train."+setting.key, func(s *Settings) { s.Train.SetRamp(setting.key, ramp) })
	}
}
