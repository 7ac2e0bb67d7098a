package sweep_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

const ramped = header + `seeds: 1
train: {updates: 2, beta: {from: 0.1, to: 0}}
reward: {information_gain: {weight: {from: 0.3, to: 0, over: 0.5}, clip: false}}
arms:
  - {name: inherits}
  - {name: fixed, train: {beta: 0.5}, reward: {information_gain: 0.2}}
  - name: swept
    sweep:
      reward.information_gain: [0.1, {from: 0, to: 1}]
      train.temperature: [{from: 2, to: 1, over: 0.25}]
`

func TestAScheduleIsAValueLikeAnyOther(t *testing.T) {
	study := load(t, ramped)
	assert.Equal(t, []string{
		"titration/inherits",
		"titration/fixed",
		"titration/swept/reward.information_gain=0.1,train.temperature=2 to 1 over 0.25",
		"titration/swept/reward.information_gain=0 to 1,train.temperature=2 to 1 over 0.25",
	}, labels(study))
	inherited := study.Conditions[0].Settings()
	assert.Equal(t, rewards.Ramp{From: 0.1, To: 0, Over: 1}, inherited.Train.Beta)
	assert.Equal(t, rewards.Ramp{From: 0.3, To: 0, Over: 0.5}, inherited.Reward["information_gain"].Weight)
	assert.Contains(t, study.Conditions[1].SettingsJSON(), `"beta":0.5,`)
	assert.Contains(t, study.Conditions[1].SettingsJSON(), `"information_gain":{"clip":false,"weight":0.2}`)

	dir := t.TempDir()
	assert.NoError(t, study.Prepare(dir))
	assert.Equal(t, ids(study), ids(reloaded(t, dir)))
}

func TestTheAuditTakesASchedulesLastValue(t *testing.T) {
	audit := func(set ...string) sweep.ConditionAudit { return load(t, header, set...).Audit()[0] }
	faded := audit("reward.information_gain.weight={from: 0.3, to: 0}")
	assert.Equal(t, audit().Stability, faded.Stability)
	assert.InDelta(t, audit().Earns, faded.Earns, 1e-12)
	assert.Equal(t, audit("reward.information_gain=0.3").Audit,
		audit("reward.information_gain.weight={from: 0, to: 0.3}").Audit)
}

func TestWhatMeansNothingGetsAMessage(t *testing.T) {
	for text, want := range map[string]string{
		"reward: {information_gain: {from: 0.3, to: 0}}":    "a schedule goes under the term's weight",
		"train: {beta: {from: 0.3}}":                        "train.beta.to: this key is required",
		"train: {beta: {from: -1, to: 0}}":                  "train.beta.from: must be from 0",
		"train: {beta: {from: 1, to: 0, over: 150}}":        "must be a share of the updates",
		"train: {learning_rate: {from: 1, to: 0}}":          "the rate follows train.lr_scheduler_type",
		"sweep: {train.beta: {from: 1, to: 0}}":             "a schedule is one value",
		"train: {temperature: {from: 2, to: 1}, stages: 2}": "train.stages would raise it too",
		"train: {warmup_steps: 2.5}":                        "a share under 1 or a whole number",
		"train: {estimator: gigpo, scale_rewards: batch}":   "takes group or none",
		"train: {loss_type: cispo, epsilon_high: 0.28}":     "the highest ratio itself",

		"train: {estimator: rloo, multi_objective_aggregation: normalize_then_sum}": "needs the estimator grpo",
	} {
		_, err := tryLoad(t, header+text)
		assert.ErrorContains(t, err, want)
	}
	for text, want := range map[string]string{
		"train: {lam: 0.9}":                              "lam has no effect, since the estimator grpo has no critic",
		"train: {gamma: 0.9, estimator: rloo}":           "train.gamma has no effect",
		"train: {step_advantage_w: 2}":                   "only the estimator gigpo reads it",
		"train: {importance_sampling_level: sequence}":   "every ratio is 1",
		"train: {use_bias_correction_kl: true, beta: 0}": "train.beta is 0",
	} {
		assert.Regexp(t, want, load(t, header+text).Warnings)
	}
	assert.Empty(t, load(t, header+"train: {lam: 0.9, gamma: 1}\nsweep: {train.estimator: [grpo, gae]}").Warnings)
}
