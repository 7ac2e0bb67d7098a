package runtest

import (
	"cmp"
	"reflect"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/loss"
	"github.com/rewardlab/rewardlab/internal/train/schedule"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

// choices holds every value of the settings that are words.
var choices = map[string][]string{
	"policy.model":        {"some/model"},
	"policy.revision":     {"main"},
	"policy.moves":        {"text"},
	"policy.dtype":        {"float32"},
	"start.teacher":       {"none", "oracle"},
	"start.from":          {"elsewhere"},
	"start.arm":           {"another"},
	"train.schedule":      schedule.Names,
	"train.case_sampling": {"balanced"},
	"train.scale_rewards": estimator.Scalings,
	"train.loss_type":     loss.Names(),
	"train.estimator":     lo.Without(estimator.Names(), estimator.Default),

	"train.multi_objective_aggregation": estimator.Aggregations[1:],
	"train.importance_sampling_level":   {"sequence"},
	"train.lr_scheduler_type":           {"linear", "cosine"},
}

// NeedsWhatIsRefused holds the settings that act only beside one that CUDA refuses, with a way
// to turn that one on.
var NeedsWhatIsRefused = map[string]func(*settings.Settings){
	"policy.revision":           WithModel,
	"policy.moves":              WithModel,
	"policy.lora":               WithModel,
	"policy.labels":             WithModel,
	"policy.dtype":              WithModel,
	"policy.trust_remote_code":  WithModel,
	"policy.micro_batch_tokens": WithModel,
	"policy.trl":                WithModel,
	"policy.launch":             WithModel,
	"start.batch":               WithModel,

	"train.lam":              EstimatedBy("gae"),
	"train.step_advantage_w": EstimatedBy("gigpo"),
}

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
		return []any{new(1.5)}
	case rewards.Ramp: // Only the first value of the second is off the default.
		return []any{rewards.Flat(cmp.Or(0.95*value.To, 0.5)), rewards.Ramp{From: 0.5, To: value.To}}
	case map[string]any:
		return []any{map[string]any{"top_p": 0.5}}
	case settings.LoRA:
		return []any{settings.LoRA{R: 2, Alpha: 2}}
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

// EachChange visits each setting with each way to take it off its default.
func EachChange(t *testing.T, visit func(key string, change func(*settings.Settings))) {
	t.Helper()
	defaults := reflect.ValueOf(settings.Default())
	for section := range defaults.Type().Fields() {
		if section.Type == reflect.TypeFor[rewards.Settings]() {
			visit("reward", Credit)
			continue
		}
		for field := range section.Type.Fields() {
			key := document.FieldKey(section) + "." + document.FieldKey(field)
			if document.FieldKey(field) == "" {
				continue
			}
			index := []int{section.Index[0], field.Index[0]}
			for _, value := range otherValues(t, key, defaults.FieldByIndex(index).Interface()) {
				visit(key, func(s *settings.Settings) {
					reflect.ValueOf(s).Elem().FieldByIndex(index).Set(reflect.ValueOf(value))
				})
			}
		}
	}
}
