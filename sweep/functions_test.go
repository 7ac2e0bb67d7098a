package sweep_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/python"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// withFunction loads a study whose function has some text, in a folder of its own.
func withFunction(t *testing.T, source string, set ...string) *sweep.Study {
	t.Helper()
	file := filepath.Join(t.TempDir(), "rewards.py")
	require.NoError(t, os.WriteFile(file, []byte(source), 0o666))
	return load(t, tiny, append(set, "reward.own.term=python", "reward.own.function="+file+":f")...)
}

func TestARunIDFollowsAFunctionsTextAndNotItsPlace(t *testing.T) {
	first := ids(withFunction(t, "f = len"))
	assert.Equal(t, first, ids(withFunction(t, "f = len")))
	assert.Equal(t, first, ids(withFunction(t, "f = len", "reward.own.timeout=5", "reward.own.signature=episode")))
	assert.NotEqual(t, first, ids(withFunction(t, "f = abs")))
	assert.NotEqual(t, first, ids(withFunction(t, "f = len", "reward.own.signature=trl")))
	assert.NotEqual(t, first, ids(withFunction(t, "f = len", "reward.own.deterministic=false")))
}

func TestPreparingAFolderKeepsTheFingerprintOfAFunction(t *testing.T) {
	dir := t.TempDir()
	study := withFunction(t, "raise SystemExit")
	require.NoError(t, study.Prepare(dir))
	manifest, err := records.ReadManifest(dir)
	require.NoError(t, err)
	require.NotContains(t, manifest.Conditions[0].Fingerprints, "own")

	// This is what a task that trains the study would store.
	manifest.Conditions[0].Fingerprints["own"] = 7
	store, err := records.Open(dir, manifest, study.YAML())
	require.NoError(t, err)
	first := results.Run{Key: study.Runs()[0].Key(), Settings: study.Conditions[0].SettingsJSON()}
	require.NoError(t, store.Append([]*results.Record{{Run: first}}))

	require.NoError(t, study.Prepare(dir))
	manifest, err = records.ReadManifest(dir)
	require.NoError(t, err)
	assert.InDelta(t, 7, manifest.Conditions[0].Fingerprints["own"], 0)
}

// This is for the race detector; python/tests has the function's other tests.
func TestRunsCallAFunctionAtOnceUntilItFails(t *testing.T) {
	if exec.Command("python3", "-c", "import sys; sys.exit(sys.version_info < (3, 10))").Run() != nil {
		t.Skip("this needs Python 3.10")
	}
	t.Cleanup(python.StopWorkers)
	const source = "import random\nf = lambda e: 1 / (random.random() > 0.001)"
	options := sweep.Options{Dir: t.TempDir(), Device: experiments.CPU(4)}
	study := withFunction(t, "f = lambda e: len(e.asked)", "seeds=8")
	assert.Equal(t, 8, run(t, study, options).Trained)

	options.Dir = t.TempDir()
	study = withFunction(t, source, "seeds=100", "reward.own.deterministic=false")
	progress, err := study.Run(t.Context(), options)
	require.ErrorIs(t, err, rewards.ErrFunction)
	assert.ErrorContains(t, err, "ZeroDivisionError")
	assert.Empty(t, progress.Failures)
	assert.Less(t, progress.Trained, 100)
}
