package records

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

// twoBatches returns a folder with seeds 0 and 1, and the batch of seed 1.
func twoBatches(t *testing.T) (string, batch) {
	t.Helper()
	dir := t.TempDir()
	store, err := Open(dir, Manifest{Conditions: labelled("a"), Seeds: []int64{0, 1}}, nil)
	require.NoError(t, err)
	require.NoError(t, store.ClearFailures(func(results.Key) bool { return true }))
	require.NoError(t, store.Append([]*results.Record{record(1)}))
	name := filepath.Base(files(t, dir, "runs")[0])
	require.NoError(t, store.Append([]*results.Record{record(0)}))
	return dir, newBatch(dir, name[:len(name)-len(tables.Extension)])
}

func rewriteFile(t *testing.T, path string, change func([]byte) []byte) string {
	t.Helper()
	data, _ := os.ReadFile(path) // or it is new
	require.NoError(t, os.WriteFile(path, change(data), 0o666))
	return path
}

func TestDamageIsNamedAndOnlyItsRunsAreRedone(t *testing.T) {
	const (
		weights = 0
		updates = 1
		evals   = 3
	)
	cut := func(data []byte) []byte { return data[:len(data)/2] }
	flip := func(data []byte) []byte { data[len(data)-1]++; return data }
	text := func([]byte) []byte { return []byte("notes") }
	remove := func(path string) string { require.NoError(t, os.Remove(path)); return path }
	for name, test := range map[string]struct {
		harm func(dir string, b batch) (path string)
		left int
	}{
		"a table cut short": {func(_ string, b batch) string {
			return rewriteFile(t, b.stored(batchParts[updates]), cut)
		}, 1},
		"runs cut short": {func(_ string, b batch) string { return rewriteFile(t, b.index(), cut) }, 1},
		"a weight changed": {func(_ string, b batch) string {
			return rewriteFile(t, b.stored(batchParts[weights]), flip)
		}, 1},
		"a table's file gone": {func(_ string, b batch) string { return remove(b.stored(batchParts[evals])) }, 1},
		"runs gone": {func(_ string, b batch) string {
			remove(b.index())
			return b.stored(batchParts[evals])
		}, 1},
		"a note in a table": {func(dir string, _ batch) string {
			return rewriteFile(t, filepath.Join(dir, "evals", "notes.txt"), text)
		}, 2},
		"a note in runs": {func(dir string, _ batch) string {
			return rewriteFile(t, filepath.Join(dir, "runs", "notes.txt"), text)
		}, 2},
		"failures cut short": {func(dir string, _ batch) string {
			return rewriteFile(t, files(t, dir, "failures")[0], cut)
		}, 2},
		"manifest cut short": {func(dir string, _ batch) string {
			return rewriteFile(t, filepath.Join(dir, tables.ManifestFile), cut)
		}, 2},
		"a batch copied": {func(dir string, b batch) string {
			for _, part := range partsFor(nil) {
				require.NoError(t, os.Link(b.stored(part), newBatch(dir, "zzzzzzzzzzzzzzzzz").stored(part)))
			}
			return newBatch(dir, "zzzzzzzzzzzzzzzzz").index()
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			dir, b := twoBatches(t)
			path := test.harm(dir, b)
			require.ErrorContains(t, Check(dir, true), path+" is damaged or foreign")
			harmed, gone := os.ReadFile(path)

			faults, err := Repair(dir)
			require.NoError(t, err)
			assert.True(t, slices.ContainsFunc(faults, func(f tables.Fault) bool { return f.Path == path }))
			kept, err := os.ReadFile(filepath.Join(dir, setAsideFolder, path[len(dir):]))
			assert.Equal(t, gone == nil, err == nil)
			assert.Equal(t, harmed, kept)
			require.NoError(t, Check(dir, true))
			assert.Len(t, all[results.Run](t, dir), test.left)

			require.NoError(t, opened(t, dir).Append([]*results.Record{record(0), record(1)}))
			assert.Len(t, all[results.Update](t, dir), 4)
			assert.Len(t, files(t, dir, "updates"), 2)
		})
	}
}

func TestStatusCountsADamagedBatchAsMissing(t *testing.T) {
	dir, b := twoBatches(t)
	require.NoError(t, os.Remove(b.stored(batchParts[0])))
	status, err := ReadStatus(dir)
	require.NoError(t, err)
	assert.Equal(t, Counts{Done: 1, Missing: 1}, status.Counts)
	assert.Equal(t, []tables.Fault{{Path: b.stored(batchParts[0]), Reason: "it is missing"}}, status.Faults)
}

func TestRepairLeavesOtherFoldersAlone(t *testing.T) {
	for _, manifest := range []string{"", "{not ours", `{"format_version": 3}`} {
		dir := t.TempDir()
		if manifest != "" {
			rewriteFile(t, filepath.Join(dir, tables.ManifestFile), func([]byte) []byte { return []byte(manifest) })
		}
		_, err := Repair(dir)
		require.ErrorIs(t, err, tables.ErrForeign)
		assert.NoDirExists(t, filepath.Join(dir, setAsideFolder))
	}
}

func TestAnyChangedBitOfRunsIsNoticed(t *testing.T) {
	dir, b := twoBatches(t)
	sound, err := os.ReadFile(b.index())
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		rewriteFile(t, b.index(), func([]byte) []byte {
			data := slices.Clone(sound)
			data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			return data
		})
		require.ErrorContains(t, Check(dir, false), b.index()+" is damaged")
	}
}
