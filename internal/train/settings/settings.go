// Package settings owns all that decides a run, beside its environment and seed. docs/studies.md
// describes each key.
//
// A setting is a field of its section, and one entry in that section's declare method. The entry has
// its default, its check, its place in a run's id, the devices that take it, and what it needs to have
// any effect. All else here is worked out from those entries.
package settings

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/rewards"
)

// Settings are those of one condition.
type Settings struct {
	Policy Policy           `json:"policy"`
	Start  Start            `json:"start"`
	Train  Train            `json:"train"`
	Reward rewards.Settings `json:"reward"` // unused by the two-phase schedule
	Eval   Eval             `json:"eval"`
	// Metrics are terms that each sampled evaluation measures, and that pay nothing.
	Metrics rewards.Settings `json:"metrics"`
}

// setting declares one.
type setting struct {
	field any // points to it
	// usual is its default, unless that is its zero value. A language model's may be another.
	usual, forModel any
	check           check
	id              idRule
	// on names the devices that take it off its default, beside the CPU and a model that picks its moves.
	on    Device
	needs []need

	key string // dotted; it comes from the field's tag
}

// declare returns the settings of every section, in the order of a run's id.
func (s *Settings) declare() []setting {
	return slices.Concat(s.Policy.declare(), s.Start.declare(), s.Train.declare(), s.Eval.declare())
}

// list is [Settings.declare] with each setting's key.
func (s *Settings) list() []setting {
	all := s.declare()
	for i, key := range declaredKeys() {
		all[i].key = key
	}
	return all
}

// declaredKeys are those of [Settings.declare], in its order.
var declaredKeys = sync.OnceValue(func() []string {
	s := new(Settings)
	keys := map[any]string{}
	addKeys(keys, "", reflect.ValueOf(s).Elem())
	return lo.Map(s.declare(), func(one setting, _ int) string { return keys[one.field] })
})

// addKeys gives each field's address its dotted key.
func addKeys(keys map[any]string, prefix string, section reflect.Value) {
	for field, value := range section.Fields() {
		key := prefix + document.FieldKey(field)
		keys[value.Addr().Interface()] = key
		if value.Kind() == reflect.Struct {
			addKeys(keys, key+".", value)
		}
	}
}

func (s setting) value() reflect.Value { return reflect.ValueOf(s.field).Elem() }

func (s setting) path() document.Path {
	section, key, _ := strings.Cut(s.key, ".")
	return document.At(section, key)
}

func (s setting) defaultFor(isModel bool) reflect.Value {
	usual := s.usual
	if isModel && s.forModel != nil {
		usual = s.forModel
	}
	if usual == nil {
		return reflect.Zero(s.value().Type())
	}
	return reflect.ValueOf(usual).Convert(s.value().Type())
}

func (s setting) isUsual() bool { return asJSON(s.value()) == asJSON(s.defaultFor(false)) }

// Default returns the settings of a study that sets nothing.
func Default() Settings { return defaults(false) }

// DefaultForModel returns those of a study that sets nothing but policy.model. A language model takes
// smaller steps than the compact network, and each of its episodes costs far more.
func DefaultForModel() Settings { return defaults(true) }

func defaults(isModel bool) Settings {
	s := Settings{Reward: rewards.Settings{"outcome": {Weight: rewards.Flat(1)}}}
	for _, one := range s.list() {
		one.value().Set(one.defaultFor(isModel))
	}
	return s
}

// DefaultInPython returns those for environments in Python, of which the longest has so many turns. Their
// reward is their own, and no teacher knows them. Long episodes are fewer, so that an update and an
// evaluation take a bounded number of steps.
func DefaultInPython(isModel bool, turns int) Settings {
	s := defaults(isModel)
	s.Start.Teacher = "none"
	s.Reward = rewards.Settings{rewards.EnvTerm: {Weight: rewards.Flat(1)}, "outcome": {Weight: rewards.Flat(0)}}
	s.Eval.Samples = 1 // Only an oracle's metrics gain by more.
	s.Eval.Episodes = lo.Clamp(2400/turns, 6, 48)
	if isModel {
		s.Eval.Cases = 64
		return s
	}
	s.Train.LearningRate = 3e-3
	s.Train.Cases = lo.Clamp(1600/turns, 4, 32)
	s.Eval.Cases = lo.Clamp(32_000/turns, 64, 512)
	return s
}

// Exploring returns the settings that docs/your-environment.md gives for learning how much is to be had, in an
// environment of so many turns. They amount to PPO with a fading entropy bonus.
func Exploring(turns int) Settings {
	s := DefaultInPython(false, turns)
	s.Train.Estimator = "gae"
	s.Train.Lam = 0.9
	s.Train.NumIterations = 8 // The environment's steps cost the most.
	s.Train.LRSchedulerType = "linear"
	s.Train.Beta = rewards.Flat(0)
	s.Train.EntropyCoef = rewards.Ramp{From: 0.2, To: 0}
	return s
}

// Types returns the Go type of each setting but the reward, by its dotted key.
func Types() map[string]reflect.Type {
	return lo.SliceToMap(new(Settings).list(), func(s setting) (string, reflect.Type) {
		return s.key, s.value().Type()
	})
}

// Canonical spells alike the settings that mean the same, so that they give the same run ids. It also
// copies the lists, which the caller may go on to change.
func (s Settings) Canonical() Settings {
	for _, one := range s.list() {
		switch field := one.field.(type) {
		case *rewards.Ramp:
			*field = field.Canonical()
		case *[]int:
			*field = slices.Clone(*field)
		case *[]float64:
			*field = slices.Clone(*field)
		case *[]string:
			*field = slices.Clone(*field)
		}
	}
	s.Policy.settle()
	s.Start.settle()
	s.Train.settle()
	return s
}

// Check refuses canonical settings that are out of range, or do not go together in an environment.
func (s *Settings) Check(spec *envs.Spec) error {
	for _, one := range s.list() {
		if one.check == nil {
			continue
		}
		if err := one.check(one.path(), one.value()); err != nil {
			return err
		}
	}
	return cmp.Or(s.Start.checkTogether(), s.Train.checkTogether(), s.Policy.checkLabels(spec), s.checkText())
}

// check refuses the value of the setting at some path.
type check func(at document.Path, value reflect.Value) error

// Limits, far above real use, that keep a typo from taking the machine's memory.
const (
	maxEpisodes = 1 << 16 // in one update
	maxCount    = 1_000_000
)

// within takes a number, a ramp, or a list of numbers.
func within(low, high float64) check {
	return func(at document.Path, value reflect.Value) error {
		switch typed := reflect.Indirect(value).Interface().(type) {
		case int:
			return document.Within(at, typed, int(low), int(high))
		case float64:
			return document.Within(at, typed, low, high)
		case rewards.Ramp:
			return at.Wrap(typed.Check(low, high))
		}
		var err error
		for _, item := range value.Seq2() {
			err = cmp.Or(err, within(low, high)(at, item))
		}
		return err
	}
}

func oneOf(choices ...string) check {
	return func(at document.Path, value reflect.Value) error {
		return document.OneOf(at, "value", value.String(), choices)
	}
}
