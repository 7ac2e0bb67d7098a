package sweep_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/sweep"
)

const claimed = short + "claims: [{name: c, metric: value, treatment: credit, control: start, expect: higher}]\n"

func trainedApart(t *testing.T, shard sweep.Shard, set ...string) string {
	t.Helper()
	dir := t.TempDir()
	run(t, load(t, claimed, set...), sweep.Options{Dir: dir, Shard: shard})
	return dir
}

func TestMergedFoldersAreTheWholeStudy(t *testing.T) {
	const both = "env=[titration, refill]"
	var all sweep.Shard
	whole := trainedApart(t, all, both, "seeds=2")
	want, err := records.ReadManifest(whole)
	require.NoError(t, err)
	for name, test := range map[string]struct {
		sources []string
		already int
	}{
		"shards": {
			[]string{
				trainedApart(t, sweep.Shard{Count: 3}, both, "seeds=2"),
				trainedApart(t, sweep.Shard{Index: 1, Count: 2}, both, "seeds=2"),
				whole,
			},
			10,
		},
		"seeds":        {[]string{trainedApart(t, all, both, "seeds=[0]"), trainedApart(t, all, both, "seeds=[1]")}, 0},
		"environments": {[]string{trainedApart(t, all, "seeds=2"), trainedApart(t, all, "env=refill", "seeds=2")}, 0},
	} {
		dir := filepath.Join(t.TempDir(), "new")
		merged, err := records.Merge(dir, test.sources...)
		require.NoError(t, err, name)
		assert.Equal(t, records.Merged{Added: 12, Already: test.already}, merged, name)
		assert.Equal(t, rows(t, whole), rows(t, dir), name)
		manifest, err := records.ReadManifest(dir)
		require.NoError(t, err)
		assert.Equal(t, want, manifest, name)

		for _, stored := range stored[results.Run](t, dir) {
			original, err := records.ReadWeights(whole, stored.RunID)
			require.NoError(t, err)
			copied, err := records.ReadWeights(dir, stored.RunID)
			require.NoError(t, err)
			require.Equal(t, original, copied)
			_, _, err = sweep.Restore(dir, stored)
			require.NoError(t, err, name)
		}
		again, err := records.Merge(dir, dir, test.sources[0])
		require.NoError(t, err)
		assert.Zero(t, again.Added)
	}
}

func TestMergeRefusesTwoMeaningsBeforeItWrites(t *testing.T) {
	first := trainedApart(t, sweep.Shard{}, "seeds=[0]")
	other := trainedApart(t, sweep.Shard{}, "seeds=[1]", "train.beta=0")
	dir := filepath.Join(t.TempDir(), "new")
	_, err := records.Merge(dir, first, other)
	require.ErrorContains(t, err, "train.beta was 0.02 and is now 0")
	assert.NoDirExists(t, dir)

	before := rows(t, first)
	_, err = records.Merge(first, other)
	require.ErrorIs(t, err, records.ErrConflict)
	assert.Equal(t, before, rows(t, first))
}

func TestALaterStudyKeepsTheEnvironmentsOfEarlierRuns(t *testing.T) {
	dir := trainedApart(
		t,
		sweep.Shard{},
		"seeds=1",
		"env={name: own, max_turns: 2, findings: [{name: f, prevalence: 0.5}], actions: [{name: a}], "+
			"states: [{name: s, group: low, utility: [1]}], families: [{name: f, prior: {s: 1}}]}",
	)
	early := stored[results.Run](t, dir)[0]
	assert.Equal(t, 3, run(t, load(t, short, "seeds=1"), sweep.Options{Dir: dir}).Trained)
	task, _, err := sweep.Restore(dir, early)
	require.NoError(t, err)
	assert.Equal(t, "own", task.Spec().Name)
}
