package advice

import (
	"context"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// scriptedCPU trains as the CPU does, and then says which of the forecast's seeds fell short.
type scriptedCPU struct {
	experiments.Device
	isShort func(n int64) bool
}

func (d scriptedCPU) Train(
	ctx context.Context, runs []experiments.Run, finished func(experiments.Run, *results.Record, error),
) error {
	return d.Device.Train(ctx, runs, func(run experiments.Run, record *results.Record, err error) {
		for i := range record.Evals {
			record.Evals[i].Regret = lo.Ternary(d.isShort(run.Seed-forecastSeeds), 1.0, 0)
		}
		finished(run, record, err)
	})
}

func TestAForecastTakesMoreSeedsWhileItIsUnsure(t *testing.T) {
	oracle, err := oracles.New(envtest.Builtin(t, "titration"))
	require.NoError(t, err)
	given := settings.Default()
	given.Start.Teacher = "none"
	given.Train.Updates = 1
	given.Eval.Cases = 2
	c, err := experiments.NewCondition("c", "arm", oracle.Task, given)
	require.NoError(t, err)

	for _, test := range []struct {
		isShort func(int64) bool
		outcome string
		seeds   int
	}{
		{func(n int64) bool { return n < 2 }, Reaches, 8},
		{func(n int64) bool { return n < 3 }, Reaches, 16},
		{func(n int64) bool { return n%2 == 0 }, Unsure, 32},
		{func(n int64) bool { return n >= 5 }, Fails, 24},
		{func(n int64) bool { return n >= 2 }, Fails, 8},
	} {
		device := scriptedCPU{Device: experiments.CPU(1), isShort: test.isShort}
		scripted := &piloter{device: device, bar: failure.Bar{Regret: 0.5}, seeds: 8}
		f, err := scripted.forecast(t.Context(), c)
		require.NoError(t, err)
		assert.Equal(t, []any{test.outcome, test.seeds}, []any{f.Outcome, f.Seeds})
	}
}
