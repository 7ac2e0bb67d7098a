package settings

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// This file finds the settings that cannot change a run, whatever their values.

// use is some settings, with what they are used on.
type use struct {
	*Settings
	task   *oracles.Task
	reward rewards.Reward
}

// need is something without which a setting has no effect. The cause completes "has no effect, since".
type need func(u use) (isLacking bool, cause string)

// Inert returns the cause for each setting that has no effect in a task and under a reward, by dotted key.
func (s *Settings) Inert(task *oracles.Task, reward rewards.Reward) map[string]string {
	causes := map[string]string{}
	for _, one := range s.list() {
		for _, needed := range one.needs {
			if isLacking, cause := needed(use{s, task, reward}); isLacking {
				causes[one.key] = cause
				break
			}
		}
	}
	return causes
}

// readBy is for a key that only some estimators read. In the cause, {} stands for the one in use.
func readBy(key, cause string) need {
	return func(u use) (bool, string) {
		name := lo.Ternary(u.Train.NormalizesEachTerm(), estimator.NormalizeThenSum, "the estimator "+u.Train.Estimator)
		return !slices.Contains(u.Train.NewEstimator().Traits().Keys, key), strings.Replace(cause, "{}", name, 1)
	}
}

func aModel(u use) (bool, string) { return !u.Policy.IsModel(), "policy.model is not set" }

func textMoves(u use) (bool, string) {
	return !u.Policy.WritesText(), "only policy.moves: text is trained by TRL"
}

func choiceMoves(u use) (bool, string) {
	return u.Policy.WritesText(), "only policy.moves: choice reads it"
}

func aTeacher(u use) (bool, string) {
	return u.Start.Teacher == "none", "start.teacher: none takes the model as it comes"
}

func aNovice(u use) (bool, string) {
	return u.Start.Teacher == "none" || u.Start.Teacher == "episodes",
		"start.teacher: " + u.Start.Teacher + " has no novice"
}

func theOracleTeacher(u use) (bool, string) {
	return u.Start.Teacher != "oracle", "only start.teacher: oracle clones demonstrations"
}

func clonedEpisodes(u use) (bool, string) {
	return u.Start.Teacher != "episodes", "only start.teacher: episodes reads it"
}

func cloning(u use) (bool, string) {
	return u.Start.Teacher != "oracle" && u.Start.Teacher != "episodes" && !u.Policy.IsModel(),
		"only start.teacher: oracle or episodes clones demonstrations"
}

func someSteps(u use) (bool, string) { return u.Start.Steps == 0, "start.steps is 0" }

func questions(u use) (bool, string) {
	return u.task.Spec().Questions() == 0, "the environment has no questions"
}

func highRisk(u use) (bool, string) {
	return u.task.Share(envs.High) == 0, "the environment has no high-risk cases"
}

func riskGroups(u use) (bool, string) {
	return len(u.task.Groups()) == 1, "the environment has one risk group"
}

func someUpdates(u use) (bool, string) { return u.Train.Updates == 0, "train.updates is 0" }

func aRubric(u use) (bool, string) {
	return !u.reward.HasRubric(), "it does nothing without a rubric in the reward"
}

func screening(u use) (bool, string) {
	return !u.Train.Screens(), "neither train.difficulty_band nor train.drop_saturated is on"
}

func restarts(u use) (bool, string) {
	return u.Train.Stages == 1, "with train.stages: 1 nothing restarts"
}

func noFilter(u use) (bool, string) {
	return u.Train.FilterGroups, "train.filter_groups leaves those groups out already"
}

func stepAdvantages(u use) (bool, string) {
	return u.Train.Estimator == "gigpo" && u.Train.StepAdvantageW == 0, "train.step_advantage_w is 0"
}

func ratios(u use) (bool, string) {
	return u.Train.NumIterations == 1, "with train.num_iterations: 1 every ratio is 1"
}

func clippedRatios(u use) (bool, string) {
	return u.Train.NumIterations == 1, "with train.num_iterations: 1 every ratio is 1, and nothing is clipped"
}

func aClippingLoss(u use) (bool, string) {
	return u.Train.LossType == "sapo", "the loss sapo clips nothing"
}

func aLowerClip(u use) (bool, string) {
	return u.Train.LossType == "cispo", "the loss cispo has only an upper cap, train.epsilon_high"
}

func aPenalty(u use) (bool, string) { return u.Train.Beta == rewards.Flat(0), "train.beta is 0" }
