package sweep_test

import (
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/sweep"
)

const contrasts = tiny + `seeds: 8
arms:
  - {name: plain}
  - {name: credit, reward: {information_gain: 0.2}}
  - {name: unscaled, train: {scale_rewards: none}}
  - {name: gdpo, train: {multi_objective_aggregation: normalize_then_sum}}
  - {name: unclaimed, train: {beta: 1}}
claims:
  - {name: a, metric: value, treatment: credit, control: plain, expect: higher}
  - {name: b, metric: value, treatment: unscaled, control: plain, expect: higher}
  - {name: c, metric: value, treatment: gdpo, control: start, expect: higher}
`

func TestAVariantChangesOnlyTheTestsThatItMakesSenseFor(t *testing.T) {
	for variant, arms := range map[string][]string{
		"train.beta=0":                {"credit", "plain", "unscaled", "gdpo"},
		"train.scale_rewards=batch":   {"credit", "plain"}, // b compares scalings, and GDPO reads none.
		"train.estimator=rloo":        {"credit", "plain"}, // b's sides become alike, and GDPO needs grpo.
		"reward.information_gain=0.1": {"credit"},
		"reward.speed=0.1":            {"credit", "plain", "unscaled", "gdpo"},
	} {
		study := load(t, contrasts, "robustness."+variant)
		assert.Empty(t, study.Warnings)
		assert.Equal(t,
			lo.Map(arms, func(arm string, _ int) string { return "titration/" + arm + "@" + variant }),
			lo.Map(study.Variants, func(c *experiments.Condition, _ int) string { return c.Label() }))
		assert.Equal(t, labels(load(t, contrasts)), labels(study))
	}
}

func TestAVariantThatCanDoNothingIsNamed(t *testing.T) {
	assert.Regexp(t, "train.lam=0.5 is left out", load(t, contrasts, "robustness.train.lam=0.5").Warnings)
	assert.Regexp(t, "the study has none", load(t, tiny, "robustness=standard").Warnings)
	for text, want := range map[string]string{
		"robustness: {train.estimator: [rlo]}": `study.yaml:18: robustness.train.estimator.*did you mean "rloo"`,
		"robustness: {train.bta: [0]}":         `did you mean "beta"`,
		"robustness: {eval.cases: [9]}":        "every condition is measured alike",
		"robustness: yes":                      "expected standard, or keys",
	} {
		_, err := tryLoad(t, contrasts+text)
		assert.Regexp(t, want, err)
	}
}

func TestVariantsAreStoredApartHoweverTheStudyIsRun(t *testing.T) {
	study := load(t, contrasts, "seeds=2", "robustness={train.beta: [0], train.learning_rate: [0.1]}")
	whole := t.TempDir()
	assert.Equal(t, sweep.Progress{Total: 26, Trained: 26}, run(t, study, sweep.Options{Dir: whole}))
	assert.Equal(t, ids(study), ids(reloaded(t, whole)))

	plain := t.TempDir()
	run(t, load(t, contrasts, "seeds=2"), sweep.Options{Dir: plain})
	assert.Equal(t, rows(t, plain), rows(t, whole))
	unfinished, err := study.UnfinishedShards(plain, 1)
	require.NoError(t, err)
	assert.Equal(t, []int{0}, unfinished)
	assert.Equal(t, sweep.Progress{Total: 26, Stored: 10, Trained: 16}, run(t, study, sweep.Options{Dir: plain}))

	var shards []string
	for i := range 3 {
		shards = append(shards, t.TempDir())
		run(t, study, sweep.Options{Dir: shards[i], Shard: sweep.Shard{Index: i, Count: 3}})
	}
	joined := filepath.Join(t.TempDir(), "joined")
	merged, err := records.Merge(joined, shards...)
	require.NoError(t, err)
	assert.Equal(t, 26, merged.Added)
	assert.Equal(t, rows(t, records.RobustnessDir(whole)), rows(t, records.RobustnessDir(joined)))
	assert.Equal(t, lo.Must(records.ReadManifest(whole)), lo.Must(records.ReadManifest(joined)))
}
