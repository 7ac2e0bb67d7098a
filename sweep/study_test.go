package sweep_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/sweep"
)

const header = "name: test\nenv: titration\n"

func tryLoad(t *testing.T, text string, set ...string) (*sweep.Study, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "study.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return sweep.Load(path, sweep.LoadOptions{Set: set})
}

func load(t *testing.T, text string, set ...string) *sweep.Study {
	t.Helper()
	study, err := tryLoad(t, text, set...)
	require.NoError(t, err)
	return study
}

func labels(study *sweep.Study) (all []string) {
	for _, condition := range study.Conditions {
		all = append(all, condition.Label())
	}
	return all
}

func ids(study *sweep.Study) (all []string) {
	for _, run := range study.Runs() {
		all = append(all, run.ID())
	}
	return all
}

func reward(t *testing.T, study *sweep.Study, condition int) string {
	t.Helper()
	text, err := json.Marshal(study.Conditions[condition].Settings().Reward)
	require.NoError(t, err)
	return string(text)
}

const layered = header + `seeds: [3, 1]
policy: {hidden: [32, 16, 8]}
train: {beta: 0.1, epsilon: 0.3}
reward:
  information_gain: {weight: 0.5, clip: false}
  My.Term é: {term: expression, weight: 0, formula: asks}
arms:
  - name: IG
    policy: {hidden: [4]}
    train: {beta: 0.2, epsilon: 0.1}
    sweep: {reward.information_gain: [0, 1e-5]}
  - name: ig
    reward: {outcome: 0}
    sweep: {reward.My.Term é: [2], policy: {hidden: [[], [8, 8]]}}
  - name: "=1+1 ../<b> & 50%"
    train: {schedule: two_phase}
sweep: {train.scale_rewards: [none]}
`

func TestArmsAndSweepsOverrideKeyByKey(t *testing.T) {
	study := load(t, layered)
	assert.Equal(t, []string{
		"titration/IG/reward.information_gain=0,train.scale_rewards=none",
		"titration/IG/reward.information_gain=1e-05,train.scale_rewards=none",
		"titration/ig/policy.hidden=[],reward.My.Term é=2,train.scale_rewards=none",
		"titration/ig/policy.hidden=[8,8],reward.My.Term é=2,train.scale_rewards=none",
		"titration/=1+1 ../<b> & 50%/train.scale_rewards=none",
	}, labels(study))
	assert.Equal(t, []int64{3, 1}, study.Seeds)

	first := study.Conditions[0].Settings()
	third := study.Conditions[2].Settings()
	assert.Equal(t, [][]int{{4}, {}}, [][]int{first.Policy.Hidden, third.Policy.Hidden})
	assert.Equal(
		t,
		[]float64{0.2, 0.1, 0.1, 0.3},
		[]float64{first.Train.Beta.To, *first.Train.EpsilonHigh, third.Train.Beta.To, *third.Train.EpsilonHigh},
	)
	assert.Equal(t, 300, first.Train.Updates)
	assert.JSONEq(t, `{"outcome": 1}`, reward(t, study, 0))
	assert.JSONEq(t, `{"outcome": 1, "information_gain": {"weight": 1e-5, "clip": false}}`, reward(t, study, 1))
	assert.JSONEq(
		t,
		`{"outcome": 0, "information_gain": {"weight": 0.5, "clip": false}, `+
			`"My.Term é": {"term": "expression", "weight": 2, "formula": "asks"}}`,
		reward(t, study, 2),
	)
	assert.Equal(t, "null", reward(t, study, 4))
}

