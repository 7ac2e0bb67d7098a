package lm

import (
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
)

// This file turns the settings of a model that writes text into TRL's.

// updatesPerCheckpoint is the default of save_steps, in updates.
const updatesPerCheckpoint = 5

// grpoOptions returns the arguments of a run's GRPOConfig, but those that depend on the machine.
func grpoOptions(r experiments.Run) map[string]any {
	c := r.Condition
	train := c.Settings().Train
	options := lo.Assign(
		map[string]any{"save_steps": updatesPerCheckpoint * train.NumIterations, "disable_dropout": true},
		c.Settings().Policy.TRL,
		new(c.Settings()).GRPOConfig(),
		map[string]any{
			"max_steps":       train.Updates * train.NumIterations,
			"logging_steps":   train.NumIterations,
			"seed":            torchSeed(r),
			"shuffle_dataset": false,
		},
	)
	if train.NormalizesEachTerm() {
		options["reward_weights"] = c.Reward().Weights()
	}
	return options
}

// sftOptions returns the arguments of the SFTConfig that teaches a run's start. Of policy.trl it
// takes only what bears on memory or on the text, so that arms which differ in the rest share a start.
// The rate falls to 0 within each lesson.
func sftOptions(r experiments.Run, steps, lessons int) map[string]any {
	shared := []string{"per_device_train_batch_size", "gradient_checkpointing", "chat_template_kwargs"}
	return lo.Assign(lo.PickByKeys(r.Condition.Settings().Policy.TRL, shared), map[string]any{
		"max_steps":           steps,
		"learning_rate":       teacher.FirstRate,
		"lr_scheduler_type":   "cosine_with_restarts",
		"lr_scheduler_kwargs": map[string]any{"num_cycles": lessons},
		"logging_steps":       1,
		"save_steps":          updatesPerCheckpoint,
		"seed":                torchSeed(r),
	})
}

// torchSeed is within the 32 bits that NumPy takes, with room for TRL to add a process's rank.
func torchSeed(r experiments.Run) int64 { return r.Seed & (1<<31 - 1) }
