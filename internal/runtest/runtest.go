// Package runtest makes and trains small runs, for the tests of the devices.
package runtest

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

var solved = map[string]*oracles.Task{}

// Condition has the default settings on a built-in environment, with some changes.
func Condition(t testing.TB, env string, changes ...func(*settings.Settings)) *experiments.Condition {
	t.Helper()
	if solved[env] == nil {
		task, err := oracles.NewTask(envtest.Named(t, env))
		require.NoError(t, err)
		solved[env] = task
	}
	return ConditionOn(t, solved[env], changes...)
}

// ConditionOn is [Condition] on any task.
func ConditionOn(t require.TestingT, task *oracles.Task, changes ...func(*settings.Settings)) *experiments.Condition {
	given := settings.Default()
	for _, change := range changes {
		change(&given)
	}
	c, err := experiments.NewCondition("test", "arm", task, given)
	require.NoError(t, err)
	return c
}

// Brief makes a run that takes milliseconds.
func Brief(s *settings.Settings) {
	s.Start.Teacher = "none"
	s.Train.Updates = 4
	s.Eval.Cases = 16
	s.Eval.Samples = 3
	s.Eval.Episodes = 12
}

// TwoPhase sets that schedule.
func TwoPhase(s *settings.Settings) { s.Train.Schedule = "two_phase" }

// WithModel names a language model, which no Go test loads.
func WithModel(s *settings.Settings) { s.Policy.Model = "some/model" }

// Seeds returns a condition's first runs.
func Seeds(c *experiments.Condition, n int) []experiments.Run {
	runs := make([]experiments.Run, n)
	for seed := range runs {
		runs[seed] = experiments.Run{Condition: c, Seed: int64(seed)}
	}
	return runs
}

// Attempt returns each run's record and error, in the order of the runs.
func Attempt(t require.TestingT, device experiments.Device, runs ...experiments.Run) ([]*results.Record, []error) {
	records := make([]*results.Record, len(runs))
	errs := make([]error, len(runs))
	var mutex sync.Mutex
	finished := func(run experiments.Run, record *results.Record, err error) {
		mutex.Lock()
		defer mutex.Unlock()
		i := slices.Index(runs, run)
		assert.True(t, records[i] == nil && errs[i] == nil, "%v finished twice", run)
		records[i] = record
		errs[i] = err
	}
	require.NoError(t, device.Train(context.Background(), runs, finished))
	return records, errs
}

// Train returns the records of runs that must not fail.
func Train(t require.TestingT, device experiments.Device, runs ...experiments.Run) []*results.Record {
	records, errs := Attempt(t, device, runs...)
	for i, err := range errs {
		require.NoError(t, err)
		require.NotNil(t, records[i])
	}
	return records
}

// Last returns a record's last evaluation of a risk group.
func Last(record *results.Record, decoding, group string) results.Eval {
	for _, row := range slices.Backward(record.Evals) {
		if row.Decoding == decoding && row.Group == group {
			return row
		}
	}
	panic("no such evaluation")
}

// EstimatedBy sets the estimator.
func EstimatedBy(name string) func(*settings.Settings) {
	return func(s *settings.Settings) { s.Train.Estimator = name }
}

// Credit adds information gain to the reward.
func Credit(s *settings.Settings) {
	s.Reward["information_gain"] = rewards.TermSettings{Weight: rewards.Flat(0.2)}
}

// FadingCredit is [Credit] with a weight that falls to 0.
func FadingCredit(s *settings.Settings) {
	s.Reward["information_gain"] = rewards.TermSettings{Weight: rewards.Ramp{From: 0.3, To: 0, Over: 0.5}}
}

// RewardBy pays a formula.
func RewardBy(formula string) func(*settings.Settings) {
	return func(s *settings.Settings) {
		s.Reward = rewards.Settings{
			"x": {Term: "expression", Weight: rewards.Flat(1), Options: map[string]any{"formula": formula}},
		}
	}
}

// Band sets train.difficulty_band.
func Band(low, high float64) func(*settings.Settings) {
	return func(s *settings.Settings) { s.Train.DifficultyBand = []float64{low, high} }
}

// RequireFailuresAreIsolated checks that a device fails only the runs that go wrong.
func RequireFailuresAreIsolated(t *testing.T, device experiments.Device) {
	t.Helper()
	dividing := Condition(t, "refill", Brief, func(s *settings.Settings) {
		s.Reward["per_ask"] = rewards.TermSettings{
			Term:    "expression",
			Weight:  rewards.Flat(1),
			Options: map[string]any{"formula": "utility / asks"},
		}
	})
	diverging := Condition(t, "refill", Brief, func(s *settings.Settings) { s.Train.LearningRate = 1e30 })
	records, errs := Attempt(t, device,
		experiments.Run{Condition: dividing},
		experiments.Run{Condition: diverging},
		experiments.Run{Condition: Condition(t, "refill", Brief)})
	assert.ErrorContains(t, errs[0], `update 0: reward term "per_ask"`)
	assert.ErrorContains(t, errs[1], "update 1: the network diverged")
	assert.NoError(t, errs[2])
	assert.Equal(t, []bool{false, false, true}, []bool{records[0] != nil, records[1] != nil, records[2] != nil})
}
