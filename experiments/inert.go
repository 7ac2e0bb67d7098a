package experiments

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/rewards"
)

// inertRule names settings that cannot change a run while something else holds.
type inertRule struct {
	keys  []string
	holds bool
	cause string // completes "has no effect, since"
}

func (c *Condition) inertRules() []inertRule {
	start := c.settings.Start
	train := c.settings.Train
	isModel := c.settings.Policy.IsModel()
	hasRubric := slices.ContainsFunc(c.Reward(), func(term rewards.WeightedTerm) bool { return term.Rubric != nil })
	return slices.Concat([]inertRule{
		{
			keys:  []string{"start.stop"},
			holds: start.Teacher == "none" || start.Teacher == "episodes",
			cause: "start.teacher: " + start.Teacher + " has no novice",
		},
		{
			keys:  []string{"start.stop"},
			holds: c.spec.Questions() == 0,
			cause: "the environment has no questions",
		},
		{
			keys:  []string{"start.from", "start.arm"},
			holds: start.Teacher != "episodes",
			cause: "only start.teacher: episodes reads it",
		},
		{
			keys:  []string{"start.steps"},
			holds: start.Teacher != "oracle" && start.Teacher != "episodes" && !isModel,
			cause: "only start.teacher: oracle or episodes clones demonstrations",
		},
		{
			keys:  []string{"start.steps", "start.batch"},
			holds: start.Teacher == "none",
			cause: "start.teacher: none takes the model as it comes",
		},
		{
			keys: slices.Concat(keysOf[LoRA]("policy.lora"), []string{
				"policy.revision", "policy.moves", "policy.labels", "policy.dtype",
				"policy.trust_remote_code", "policy.micro_batch_tokens", "policy.trl", "policy.launch", "start.batch",
			}),
			holds: !isModel,
			cause: "policy.model is not set",
		},
		{
			keys:  []string{"policy.trl", "policy.launch"},
			holds: !c.settings.Policy.writesText(),
			cause: "only policy.moves: text is trained by TRL",
		},
		{
			keys:  []string{"policy.labels", "policy.micro_batch_tokens"},
			holds: c.settings.Policy.writesText(),
			cause: "only policy.moves: choice reads it",
		},
		{
			keys:  []string{"start.demonstrations", "start.keep_high"},
			holds: start.Teacher != "oracle",
			cause: "only start.teacher: oracle clones demonstrations",
		},
		{
			keys:  []string{"start.demonstrations", "start.keep_high"},
			holds: start.Steps == 0,
			cause: "start.steps is 0",
		},
		{
			keys:  []string{"start.keep_high"},
			holds: !slices.Contains(c.groups, envs.High),
			cause: "the environment has no high-risk cases",
		},
		{
			keys:  slices.DeleteFunc(keysOf[Train]("train"), func(key string) bool { return key == "train.updates" }),
			holds: train.Updates == 0,
			cause: "train.updates is 0",
		},

		{
			keys:  []string{"train.case_sampling"},
			holds: len(c.groups) == 1,
			cause: "the environment has one risk group",
		},
		{
			keys:  []string{"train.drop_saturated"},
			holds: !hasRubric,
			cause: "it does nothing without a rubric in the reward",
		},
		{
			keys:  []string{"train.screen_tries"},
			holds: !train.screens(),
			cause: "neither train.difficulty_band nor train.drop_saturated is on",
		},
		{
			keys:  []string{"train.temperature_growth", "train.max_temperature"},
			holds: train.Stages == 1,
			cause: "with train.stages: 1 nothing restarts",
		},
		{
			keys:  []string{"train.drop_zero_std"},
			holds: train.FilterGroups,
			cause: "train.filter_groups leaves those groups out already",
		},
	}, c.inertInEstimator(), train.inertInLoss())
}

func (c *Condition) inertInEstimator() []inertRule {
	train := c.settings.Train
	unread := func(key, cause string) inertRule {
		return inertRule{keys: []string{"train." + key}, holds: !slices.Contains(c.estimator.Keys, key), cause: cause}
	}
	subject := "the estimator " + train.EstimatorName()
	if train.aggregation() == estimator.NormalizeThenSum {
		subject = estimator.NormalizeThenSum
	}
	return []inertRule{
		unread("scale_rewards", subject+" does not read it"),
		unread("gamma", subject+" does not give credit turn by turn"),
		unread("lam", subject+" has no critic; only gae has"),
		unread("step_advantage_w", "only the estimator gigpo reads it"),
		{
			keys:  []string{"train.gamma"},
			holds: train.StepAdvantageW != nil && *train.StepAdvantageW == 0 && train.Estimator == "gigpo",
			cause: "train.step_advantage_w is 0",
		},
	}
}

func (t Train) inertInLoss() []inertRule {
	return []inertRule{
		{
			keys:  []string{"train.epsilon", "train.epsilon_high"},
			holds: t.NumIterations == 1,
			cause: "with train.num_iterations: 1 every ratio is 1, and nothing is clipped",
		},
		{
			keys:  []string{"train.importance_sampling_level"},
			holds: t.NumIterations == 1,
			cause: "with train.num_iterations: 1 every ratio is 1",
		},
		{
			keys:  []string{"train.epsilon", "train.epsilon_high"},
			holds: t.LossType == "sapo",
			cause: "the loss sapo clips nothing",
		},
		{
			keys:  []string{"train.epsilon"},
			holds: t.LossType == "cispo",
			cause: "the loss cispo has only an upper cap, train.epsilon_high",
		},
		{
			keys:  []string{"train.use_bias_correction_kl"},
			holds: t.Beta == 0 && t.BetaRamp == nil,
			cause: "train.beta is 0",
		},
	}
}

// keysOf lists the dotted keys of one section of the settings.
func keysOf[Section any](name string) (keys []string) {
	for field := range reflect.TypeFor[Section]().Fields() {
		if document.FieldKey(field) != "" {
			keys = append(keys, name+"."+document.FieldKey(field))
		}
	}
	return keys
}

// Inert returns the settings that cannot change the condition's runs, whatever their values.
// It gives the cause for each, by dotted key.
func (c *Condition) Inert() map[string]string {
	causes := map[string]string{}
	for _, rule := range c.inertRules() {
		if rule.holds {
			for _, key := range rule.keys {
				causes[key] = cmp.Or(causes[key], rule.cause)
			}
		}
	}
	return causes
}
