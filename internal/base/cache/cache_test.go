package cache

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fresh turns on an empty cache that keeps everything.
func fresh(t *testing.T) {
	t.Helper()
	t.Setenv("REWARDLAB_CACHE", t.TempDir())
	Enable()
	worthKeeping = 0
	maxBytes = 1 << 20
}

// computes fills a table of 80 bytes, and reports whether that took computing.
func computes(t *testing.T, key string) (computed bool) {
	t.Helper()
	table := make([]float64, 10)
	assert.NoError(t, Fill(key, func() error {
		assert.Equal(t, make([]float64, 10), table)
		table[3] = 0.5
		computed = true
		return nil
	}, BytesOf(table), BytesOf(nil)))
	assert.Equal(t, []float64{3: 0.5, 9: 0}, table)
	return computed
}

func entries(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*"+entrySuffix))
	require.NoError(t, err)
	return paths
}

func TestManyAtOnceComputeOnce(t *testing.T) {
	fresh(t)
	var count atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if computes(t, "a") {
				count.Add(1)
			}
		})
	}
	group.Wait()
	assert.EqualValues(t, 1, count.Load())
	assert.True(t, computes(t, "b"))
	program = "another build"
	assert.True(t, computes(t, "a"))
}

func TestADamagedEntryIsComputedAgain(t *testing.T) {
	fresh(t)
	for _, damage := range []func([]byte) []byte{
		func(entry []byte) []byte { return entry[:40] },
		func(entry []byte) []byte { return append([]byte{1}, entry[1:]...) },
	} {
		computes(t, "a")
		entry, err := os.ReadFile(entries(t)[0])
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(entries(t)[0], damage(entry), 0o600))
		assert.True(t, computes(t, "a"))
		assert.False(t, computes(t, "a"))
	}
}

func TestTheEntryUnusedLongestGoes(t *testing.T) {
	fresh(t)
	maxBytes = 200
	computes(t, "a")
	computes(t, "b")
	for _, path := range entries(t) {
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	computes(t, "a")
	computes(t, "c")
	assert.False(t, computes(t, "a"))
	assert.True(t, computes(t, "b"))
}

func TestAValueIsKeptButNoFailureOrQuickResult(t *testing.T) {
	fresh(t)
	answer := func(value string, failure error) string {
		result, err := Value("key", func() (string, error) { return value, failure })
		assert.Equal(t, failure, err)
		return result
	}
	answer("failed", errors.New("no"))
	worthKeeping = time.Hour
	assert.Equal(t, "quick", answer("quick", nil))
	worthKeeping = 0
	assert.Equal(t, "kept", answer("kept", nil))
	assert.Equal(t, "kept", answer("later", nil))
}

func TestACacheThatIsOffOrUnusableOnlyComputes(t *testing.T) {
	fresh(t)
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for _, setting := range []string{"off", file} {
		t.Setenv("REWARDLAB_CACHE", setting)
		Enable()
		assert.True(t, computes(t, "a"))
		assert.True(t, computes(t, "a"))
	}
}
