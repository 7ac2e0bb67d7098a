package records

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/results"
)

func opened(t *testing.T, dir string, conditions ...string) *Store {
	t.Helper()
	store, err := Open(dir, Manifest{Conditions: labelled(append(conditions, "a")...)}, []byte("name: test\n"))
	require.NoError(t, err)
	return store
}

func record(seed int64) *results.Record {
	key := results.Key{RunID: fmt.Sprint("run", seed), Condition: "a", Env: "env", Arm: "../x", Seed: seed}
	return &results.Record{
		Run:     results.Run{Key: key, Settings: "{}"},
		Updates: []results.Update{{Key: key}, {Key: key, Update: 1, KL: 0.5}},
		Evals:   []results.Eval{{Key: key, Metrics: results.Metrics{AskShares: []float64{0, 1}}}},
		Episodes: []results.Episode{
			{Key: key, Steps: []string{"a"}, Asked: []string{}, Answers: []bool{}},
			{Key: key, Steps: []string{"é", "a"}, Asked: []string{"é"}, Answers: []bool{false}},
		},
		Weights: []results.Tensor{{Name: "w", Shape: []int{2}, Values: []float32{1, 2}}},
	}
}

func all[T results.Row](t *testing.T, dir string) (rows []T) {
	t.Helper()
	for row, err := range results.Read[T](dir) {
		require.NoError(t, err)
		rows = append(rows, row)
	}
	return rows
}

func files(t *testing.T, dir, folder string) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(dir, folder, "*"))
	require.NoError(t, err)
	return found
}

func TestRowsComeBackAsStored(t *testing.T) {
	dir := t.TempDir()
	want := record(7)
	require.NoError(t, opened(t, dir, "old", "b").Append([]*results.Record{want}))
	assert.Equal(t, []results.Run{want.Run}, all[results.Run](t, dir))
	assert.Equal(t, want.Updates, all[results.Update](t, dir))
	assert.Equal(t, want.Evals, all[results.Eval](t, dir))
	assert.Equal(t, want.Episodes, all[results.Episode](t, dir))
	assert.Empty(t, all[results.ExtraEval](t, dir))

	assert.True(t, opened(t, dir, "c", "b").Has("run7"))
	manifest, err := ReadManifest(dir)
	require.NoError(t, err)
	conditions := labelled("c", "b", "a", "old")
	conditions[3].Earlier = true
	assert.Equal(t, conditions, manifest.Conditions)
}

func TestWritersAtOnceStoreEachRunOnce(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for writer := range int64(4) {
		store := opened(t, dir)
		writers.Go(func() {
			for seed := writer; seed < 10; seed++ {
				assert.NoError(t, Check(dir, true), "work in progress is no fault")
				assert.NoError(t, store.Append([]*results.Record{record(seed), record(seed + 1)}))
			}
		})
	}
	writers.Wait()
	assert.Len(t, all[results.Run](t, dir), 11)
	assert.Len(t, all[results.Update](t, dir), 22)
	assert.Len(t, files(t, dir, "updates"), len(files(t, dir, "runs")))
	assert.Empty(t, files(t, dir, stagingFolder))
}

func TestOnlyADeadWritersBatchIsCleared(t *testing.T) {
	dir := t.TempDir()
	store := opened(t, dir)
	require.NoError(t, store.Append([]*results.Record{record(0)}))
	half := newBatch(dir, "half")
	require.NoError(t, half.claim())
	for _, part := range batchParts[:3] {
		require.NoError(t, writeFile(half.stored(part), func(w io.Writer) error {
			return part.write(w, []*results.Record{record(1)})
		}))
	}
	assert.Len(t, all[results.Update](t, dir), 2, "readers ignore a batch that has not reached `runs`")

	opened(t, dir)
	assert.Len(t, files(t, dir, "updates"), 2)
	require.NoError(t, half.lock.Unlock()) // as its death would
	assert.False(t, opened(t, dir).Has("run1"))
	assert.Len(t, files(t, dir, "updates"), 1)
	assert.Len(t, files(t, dir, "weights"), 1)
}

func TestAFailedBatchLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	store := opened(t, dir)
	require.NoError(t, os.Remove(filepath.Join(dir, "episodes")))
	require.ErrorContains(t, store.Append([]*results.Record{record(0)}), "storing 1 runs")
	assert.False(t, store.Has("run0"))
	assert.Empty(t, files(t, dir, "updates"))
}

func TestOpenChangesNothingThatItRefuses(t *testing.T) {
	for name, test := range map[string]struct{ file, text, want string }{
		"a user's study": {"study.yaml", "mine", "is no results folder"},
		"a newer format": {
			"manifest.json",
			`{"format_version": 3, "flags": []}`,
			"has format_version 3, and this rewardlab reads up to 2",
		},
		"another tool's": {"manifest.json", `{"name": "app"}`, "has no format_version"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, test.file)
		require.NoError(t, os.WriteFile(path, []byte(test.text), 0o666))
		_, err := Open(dir, Manifest{}, nil)
		require.ErrorContains(t, err, test.want, name)
		kept, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, test.text, string(kept), name)
	}
}

func TestALabelIsTheLastStudysUntilItHasRuns(t *testing.T) {
	dir := t.TempDir()
	changed := labelled("a")
	otherEnv := labelled("b")
	changed[0].Settings = `{"train": {"beta": 0}}`
	otherEnv[0].EnvVersion = "2"

	first := opened(t, dir)
	_, err := Open(dir, Manifest{Conditions: changed}, nil)
	require.NoError(t, err)
	require.ErrorIs(t, first.Append([]*results.Record{record(0)}), ErrConflict)
	require.ErrorIs(t, first.PutBaselines("env", nil), ErrConflict)
	assert.Empty(t, files(t, dir, "updates"))

	require.NoError(t, opened(t, dir).Append([]*results.Record{record(0)}))
	_, err = Open(dir, Manifest{Conditions: changed}, nil)
	require.ErrorContains(t, err, `holds a made differently: train was unset and is now {"beta":0}`)
	_, err = Open(dir, Manifest{Conditions: otherEnv}, nil)
	require.ErrorContains(t, err, "the environment env has changed")
	manifest, err := ReadManifest(dir)
	require.NoError(t, err)
	assert.Equal(t, labelled("a"), manifest.Conditions)
}

func labelled(labels ...string) (conditions []Condition) {
	for _, label := range labels {
		conditions = append(conditions, Condition{Label: label, Env: "env", Settings: "{}", EnvVersion: "1"})
	}
	return conditions
}