func TestSetEditsTheStudy(t *testing.T) {
	study := load(
		t,
		layered,
		"seeds=1",
		"train.beta=0.7",
		"train={updates: 9}",
		"reward.information_gain=0.3",
		"reward.information_gain.clip=true",
		"arms.ig.reward.My.Term é.formula=asks > 2 ? 1 : 0",
		"arms.ig.policy.hidden=[5]",
		"sweep.start.teacher=[none]",
		"flags.collapse_asks=2",
	)
	assert.Equal(t, []string{
		"titration/IG/reward.information_gain=0.3,start.teacher=none,train.scale_rewards=none",
		"titration/ig/policy.hidden=[5],reward.My.Term é=2,start.teacher=none,train.scale_rewards=none",
	}, labels(study)[:2])
	assert.Len(t, study.Runs(), 3)
	first := study.Conditions[0].Settings().Train
	second := study.Conditions[1].Settings().Train
	assert.Equal(t, []any{0.2, 0.7, 9, 0.3}, []any{first.Beta.To, second.Beta.To, second.Updates, second.Epsilon})
	assert.JSONEq(
		t,
		`{"outcome": 0, "information_gain": 0.3, `+
			`"My.Term é": {"term": "expression", "weight": 2, "formula": "asks > 2 ? 1 : 0"}}`,
		reward(t, study, 1),
	)
	const keepsItsOwn = "arm IG keeps its own train.beta; to change that too, add --set arms.IG.train.beta=..."
	assert.Contains(t, study.Warnings, keepsItsOwn)
}

func TestRunIDsFollowMeaningAlone(t *testing.T) {
	want := ids(load(t, header+"train: {learning_rate: 1e-5}\n"))
	for _, same := range []string{
		header + "train: {learning_rate: '1e-5'}\n",
		header +
			"seeds: 20\ntrain: {learning_rate: 0.00001, epsilon_high: 0.2}\n" +
			"reward: {outcome: 1, information_gain: 0}\narms:\nsweep:\n",
		"\ufeff" + strings.ReplaceAll(header, "\n", "\r\n") +
			"arms: [{name: default, train: &t {learning_rate: 1.0e-05}}]\r\ntrain: *t\r\n",
		`{"name": "other", "env": ["titration"], "train": {"learning_rate": 1e-05}, "flags": {"collapse_asks": 2}}`,
	} {
		assert.Equal(t, want, ids(load(t, same)), same)
	}
	assert.NotSubset(t, want, ids(load(t, header))[:1])
	// Stored folders resume only while this holds.
	assert.Equal(t, "727a9411b1f80e12", want[0])
}

