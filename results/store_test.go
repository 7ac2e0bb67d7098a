package results

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func accept(Run) error { return nil }

func open(t *testing.T, dir string, conditions ...string) *Store {
	t.Helper()
	store, err := Open(dir, Manifest{Conditions: labelled(conditions...)}, []byte("name: test\n"), accept)
	require.NoError(t, err)
	return store
}

func record(seed int64) *Record {
	key := Key{RunID: fmt.Sprint("run", seed), Condition: "env/../x", Env: "env", Arm: "../x", Seed: seed}
	return &Record{
		Run: Run{Key: key, Settings: "{}"}, Updates: []Update{{Key: key}, {Key: key, Update: 1, KL: 0.5}},
		Evals:    []Eval{{Key: key, Metrics: Metrics{AskShares: []float64{0, 1}}}},
		Episodes: []Episode{{Key: key, Asked: []string{}, Answers: []bool{}}, {Key: key, Asked: []string{"é"}, Answers: []bool{false}}},
		Weights:  []Tensor{{"w", []int{2}, []float32{1, 2}}},
	}
}

func all[T Row](t *testing.T, dir string) (rows []T) {
	t.Helper()
	for row, err := range Read[T](dir) {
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
	dir, want := t.TempDir(), record(7)
	require.NoError(t, open(t, dir, "a", "b").Append([]*Record{want}))
	assert.Equal(t, []Run{want.Run}, all[Run](t, dir))
	assert.Equal(t, want.Updates, all[Update](t, dir))
	assert.Equal(t, want.Evals, all[Eval](t, dir))
	assert.Equal(t, want.Episodes, all[Episode](t, dir))
	assert.Empty(t, all[ExtraEval](t, dir))

	assert.True(t, open(t, dir, "c", "b").Has("run7"))
	manifest, err := ReadManifest(dir)
	require.NoError(t, err)
	assert.Equal(t, []Condition{{Label: "c"}, {Label: "b"}, {Label: "a", Earlier: true}}, manifest.Conditions)
}

func TestWritersAtOnceStoreEachRunOnce(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for writer := range int64(4) {
		store := open(t, dir)
		writers.Go(func() {
			for seed := writer; seed < 10; seed++ {
				assert.NoError(t, store.Append([]*Record{record(seed), record(seed + 1)}))
			}
		})
	}
	writers.Wait()
	assert.Len(t, all[Run](t, dir), 11)
	assert.Len(t, all[Update](t, dir), 22)
	assert.Len(t, files(t, dir, "updates"), len(files(t, dir, "runs")))
	assert.Empty(t, files(t, dir, stagingFolder))
}

func TestOnlyADeadWritersBatchIsCleared(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	require.NoError(t, store.Append([]*Record{record(0)}))
	half := store.batch("half")
	require.NoError(t, half.claim())
	for _, part := range batchParts[:3] {
		require.NoError(t, writeFile(half.stored(part), func(w io.Writer) error { return part.write(w, []*Record{record(1)}) }))
	}
	assert.Len(t, all[Update](t, dir), 2, "readers ignore a batch that has not reached `runs`")

	open(t, dir)
	assert.Len(t, files(t, dir, "updates"), 2)
	require.NoError(t, half.lock.Unlock()) // as its death would
	assert.False(t, open(t, dir).Has("run1"))
	assert.Len(t, files(t, dir, "updates"), 1)
	assert.Len(t, files(t, dir, "weights"), 1)
}

func TestAFailedBatchLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	require.NoError(t, os.Remove(filepath.Join(dir, "episodes")))
	require.ErrorContains(t, store.Append([]*Record{record(0)}), "storing 1 runs")
	assert.False(t, store.Has("run0"))
	assert.Empty(t, files(t, dir, "updates"))
}

func TestOpenChangesNothingThatItRefuses(t *testing.T) {
	for name, test := range map[string]struct{ file, text, want string }{
		"a user's study": {"study.yaml", "mine", "is no results folder"},
		"a newer format": {"manifest.json", `{"format_version": 2, "flags": []}`, "has format_version 2, and this rewardlab reads up to 1"},
		"another tool's": {"manifest.json", `{"name": "app"}`, "has no format_version"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, test.file)
		require.NoError(t, os.WriteFile(path, []byte(test.text), 0o666))
		_, err := Open(dir, Manifest{}, nil, accept)
		require.ErrorContains(t, err, test.want, name)
		kept, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, test.text, string(kept), name)
	}

	dir, objection := t.TempDir(), errors.New("no")
	require.NoError(t, open(t, dir, "old").Append([]*Record{record(0)}))
	_, err := Open(dir, Manifest{Conditions: labelled("new")}, nil, func(Run) error { return objection })
	require.ErrorIs(t, err, objection)
	manifest, err := ReadManifest(dir)
	require.NoError(t, err)
	assert.Equal(t, labelled("old"), manifest.Conditions)
}

func TestADamagedFileIsNamed(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, open(t, dir).Append([]*Record{record(0)}))
	updates, evals := files(t, dir, "updates")[0], files(t, dir, "evals")[0]
	require.NoError(t, os.Rename(updates, evals))
	require.NoError(t, os.WriteFile(updates, []byte("PAR1"), 0o666))
	assert.ErrorContains(t, scan(dir, func(Update) bool { return true }), updates+" is damaged")
	assert.ErrorContains(t, scan(dir, func(Eval) bool { return true }), "its columns are not those of the table evals")
}

func labelled(labels ...string) (conditions []Condition) {
	for _, label := range labels {
		conditions = append(conditions, Condition{Label: label})
	}
	return conditions
}
