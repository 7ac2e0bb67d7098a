package experiments

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/rewards"
)

// This file turns the settings of a model that writes text into TRL's, or refuses them by name.

// namedAlike returns the arguments of GRPOConfig that have the name and the meaning of a key of `train`.
func (t Train) namedAlike() map[string]any {
	scheduler := cmp.Or(t.LRSchedulerType, "constant_with_warmup") // TRL's `constant` would skip the warm-up.
	return map[string]any{
		"num_generations":             t.NumGenerations,
		"learning_rate":               t.LearningRate,
		"lr_scheduler_type":           scheduler,
		"warmup_steps":                t.WarmupSteps,
		"temperature":                 t.Temperature,
		"beta":                        t.Beta,
		"use_bias_correction_kl":      t.UseBiasCorrectionKL,
		"scale_rewards":               t.ScaleRewards,
		"multi_objective_aggregation": t.aggregation(),
		"loss_type":                   t.LossType,
		"num_iterations":              t.NumIterations,
		"epsilon":                     t.Epsilon,
		"epsilon_high":                *t.EpsilonHigh,
		"importance_sampling_level":   t.ratioLevel(),
		"entropy_coef":                t.EntropyCoef,
	}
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

// updatesPerCheckpoint is the default of save_steps, in updates.
const updatesPerCheckpoint = 5

// grpoOptions returns the arguments of a run's GRPOConfig, but those that depend on the machine.
func (r Run) grpoOptions() map[string]any {
	c := r.Condition
	train := c.settings.Train
	options := lo.Assign(
		map[string]any{"save_steps": updatesPerCheckpoint * train.NumIterations, "disable_dropout": true},
		c.settings.Policy.TRL,
		train.namedAlike(),
		map[string]any{
			"max_steps":       train.Updates * train.NumIterations,
			"logging_steps":   train.NumIterations,
			"seed":            r.torchSeed(),
			"shuffle_dataset": false,
		},
	)
	if train.normalizesEachTerm() {
		options["reward_weights"] = lo.Map(c.Reward(), func(term rewards.WeightedTerm, _ int) float64 { return term.Weight })
	}
	return options
}

// sftOptions returns the arguments of the SFTConfig that teaches a run's start. Of policy.trl it
// takes only what bears on memory or on the text, so that arms which differ in the rest share a start.
// The rate falls to 0 within each lesson.
func (r Run) sftOptions(steps, lessons int) map[string]any {
	shared := []string{"per_device_train_batch_size", "gradient_checkpointing", "chat_template_kwargs"}
	return lo.Assign(lo.PickByKeys(r.Condition.settings.Policy.TRL, shared), map[string]any{
		"max_steps":           steps,
		"learning_rate":       teacher.FirstRate,
		"lr_scheduler_type":   "cosine_with_restarts",
		"lr_scheduler_kwargs": map[string]any{"num_cycles": lessons},
		"logging_steps":       1,
		"save_steps":          updatesPerCheckpoint,
		"seed":                r.torchSeed(),
	})
}

// torchSeed is within the 32 bits that NumPy takes, with room for TRL to add a process's rank.
func (r Run) torchSeed() int64 { return r.Seed & (1<<31 - 1) }

func (t Train) normalizesEachTerm() bool { return t.aggregation() == estimator.NormalizeThenSum }

func (s *Settings) validateText() error {
	if !s.Policy.writesText() {
		return nil
	}
	if key, what := s.lackedByTRL(); key != "" {
		return document.At("train", key).Errorf(
			"TRL's GRPOTrainer, which trains policy.moves: text, has no %s; policy.moves: choice has", what)
	}
	for _, option := range slices.Sorted(maps.Keys(s.Policy.TRL)) {
		at := document.At("policy", "trl."+option)
		if _, isAlike := s.Train.namedAlike()[option]; isAlike {
			return at.Errorf("the study has this as train.%s; set it there", option)
		}
		if decider, isDerived := derivedOptions[option]; isDerived {
			return at.Errorf("rewardlab sets this itself, for %s", decider)
		}
	}
	return nil
}

// lackedByTRL returns a key of `train` that asks for something which TRL cannot do, and that thing.
func (s *Settings) lackedByTRL() (key, what string) {
	t := s.Train
	for _, setting := range t.rampable() {
		if *setting.ramp != nil {
			return setting.key, "schedule for " + setting.key
		}
	}
	hasRampedWeight := lo.SomeBy(lo.Values(s.Reward), func(i rewards.TermSettings) bool { return i.Ramp != nil })
	switch {
	case t.TwoPhase():
		return "schedule", "two-phase schedule"
	case t.EstimatorName() != estimator.Default:
		return "estimator", "estimator " + t.EstimatorName()
	case t.normalizesEachTerm() && hasRampedWeight:
		return "multi_objective_aggregation", "schedule for a reward's weight under " + estimator.NormalizeThenSum
	case t.FilterGroups:
		return "filter_groups", "filter_groups"
	case len(t.DifficultyBand) > 0:
		return "difficulty_band", "difficulty_band"
	case t.DropSaturated > 0:
		return "drop_saturated", "drop_saturated"
	case t.DropZeroStd:
		return "drop_zero_std", "drop_zero_std"
	case t.Stages > 1:
		return "stages", "stages"
	default:
		return "", ""
	}
}
