package sweep_test

import (
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/refusal"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

const tiny = header + "policy: {hidden: [4]}\nstart: {teacher: none}\ntrain: {updates: 2}\neval: {cases: 2}\n"

func reloaded(t *testing.T, dir string) *sweep.Study {
	t.Helper()
	study, err := sweep.Load(filepath.Join(dir, "study.yaml"), sweep.LoadOptions{})
	require.NoError(t, err)
	return study
}

func TestTheFoldersStudyRerunsEverySeedThatIsPooled(t *testing.T) {
	dir := t.TempDir()
	run(t, load(t, tiny, "seeds=60"), sweep.Options{Dir: dir})
	run(t, load(t, tiny, "seeds=[100, 101]"), sweep.Options{Dir: dir})
	assert.Equal(t, sweep.Progress{Total: 62, Stored: 62}, run(t, reloaded(t, dir), sweep.Options{Dir: dir}))

	other := t.TempDir()
	run(t, load(t, tiny, "seeds=[7000]"), sweep.Options{Dir: other})
	_, err := records.Merge(dir, other)
	require.NoError(t, err)
	assert.Equal(t, sweep.Progress{Total: 63, Stored: 63}, run(t, reloaded(t, dir), sweep.Options{Dir: dir}))
}

func TestASweepOverThePresentValueReusesItsRuns(t *testing.T) {
	swept := load(t, tiny, "seeds=2", "sweep={train.beta: [0.02, 0.1]}")
	dir := t.TempDir()
	run(t, load(t, tiny, "seeds=2"), sweep.Options{Dir: dir})
	assert.Equal(t, sweep.Progress{Total: 4, Stored: 2, Reused: 2, Trained: 2}, run(t, swept, sweep.Options{Dir: dir}))

	fresh := t.TempDir()
	run(t, swept, sweep.Options{Dir: fresh})
	assert.Subset(t, rows(t, dir), rows(t, fresh))
	for _, trained := range stored[results.Run](t, fresh) {
		want, err := records.ReadWeights(fresh, trained.RunID)
		require.NoError(t, err)
		got, err := records.ReadWeights(dir, trained.RunID)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

// editedBonus stands for a constant in the code of a user's term.
var editedBonus atomic.Int64

func init() {
	rewards.Register("edited", "", struct{}{}, func(*oracles.Oracle, struct{}) (rewards.Term, error) {
		bonus := float64(editedBonus.Load())
		return rewards.Term{Reward: func(step *envs.Transition) float64 {
			if step.Done {
				return bonus
			}
			return 0
		}}, nil
	})
}

func TestRunsOfATermAreNotReusedOnceItsCodeIsEdited(t *testing.T) {
	const study = tiny + "seeds: 1\nreward: {mine: {term: edited, weight: 1}}\n"
	options := sweep.Options{Dir: t.TempDir()}
	editedBonus.Store(1)
	run(t, load(t, study), options)
	assert.Equal(t, 1, run(t, load(t, study), options).Stored)

	editedBonus.Store(2)
	_, err := load(t, study).Run(t.Context(), options)
	require.ErrorIs(t, err, refusal.Err)
	require.ErrorContains(t, err, `the reward term "mine" pays differently now`)
	assert.EqualError(t, load(t, study).Check(options), err.Error())

	other := t.TempDir()
	run(t, load(t, study, "seeds=[1]"), sweep.Options{Dir: other})
	_, err = records.Merge(options.Dir, other)
	assert.ErrorIs(t, err, records.ErrConflict)
}

// Stored folders hold these numbers, and would be refused if they changed.
func TestFingerprintsStayAsStored(t *testing.T) {
	for env, want := range map[string]float64{
		"titration": 170.76782762774303,
		"workup":    591.9304023087562,
		"emergency": -3488.930527087314,
		"disaster":  685.0386029371824,
	} {
		dir := t.TempDir()
		require.NoError(t, load(t, tiny, "env="+env).Prepare(dir))
		manifest, err := records.ReadManifest(dir)
		require.NoError(t, err)
		assert.InDelta(t, want, manifest.Conditions[0].Fingerprints["outcome"], 1e-9, env)
	}
}
