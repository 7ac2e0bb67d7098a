package gpu

import (
	"context"
	"runtime"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/results"
)

func TestCallsThatWaitShareABatchAndGetTheirOwnRuns(t *testing.T) {
	var batches [][]experiments.Run
	q := &queue{trainAll: func(ctx context.Context, runs []experiments.Run, finished report) error {
		batches = append(batches, runs)
		for _, run := range runs {
			finished(run, nil, nil)
		}
		return ctx.Err()
	}}
	ended, end := context.WithCancel(t.Context())
	end()

	q.turn.Lock()
	var callers sync.WaitGroup
	for i, ctx := range []context.Context{t.Context(), ended, t.Context()} {
		callers.Go(func() {
			runs := []experiments.Run{{Seed: int64(i)}, {Seed: 9}}
			var reported []experiments.Run
			err := q.train(ctx, runs, func(run experiments.Run, _ *results.Record, _ error) {
				reported = append(reported, run)
			})
			assert.Equal(t, ctx.Err(), err, "one caller's end is not another's")
			assert.ElementsMatch(t, runs, reported)
		})
	}
	for waiting := 0; waiting < 3; runtime.Gosched() {
		q.mutex.Lock()
		waiting = len(q.waiting)
		q.mutex.Unlock()
	}
	q.turn.Unlock()
	callers.Wait()

	sizes := lo.Map(batches, func(runs []experiments.Run, _ int) int { return len(runs) })
	assert.Equal(t, []int{4}, sizes)
}
