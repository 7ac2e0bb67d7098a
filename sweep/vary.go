package sweep

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/live"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// This file lets a search take one of a study's conditions, and change it key by key.

// Changes are values of settings by dotted key, as a sweep has them.
type Changes map[string]any

// Only returns the one condition that has a label or an arm. For an empty name, that is the
// study's only condition.
func (s *Study) Only(name string) (*experiments.Condition, error) {
	fitting := lo.Filter(s.Conditions, func(c *experiments.Condition, _ int) bool { return name == c.Label() })
	if len(fitting) == 0 {
		fitting = lo.Filter(s.Conditions, func(c *experiments.Condition, _ int) bool {
			return name == "" || name == c.Arm()
		})
	}
	if len(fitting) != 1 {
		return nil, fmt.Errorf("must name one condition of %s, by its arm or its label: %.600s",
			s.Name, strings.Join(s.labels(), ", "))
	}
	return fitting[0], nil
}

// Vary returns one of the study's conditions with some changes, under the same names.
func (s *Study) Vary(c *experiments.Condition, changes Changes) (*experiments.Condition, error) {
	given := s.design.layerOf(c)
	changed, err := lo.OmitBy(changes, isArgument).read(given)
	if err != nil {
		return nil, err
	}
	task, err := withArguments(c.Task(), lo.PickBy(changes, isArgument))
	if err != nil {
		return nil, err
	}
	settings, err := s.design.settingsOf(slices.Concat(given, changed), c.Task())
	if err != nil {
		return nil, err
	}
	return experiments.NewCondition(c.Label(), c.Arm(), task, settings)
}

// ArgumentPrefix begins the key of an argument of an environment in Python. A change to one may alter only the pay.
const ArgumentPrefix = envPrefix + "args."

func isArgument(key string, _ any) bool { return strings.HasPrefix(key, ArgumentPrefix) }

func withArguments(task *oracles.Task, changes Changes) (*oracles.Task, error) {
	env, isInPython := task.Live().(*live.Environment)
	if !isInPython || len(changes) == 0 {
		return task, nil
	}
	changed, err := env.WithArgs(lo.MapKeys(changes, func(_ any, key string) string {
		return strings.TrimPrefix(key, ArgumentPrefix)
	}))
	if err != nil {
		return nil, err
	}
	return oracles.NewLiveTask(changed), nil
}

func (changes Changes) read(earlier layer) (all layer, err error) {
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		text, err := json.Marshal(changes[key])
		if err != nil {
			return nil, err
		}
		value, err := document.ParseFlag("", key, string(text))
		if err != nil {
			return nil, err
		}
		assigned, err := readSetting(weightIfRamp(splitKey(key, earlier), value), value)
		if err != nil {
			return nil, err
		}
		all = append(all, assigned...)
	}
	return all, nil
}

// ForSet spells changes to one of the study's conditions as --set takes them. Their keys name the
// arm if it would keep its own value otherwise, or if the study has others.
func (s *Study) ForSet(c *experiments.Condition, changes Changes) Changes {
	arm := s.design.arm(c.Arm())
	given := s.design.layerOf(c)
	return lo.MapKeys(changes, func(value any, key string) string {
		if isArgument(key, value) {
			return key
		}
		path := splitKey(key, given)
		if _, isRamp := value.(rewards.Ramp); isRamp && path[0] == "reward" && len(path) == 2 {
			key += ".weight"
		}
		isSetByArm := slices.ContainsFunc(arm.layer, func(a assignment) bool {
			return slices.Equal(a.path[:2], path[:2])
		})
		if isSetByArm || len(s.design.arms) > 1 {
			return "arms." + c.Arm() + "." + key
		}
		return key
	})
}

// Setting returns the value that one of the study's conditions has at a dotted key, or nil for
// an option that it does not set.
func (s *Study) Setting(c *experiments.Condition, key string) any {
	if env, isInPython := c.Task().Live().(*live.Environment); isInPython && isArgument(key, nil) {
		return env.Arguments()[strings.TrimPrefix(key, ArgumentPrefix)]
	}
	path := splitKey(key, s.design.layerOf(c))
	if path[0] == "reward" {
		entry := c.Settings().Reward[path[1]]
		if len(path) == 3 {
			return entry.Options[path[2]]
		}
		return entry.Weight.Plain()
	}
	text := []byte(dotted(c.Settings())[key])
	var ramp rewards.Ramp
	if json.Unmarshal(text, &ramp) == nil {
		return ramp
	}
	var value any
	_ = json.Unmarshal(text, &value) // An unknown key has none.
	return value
}

// Contrast returns a study file that sets a condition, as the arm `given`, against the same with
// some changes, as the arm `tuned`. Its claim is that `tuned` has the higher value in a risk group.
func (s *Study) Contrast(name string, c *experiments.Condition, changes Changes, group envs.Group) ([]byte, error) {
	given := s.design.layerOf(c)
	changed, err := changes.read(given)
	if err != nil {
		return nil, err
	}
	if !c.HasOneReward() { // It ignores the study's reward, which a study of it alone may not have.
		given = lo.Reject(given, func(a assignment, _ int) bool { return a.isReward() })
	}
	return document.Marshal(struct {
		Name  string `json:"name"`
		Seeds int    `json:"seeds"`
		sections
		Eval    any                 `json:"eval,omitempty"`
		Metrics ownMetrics          `json:"metrics,omitempty"`
		Flags   *failure.Thresholds `json:"flags,omitempty"`
		Arms    []resolvedArm       `json:"arms"`
		Claims  []resolvedClaim     `json:"claims"`
		Env     any                 `json:"env"`
	}{
		Name:     name,
		Seeds:    defaultSeeds,
		sections: given.sections(),
		Eval:     given.plain()["eval"],
		Metrics:  s.design.metrics,
		Flags:    lo.Ternary(s.Flags == failure.DefaultThresholds(), nil, &s.Flags),
		Arms:     []resolvedArm{{Name: "given"}, {Name: "tuned", sections: changed.sections()}},
		Claims: []resolvedClaim{{
			Name:      "tuning_helps",
			Metric:    "value",
			Group:     group.String(),
			Treatment: side{Arm: "tuned"},
			Control:   side{Arm: "given"},
			Expect:    records.Higher,
		}},
		Env: nameOrDefinition(c.Task()),
	})
}

// nameOrDefinition names a built-in environment, and writes out any other.
func nameOrDefinition(task *oracles.Task) any {
	name := task.Spec().Name
	if slices.Contains(configs.Names(configs.Env), name) {
		builtin, _, err := FindEnv(name)
		if err == nil && builtin.Spec().Version == task.Spec().Version {
			return name
		}
	}
	return definitionOf(task)
}
