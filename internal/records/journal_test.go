package records

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/results"
)

func TestOnlyADeadWritersJournalIsRecovered(t *testing.T) {
	dir := t.TempDir()
	store := opened(t, dir)
	journal, err := store.NewJournal()
	require.NoError(t, err)
	var records []*results.Record
	for seed := range int64(3) {
		records = append(records, record(seed))
		records[seed].Run.Settings = labelled("a")[0].Settings
		require.NoError(t, journal.Add(records[seed]))
	}
	recovered, err := Recover(dir)
	require.NoError(t, err)
	assert.Zero(t, recovered)

	// The writer stores its first run, and dies while it writes the last into the journal.
	require.NoError(t, store.Append(records[:1]))
	require.NoError(t, journal.Close(false))
	info, err := os.Stat(journal.path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(journal.path, info.Size()-5))
	require.True(t, HasJournal(dir))

	assert.Equal(t, 2, opened(t, dir).Len())
	assert.False(t, HasJournal(dir))
	assert.ElementsMatch(t, append(records[0].Episodes, records[1].Episodes...), all[results.Episode](t, dir))
	assert.NoError(t, Check(dir, true))
}
