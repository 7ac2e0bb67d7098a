package experiments

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/loss"
)

// Limits, far above real use, that keep a typo from taking the machine's memory.
const (
	maxLayers      = 8
	maxWidth       = 2048
	maxEpisodes    = 1 << 16 // in one update
	maxCount       = 1_000_000
	maxUpdateBytes = 8 << 30 // of activations
	maxRowsOfARun  = 10_000_000
)

func (s *Settings) validate() error {
	return cmp.Or(s.Policy.validate(), s.Start.validate(), s.Train.validate(), s.Eval.validate())
}

func (p Policy) validate() error {
	at := document.At("policy", "hidden")
	if len(p.Hidden) > maxLayers {
		return at.Errorf("has %d layers; the limit is %d", len(p.Hidden), maxLayers)
	}
	for _, width := range p.Hidden {
		if err := document.Within(at, width, 1, maxWidth); err != nil {
			return err
		}
	}
	return nil
}

func (s Start) validate() error {
	at := document.At("start").At
	stop := s.stop()
	switch {
	case len(stop) == 0 || len(stop) > envs.MaxActions:
		return at("stop").Errorf("needs from 1 to %d chances, one for each turn", envs.MaxActions)
	case !(slices.Min(stop) >= 0 && slices.Max(stop) <= 1):
		return at("stop").Errorf("each chance must be from 0 to 1")
	case s.Teacher == "episodes" && s.From == "" && s.Episodes == nil:
		return at("teacher").Errorf("episodes needs start.from: a results folder of `eval` or `serve`")
	}
	return cmp.Or(
		document.OneOf(at("teacher"), "value", s.Teacher, teachers),
		document.Within(at("demonstrations"), s.Demonstrations, 1, maxCount),
		document.Within(at("steps"), s.Steps, 0, maxCount),
		document.Within(at("batch"), s.batch(), 1, 1024),
		document.Within(at("keep_high"), s.KeepHigh, 0, 1),
	)
}

func (t Train) validate() error {
	at := document.At("train").At
	if t.NumGenerations < 2 {
		return at("num_generations").Errorf(
			"must be at least 2: GRPO learns by comparing the episodes of one case, " +
				"and a lone episode's advantage is always 0",
		)
	}
	err := cmp.Or(
		document.OneOf(at("schedule"), "value", t.Schedule, schedules),
		document.Within(at("updates"), t.Updates, 0, maxCount),
		document.Within(at("cases"), t.Cases, 1, maxEpisodes),
		document.Within(at("case_pool"), t.CasePool, 0, 1<<30),
		document.OneOf(at("case_sampling"), "value", t.CaseSampling, samplings),
		document.Within(at("num_generations"), t.NumGenerations, 2, maxEpisodes),
		document.Within(at("learning_rate"), t.LearningRate, 0, 1e30),
		document.OneOf(at("lr_scheduler_type"), "value", t.lrScheduler(), lrSchedulers),
		document.Within(at("warmup_steps"), t.WarmupSteps, 0, 1e9),
		document.Within(at("num_iterations"), t.NumIterations, 1, 1000),
		t.validateRampable(),
		t.validateEstimator(),
		t.validateLoss(),
	)
	if err != nil {
		return err
	}
	if t.Cases*t.NumGenerations > maxEpisodes {
		return at("cases").Errorf("%d cases of %d generations are over the limit of %d episodes an update",
			t.Cases, t.NumGenerations, maxEpisodes)
	}
	if t.WarmupSteps > 1 && t.WarmupSteps != math.Trunc(t.WarmupSteps) {
		return at("warmup_steps").Errorf("must be a share under 1 or a whole number of steps, not %v", t.WarmupSteps)
	}
	return t.validateAids()
}

func (t Train) validateRampable() error {
	for _, setting := range t.rampable() {
		at := document.At("train", setting.key)
		if err := (*setting.ramp).Check(setting.low, setting.high); err != nil {
			return at.Wrap(err)
		}
		if err := document.Within(at, *setting.fixed, setting.low, setting.high); err != nil {
			return err
		}
	}
	if t.TemperatureRamp != nil && t.Stages > 1 && t.TemperatureGrowth != 1 {
		return document.At("train", "temperature").Errorf(
			"has a schedule, and train.stages would raise it too; set train.temperature_growth: 1")
	}
	return nil
}

func (t Train) validateEstimator() error {
	at := document.At("train").At
	name := t.EstimatorName()
	err := cmp.Or(
		document.OneOf(at("estimator"), "value", name, estimator.Names()),
		document.OneOf(at("scale_rewards"), "value", t.ScaleRewards, estimator.Scalings),
		document.OneOf(at("multi_objective_aggregation"), "value", t.aggregation(), estimator.Aggregations),
		document.Within(at("gamma"), t.gamma(), 0, 1),
		document.Within(at("lam"), lo.FromPtr(t.Lam), 0, 1),
		document.Within(at("step_advantage_w"), lo.FromPtr(t.StepAdvantageW), 0, 1e6),
	)
	switch {
	case err != nil:
		return err
	case t.aggregation() == estimator.NormalizeThenSum && name != "grpo":
		return at("multi_objective_aggregation").Errorf("%s (GDPO) needs the estimator grpo, not %s",
			estimator.NormalizeThenSum, name)
	case t.ScaleRewards == estimator.ScaleByBatch && name == "gigpo":
		return at("scale_rewards").Errorf("the estimator gigpo takes group or none, not batch")
	default:
		return nil
	}
}

func (t Train) validateLoss() error {
	at := document.At("train").At
	err := cmp.Or(
		document.OneOf(at("loss_type"), "value", t.LossType, loss.Names()),
		document.OneOf(at("importance_sampling_level"), "value", t.ratioLevel(), ratioLevels),
		document.Within(at("epsilon"), t.Epsilon, 0, 1e6),
		document.Within(at("epsilon_high"), *t.EpsilonHigh, 0, 1e6),
	)
	if err == nil && t.LossType == "cispo" && *t.EpsilonHigh < 1 {
		return at("epsilon_high").Errorf(
			"under cispo this is the highest ratio itself (%d by default), so it must be at least 1, not %v",
			loss.CISPOCap, *t.EpsilonHigh)
	}
	return err
}

func (t Train) validateAids() error {
	at := document.At("train").At
	band := t.DifficultyBand
	isRange := len(band) == 2 && band[0] <= band[1]
	if len(band) != 0 && !isRange {
		return at("difficulty_band").Errorf(
			"must be the lowest and the highest mean reward, as in [0, 0.75], or [] to keep every case",
		)
	}
	tries := maxEpisodes
	if t.screens() {
		tries /= t.Cases
	}
	return cmp.Or(
		document.Within(at("drop_saturated"), t.DropSaturated, 0, 1),
		document.Within(at("screen_tries"), t.ScreenTries, 1, tries),
		document.Within(at("stages"), t.Stages, 1, maxCount),
		document.Within(at("temperature_growth"), t.TemperatureGrowth, 1, 1e3),
		document.Within(at("max_temperature"), t.MaxTemperature, 1e-3, 1e3),
	)
}

func (e Eval) validate() error {
	at := document.At("eval").At
	return cmp.Or(
		document.Within(at("every"), e.Every, 1, 1<<30),
		document.Within(at("cases"), e.Cases, 2, maxCount), // One case has no standard error.
		document.Within(at("samples"), e.Samples, 1, 1024),
		document.Within(at("episodes"), e.Episodes, 0, maxEpisodes),
		document.Within(at("tolerance"), e.Tolerance, 0, 1e9),
	)
}
