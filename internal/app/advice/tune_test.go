package advice_test

import (
	"context"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/results"
)

// watchedCPU keeps the runs of each call.
type watchedCPU struct {
	experiments.Device
	mutex sync.Mutex
	calls [][]experiments.Run
}

func (w *watchedCPU) Train(
	ctx context.Context, runs []experiments.Run, finished func(experiments.Run, *results.Record, error),
) error {
	w.mutex.Lock()
	w.calls = append(w.calls, runs)
	w.mutex.Unlock()
	return w.Device.Train(ctx, runs, finished)
}

func seedsOf(calls [][]experiments.Run) []int64 {
	return lo.Map(lo.Flatten(calls), func(run experiments.Run, _ int) int64 { return run.Seed })
}

func tune(ctx context.Context, t *testing.T, options advice.TuneOptions, set ...string) (*advice.Tuned, error) {
	t.Helper()
	study := load(t, append([]string{"start.stop=[0.7]", "train.updates=60"}, set...)...)
	return advice.Tune(ctx, study, study.Conditions[0], options)
}

func TestASearchFindsWhatMattersAndKeepsToItsBudget(t *testing.T) {
	device := &watchedCPU{Device: experiments.CPU(2)}
	options := advice.TuneOptions{Runs: 200, Device: device}
	found, err := tune(t.Context(), t, options)
	require.NoError(t, err)
	assert.Greater(t, found.Tuned.Value, found.Given.Value+0.2)
	assert.Zero(t, found.Tuned.RareCaseFailure)
	assert.False(t, found.AllFailed)
	assert.Len(t, found.Changes, len(found.Settings))
	rate, _ := lo.Find(found.Changes, func(c advice.Change) bool { return c.Key == "train.learning_rate" })
	assert.True(t, rate.Mattered)
	for _, change := range found.Changes {
		assert.True(t, *change.Gain > 0 || change.RareCaseFailure > 0, "undoing %s gains", change.Key)
	}
	assert.False(t, found.RareCasesWorse)

	runs := lo.Flatten(device.calls)
	assert.Equal(t, len(runs), found.Runs)
	assert.LessOrEqual(t, found.Runs, 200)
	given := runs[0].Condition.Settings()
	for _, run := range runs {
		settings := run.Condition.Settings()
		require.Greater(t, run.Seed, int64(1<<53))
		require.Equal(t, given.Start, settings.Start)
		train := settings.Train
		require.Equal(t, []int{60, 32, 8, 1},
			[]int{train.Updates, train.Cases, train.NumGenerations, train.NumIterations})
	}
	searching := len(device.calls) - 1 // The last gives the figures.
	assert.Empty(t, lo.Intersect(seedsOf(device.calls[:searching]), seedsOf(device.calls[searching:])))

	again, err := tune(t.Context(), t, advice.TuneOptions{Runs: 200, Device: experiments.CPU(1)})
	require.NoError(t, err)
	assert.Equal(t, found, again)
}

func TestASearchKeepsToTheStudysSpace(t *testing.T) {
	found, err := tune(t.Context(), t, advice.TuneOptions{Runs: 60},
		"tune={train.learning_rate: {from: 0.01, to: 0.02, log: true}, train: {scale_rewards: [batch, none]}}")
	require.NoError(t, err)
	assert.Len(t, found.Settings, 2)
	assert.GreaterOrEqual(t, found.Settings["train.learning_rate"], 0.01)
	assert.LessOrEqual(t, found.Settings["train.learning_rate"], 0.02)
	assert.Contains(t, []any{"batch", "none"}, found.Settings["train.scale_rewards"])
}

func TestASearchSaysWhenEverySettingFailsTheRareCases(t *testing.T) {
	found, err := tune(t.Context(), t, advice.TuneOptions{Runs: 30}, "tune={train.learning_rate: [1e-6, 1e-5]}")
	require.NoError(t, err)
	assert.True(t, found.AllFailed)
}

func TestASearchKeepsTheGivenSettingsIfNoneAreBetter(t *testing.T) {
	set := append([]string{"tune={train.learning_rate: [0, 1e30]}"}, learnable...)
	found, err := tune(t.Context(), t, advice.TuneOptions{Runs: 30}, set...)
	require.NoError(t, err)
	assert.Empty(t, found.Settings)
	assert.Equal(t, found.Given, found.Tuned)
}

func TestAnInterruptedSearchHasItsBestSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	found, err := tune(ctx, t, advice.TuneOptions{Progress: func(trained, _ int) {
		if trained == 60 {
			cancel()
		}
	}})
	require.ErrorIs(t, err, context.Canceled)
	assert.NotEmpty(t, found.Settings)
	assert.Nil(t, found.Tuned, "no figure comes from the seeds that chose the settings")
}
