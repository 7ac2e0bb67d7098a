package settings

import (
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/rewards"
)

// Device is a set of the trainers that take only some of the settings.
type Device int

// The devices.
const (
	CUDA Device = 1 << iota
	TRL         // which trains a language model that writes text

	all = CUDA | TRL
	// allAlike is for a setting that GRPOConfig has too, under its name and with its meaning.
	allAlike = all | 1<<2
)

// Unsupported returns the first key that is off its default, and that a device does not take. It also
// spells the key with any choice, as in "train.estimator: gae".
func (s *Settings) Unsupported(device Device) (key, spelt string) {
	for _, one := range s.list() {
		if one.on&device != 0 || one.isUsual() {
			continue
		}
		if choice, isChoice := one.field.(*string); isChoice {
			return one.key, one.key + ": " + *choice
		}
		return one.key, one.key
	}
	return "", ""
}

// GRPOConfig returns the arguments of TRL's class that have the name and the meaning of a key of `train`.
func (s *Settings) GRPOConfig() map[string]any {
	arguments := map[string]any{}
	for _, one := range s.list() {
		if one.on == allAlike {
			arguments[strings.TrimPrefix(one.key, "train.")] = plain(one.value())
		}
	}
	if s.Train.LRSchedulerType == "constant" { // TRL's `constant` would skip the warm-up.
		arguments["lr_scheduler_type"] = "constant_with_warmup"
	}
	return arguments
}

// derivedOptions are the other arguments that the study decides, each with what decides it.
var derivedOptions = map[string]string{
	"max_steps":                   "train.updates",
	"num_train_epochs":            "train.updates",
	"generation_batch_size":       "train.cases",
	"steps_per_generation":        "train.cases",
	"gradient_accumulation_steps": "train.cases",
	"seed":                        "seeds",
	"data_seed":                   "seeds",
	"shuffle_dataset":             "seeds",
	"reward_weights":              "reward",
	"eval_strategy":               "eval.every",
	"model_init_kwargs":           "policy.model and policy.dtype",
	"trust_remote_code":           "policy.trust_remote_code",
	"use_cpu":                     "--device",
	"output_dir":                  "--out",
	"resume_from_checkpoint":      "--out",
	"ignore_data_skip":            "--out",
	"save_only_model":             "--out",
	"logging_steps":               "the table `updates`",
	"logging_strategy":            "the table `updates`",
	"logging_first_step":          "the table `updates`",
}

func (s *Settings) checkText() error {
	if !s.Policy.WritesText() {
		return nil
	}
	if key, what := s.lackedByTRL(); key != "" {
		return setting{key: key}.path().Errorf(
			"TRL's GRPOTrainer, which trains policy.moves: text, has no %s; policy.moves: choice has", what)
	}
	alike := s.GRPOConfig()
	for _, option := range slices.Sorted(maps.Keys(s.Policy.TRL)) {
		at := document.At("policy", "trl."+option)
		if lo.HasKey(alike, option) {
			return at.Errorf("the study has this as train.%s; set it there", option)
		}
		if decider, isDerived := derivedOptions[option]; isDerived {
			return at.Errorf("rewardlab sets this itself, for %s", decider)
		}
	}
	return nil
}

// lackedByTRL returns a key that asks for something which TRL cannot do, and that thing.
func (s *Settings) lackedByTRL() (key, what string) {
	if ramped, found := lo.Find(s.list(), setting.hasSchedule); found {
		return ramped.key, "schedule for " + strings.TrimPrefix(ramped.key, "train.")
	}
	hasRampedWeight := lo.SomeBy(lo.Values(s.Reward), func(t rewards.TermSettings) bool { return !t.Weight.IsFlat() })
	if s.Train.NormalizesEachTerm() && hasRampedWeight {
		return "train.multi_objective_aggregation", "schedule for a reward's weight under " + estimator.NormalizeThenSum
	}
	key, what = s.Unsupported(TRL)
	return key, strings.Replace(strings.TrimPrefix(what, "train."), ":", "", 1)
}