func TestErrorsNameFileLineAndKey(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{
			"train:\n  lerning_rate: 1",
			`4: train.lerning_rate: unknown key "lerning_rate"; did you mean "learning_rate"?`,
		},
		{"start: {beta: 1}", `3: start.beta: unknown key "start.beta"; did you mean "train.beta"?`},
		{"Train: {}", `3: Train: unknown key "Train"; did you mean "train"?`},
		{"train:\n  beta: 1\n  beta: 2", `5: train.beta: repeated key`},
		{"train: {num_generations: 1}", `3: train.num_generations: must be at least 2: GRPO learns by comparing`},
		{"train: {loss_type: dpo}", `3: train.loss_type: unknown value "dpo"; did you mean "dapo"?`},
		{"train: {cases: 60000}", `3: train.cases: 60000 cases of 8 generations are over the limit`},
		{"policy: {hidden: [64, 0]}", `3: policy.hidden: must be from 1 to 2048, not 0`},
		{"flags: {collapse_share: 85}", `3: flags.collapse_share: must be from 0 to 1`},
		{"seeds:\n- 1\n- 1", `5: seeds[1]: seed 1 is listed twice`},
		{"seeds: 0", `3: seeds: must be a count`},
		{"reward: {outcome: .nan}", `3: reward.outcome: expected a finite number`},
		{
			"reward:\n  informaton_gain: 1",
			`4: reward.informaton_gain: unknown reward term "informaton_gain"; did you mean "information_gain"?`,
		},
		{"reward:\n  x:\n    term: expression\n    formula: cots", `6: reward.x.formula: unknown name "cots"`},
		{"reward:\n  x:\n    term: expression", `4: reward.x.formula: this key is required`},
		{
			"reward:\n  information_gain:\n    weight: 1\n    clp: false",
			`6: reward.information_gain.clp: unknown key "clp"; did you mean "clip"?`,
		},
		{"sweep:\n  train.betta: [1]", `4: sweep.train.betta[0]: unknown key "betta"; did you mean "beta"?`},
		{"sweep:\n  learning_rate: [1]", `did you mean "train.learning_rate"?`},
		{"sweep:\n  train.beta:\n  - 0.1\n  - 1e-1", `6: sweep.train.beta[1]: 0.1 is listed twice`},
		{"sweep:\n  train.beta:\n  - 0.1\n  - -1", `6: sweep.train.beta[1]: must be from 0`},
		{"sweep: {train.beta: []}", `3: sweep.train.beta: needs at least one value`},
		{"sweep: {train.beta: [1], train: {beta: [2]}}", `3: sweep.train: sweeps a key that is already swept`},
		{"sweep: {eval.cases: [9]}", `3: sweep.eval.cases: eval cannot be swept`},
		{"seeds: 1000000\nsweep: {train.beta: [1, 2]}", `the limits are 20000 conditions and 1000000 runs`},
		{"arms:\n- name: a\n- name: a", `5: arms[1].name: "a" is used twice`},
		{"arms:\n- name: start", `4: arms[0].name: "start" is reserved`},
		{"arms:\n- {name: a, eval: {}}", `4: arms[0].eval: unknown key "eval"`},
		{"train: {beta: 1}\narms:\n- name: a\n  train: {beta: -1}", `6: arms[0].train.beta: must be from 0`},
		{
			"arms:\n- name: a/train.beta=1\n- {name: a, sweep: {train.beta: [1]}}",
			`two conditions would both be labelled`,
		},
		{
			"arms:\n- name: a\n  train: {schedule: two_phase}\n  reward: {outcome: 1}",
			`6: arms[0].reward.outcome: titration/a has the two_phase schedule`,
		},
		{
			"train: {schedule: two_phase}\nreward: {outcome: 1}",
			`4: reward.outcome: titration/default has the two_phase schedule`,
		},
	} {
		_, err := tryLoad(t, header+test.text)
		assert.ErrorContains(t, err, test.want)
		assert.ErrorContains(t, err, "study.yaml:")
	}
	for text, want := range map[string]string{
		"name: a\nenv: refil":                  `2: env: no file`,
		"name: a\nenv: [titration, titration]": `2: env[1]: a second environment named "titration"`,
		"name: a\nenv:\n  name: inline":        `2: env.max_turns: this key is required`,
		"name: a":                              `1: env: this key is required`,
	} {
		_, err := tryLoad(t, text)
		assert.ErrorContains(t, err, "study.yaml:"+want)
	}
	for flag, want := range map[string]string{
		"train.betta=1":                `--set: train.betta: unknown key "betta"; did you mean "beta"?`,
		"train.beta=-1":                `--set: train.beta: must be from 0`,
		"train.beta=":                  `--set: train.beta: needs a value`,
		"trian.beta=1":                 `did you mean "train.beta"?`,
		"seed=1":                       `--set: seed: unknown key "seed"; did you mean "seeds"?`,
		"seeds":                        `--set seeds: expected KEY=VALUE`,
		"seeds=[1,":                    `--set: seeds: not valid YAML`,
		"arms.no.train.beta=1":         `unknown arm "no"`,
		"arms.default.eval={cases: 3}": `an arm cannot set eval`,
	} {
		_, err := tryLoad(t, header, flag)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnEnvironmentPathIsRelativeToTheStudy(t *testing.T) {
	dir := t.TempDir()
	env, err := configs.Find(configs.Env, "titration", "")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mine.yaml"), env.Data, 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "study.yaml"), []byte("name: ../x\nenv: mine.yaml"), 0o666))
	study, err := sweep.Load(filepath.Join(dir, "study.yaml"), sweep.LoadOptions{})
	require.NoError(t, err)
	assert.Equal(t, ids(load(t, header)), ids(study))
	assert.Equal(t, filepath.Join("runs", ".._x"), study.DefaultDir())
}

func TestEveryBuiltinStudyLoads(t *testing.T) {
	for _, name := range configs.Names(configs.Study) {
		study, err := sweep.Load(name, sweep.LoadOptions{})
		require.NoError(t, err)
		assert.Equal(t, name, study.Name)
	}
}
