package records

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/results"
)

// withAdapter returns a record whose adapter is one file in a folder.
func withAdapter(t *testing.T, seed int64, folder, content string) *results.Record {
	t.Helper()
	require.NoError(t, os.MkdirAll(folder, 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "weights"), []byte(content), 0o666))
	made := record(seed)
	made.Adapter = folder
	return made
}

func storedAdapter(t *testing.T, dir, runID string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(AdapterDir(dir, runID), "weights"))
	require.NoError(t, err)
	return string(content)
}

func TestAnAdapterIsStoredWithItsRun(t *testing.T) {
	dir := t.TempDir()
	store := opened(t, dir)
	withAdapter(t, 1, AdapterDir(dir, "run1"), "a dead writer's")
	trained := withAdapter(t, 1, filepath.Join(CheckpointDir(dir, "run1"), "adapter"), "first")
	callers := withAdapter(t, 2, t.TempDir(), "second")
	require.NoError(t, store.Append([]*results.Record{trained, callers}))

	assert.Equal(t, "first", storedAdapter(t, dir, "run1"))
	assert.Equal(t, "second", storedAdapter(t, dir, "run2"))
	assert.NoDirExists(t, CheckpointDir(dir, "run1"))
	assert.DirExists(t, callers.Adapter, "only checkpoints are removed")

	require.NoError(t, store.Append([]*results.Record{withAdapter(t, 1, t.TempDir(), "late")}))
	assert.Equal(t, "first", storedAdapter(t, dir, "run1"), "a stored run does not change")

	merged := filepath.Join(t.TempDir(), "merged")
	_, err := Merge(merged, dir)
	require.NoError(t, err)
	assert.Equal(t, "second", storedAdapter(t, merged, "run2"))
}

func TestARunIsNotStoredWithoutItsAdapter(t *testing.T) {
	dir := t.TempDir()
	lost := record(1)
	lost.Adapter = filepath.Join(dir, "nowhere")
	require.Error(t, opened(t, dir).Append([]*results.Record{lost}))
	assert.Empty(t, all[results.Run](t, dir))
}
