package gpu

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
	"github.com/rewardlab/rewardlab/internal/train/settings"
)

// kernelSettings turns settings into the numbers that the kernels read. It refuses by
// name whatever they cannot do. A test walks all settings, and fails for one that
// neither changes these numbers nor is refused.
func kernelSettings(s settings.Settings) (cuda.Settings, error) {
	train := s.Train
	if s.Policy.IsModel() {
		return cuda.Settings{}, experiments.ErrNeedsModelDevice
	}
	if _, spelt := s.Unsupported(settings.CUDA); spelt != "" {
		return cuda.Settings{}, fmt.Errorf("CUDA does not have %s; use --device cpu", spelt)
	}
	var refusal error
	// The kernels know a choice by its position in a list of those that they have.
	position := func(key, value string, known []string) int32 {
		if !slices.Contains(known, value) {
			refusal = fmt.Errorf("CUDA does not have %s: %s; use --device cpu", key, value)
		}
		return int32(slices.Index(known, value))
	}
	teacher := lo.Ternary(s.Start.Teacher == "episodes", "none", s.Start.Teacher) // The CPU clones those.
	numbers := cuda.Settings{
		Teacher:        position("start.teacher", teacher, cuda.Teachers),
		Demonstrations: int32(s.Start.Demonstrations),
		CloneSteps:     int32(s.Start.Steps),
		KeepHigh:       s.Start.KeepHigh,
		TwoPhase:       position("train.schedule", train.Schedule, cuda.Schedules),
		Updates:        int32(train.Updates),
		Cases:          int32(train.Cases),
		CasePool:       int32(train.CasePool),
		Balanced:       position("train.case_sampling", train.CaseSampling, cuda.Samplings),
		Generations:    int32(train.NumGenerations),
		LearningRate:   train.LearningRate,
		Scheduler:      position("train.lr_scheduler_type", train.LRSchedulerType, cuda.Schedulers),
		WarmupSteps:    int32(train.WarmupLength()),
		Temperature:    train.Temperature,
		Beta:           train.Beta,
		CorrectKL:      int32(lo.Ternary(train.UseBiasCorrectionKL, 1, 0)),
		EntropyCoef:    train.EntropyCoef,
		Estimator:      position("train.estimator", train.Estimator, cuda.Estimators),
		ByTerm: position("train.multi_objective_aggregation",
			train.MultiObjectiveAggregation, cuda.Aggregations),
		Gamma:         train.Gamma,
		EpisodeRatios: position("train.importance_sampling_level", train.ImportanceSamplingLevel, cuda.RatioLevels),
		Scaling:       position("train.scale_rewards", train.ScaleRewards, cuda.Scalings),
		LossType:      position("train.loss_type", train.LossType, cuda.LossTypes),
		Iterations:    int32(train.NumIterations),
		EpsilonLow:    train.Epsilon,
		EpsilonHigh:   *train.EpsilonHigh,
		EvalEvery:     int32(s.Eval.Every),
		EvalCases:     int32(s.Eval.Cases),
		EvalSamples:   int32(s.Eval.Samples),
		Tolerance:     s.Eval.Tolerance,
	}
	passAids(&numbers, train)
	stop := s.Start.Stop
	for turn := range numbers.Stop {
		numbers.Stop[turn] = float32(stop[min(turn, len(stop)-1)])
	}
	return numbers, refusal
}

func passAids(numbers *cuda.Settings, t settings.Train) {
	numbers.Screens = int32(lo.Ternary(t.Screens(), 1, 0))
	numbers.ScreenTries = int32(t.ScreenTries)
	numbers.BandLow = math.Inf(-1)
	numbers.BandHigh = math.Inf(1)
	if len(t.DifficultyBand) > 0 {
		numbers.BandLow = t.DifficultyBand[0]
		numbers.BandHigh = t.DifficultyBand[1]
	}
	numbers.DropSaturated = t.DropSaturated
	numbers.DropZeroStd = int32(lo.Ternary(t.DropZeroStd, 1, 0))
	numbers.Stages = int32(t.Stages)
	numbers.TemperatureGrowth = t.TemperatureGrowth
	numbers.MaxTemperature = t.MaxTemperature
}

// CheckCondition refuses the environments and settings that no GPU can train. It needs no GPU
// itself, and leaves to [Device.Check] the reward's terms and whatever is too large.
func CheckCondition(c *experiments.Condition) error {
	if err := c.Task().RefuseLive("CUDA for the compact network"); err != nil {
		return fmt.Errorf("%w; use --device cpu", err)
	}
	if _, ok := c.Task().Env().(envs.Interview); !ok {
		return errors.New("CUDA trains only ask-then-commit environments; use --device cpu")
	}
	if err := c.Task().NeedOracle("CUDA"); err != nil {
		return fmt.Errorf("%w; or use --device cpu", err)
	}
	if inputs := c.Shape()[0].Inputs; inputs > cuda.MaxInputs {
		return fmt.Errorf("the findings' values make %d inputs to the network, and CUDA takes at most %d; "+
			"use fewer values, or --device cpu", inputs, cuda.MaxInputs)
	}
	_, err := kernelSettings(c.Settings())
	return err
}
