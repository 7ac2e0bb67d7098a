package sweep_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/sweep"
)

const withModel = header + "seeds: 2\npolicy: {model: some/model}\n"

func TestAModelHasDefaultsOfItsOwn(t *testing.T) {
	study := load(t, withModel)
	want := settings.DefaultForModel()
	want.Policy.Model = "some/model"
	got := study.Conditions[0].Settings()
	assert.True(t, study.HasModel())
	assert.Equal(t, want.Policy, got.Policy)
	assert.Equal(t, want.Eval, got.Eval)
	assert.Equal(t, want.Train.LearningRate, got.Train.LearningRate)
	assert.False(t, load(t, header).HasModel())
}

func TestTheKeysOfLoRAAreSetOneByOne(t *testing.T) {
	study := load(t, header+`policy: {model: some/model, lora: {alpha: 4}}
arms:
  - {name: wide, policy: {lora: {r: 32}}}
  - {name: swept, sweep: {policy.lora.r: [1, 2]}}
`, "policy.lora.target_modules=[q_proj]")
	for i, rank := range []int{32, 1, 2} {
		want := settings.LoRA{R: rank, Alpha: 4, TargetModules: []string{"q_proj"}}
		assert.Equal(t, want, study.Conditions[i].Settings().Policy.LoRA)
	}
	assert.Equal(t, ids(study), ids(load(t, string(study.YAML()))))
}

func TestAModelsFolderIsFoundFromTheStudyFile(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "mine"), 0o777))
	path := filepath.Join(dir, "study.yaml")
	require.NoError(t, os.WriteFile(path, []byte(header+"policy: {model: mine}\n"), 0o666))
	study, err := sweep.Load(path, sweep.LoadOptions{})
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(dir, "mine"), study.Conditions[0].Settings().Policy.Model)
	assert.Equal(t, ids(study), ids(load(t, string(study.YAML()))), "a copy elsewhere names the same folder")
}

func TestFaultsInAModelsSettingsAreNamed(t *testing.T) {
	for set, want := range map[string]string{
		"policy.model=''":              "must be a model's name",
		"policy.moves=speech":          "policy.moves",
		"policy.dtype=float8":          "policy.dtype",
		"policy.lora.r=0":              "policy.lora.r",
		"policy.lora={rank: 4}":        "rank",
		"policy.labels=[A, B]":         "has 2 labels, and titration has",
		"policy.micro_batch_tokens=-1": "policy.micro_batch_tokens",

		"policy.labels=[a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, a]":   `has "a" twice`,
		"policy.labels=[a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q r]": "one word",
	} {
		_, err := tryLoad(t, withModel, set)
		assert.ErrorContains(t, err, want, set)
	}
	_, err := tryLoad(t, header+"arms: [{name: big, policy: {model: some/model}}, {name: small}]\n")
	assert.ErrorContains(t, err, "arm small has no policy.model")
}

func TestTheExampleForAGPULoads(t *testing.T) {
	study, err := sweep.Load("../examples/paper-4b/study.yaml", sweep.LoadOptions{})
	require.NoError(t, err)
	assert.True(t, study.HasModel())
	assert.Equal(t, 9, study.RunCount())
}

func TestTRLsOptionsAreSetOneByOneAndTheLauncherIsInNoID(t *testing.T) {
	const text = header + `policy:
  model: some/model
  moves: text
  trl: {use_vllm: true, chat_template_kwargs: {Think.Hard: false}}
arms: [{name: long, sweep: {policy.trl.max_completion_length: [2048]}}]
`
	study := load(t, text, `policy.launch=accelerate launch --config_file "my gpus.yaml"`)
	policy := study.Conditions[0].Settings().Policy
	options, err := json.Marshal(policy.TRL)
	require.NoError(t, err)
	assert.JSONEq(t, `{"use_vllm": true, "max_completion_length": 2048, "chat_template_kwargs": {"Think.Hard": false}}`,
		string(options))
	assert.Equal(t, []string{"accelerate", "launch", "--config_file", "my gpus.yaml"}, policy.Launch)
	again := load(t, string(study.YAML()))
	assert.Equal(t, policy.Launch, again.Conditions[0].Settings().Policy.Launch)
	assert.Equal(t, ids(study), ids(again))
	assert.Equal(t, ids(study), ids(load(t, text)))

	for set, want := range map[string]string{
		"policy.trl.beta=0":      "the study has this as train.beta",
		"policy.trl.max_steps=3": "rewardlab sets this itself, for train.updates",
		"train.estimator=rloo":   "has no estimator rloo",
	} {
		_, err := tryLoad(t, text, set)
		assert.ErrorContains(t, err, want)
	}
	assert.Contains(t, load(t, withModel, "policy.trl.use_vllm=true").Warnings,
		"policy.trl has no effect, since only policy.moves: text is trained by TRL")
}
