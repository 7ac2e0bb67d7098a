package models

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
)

// minPatience is the fewest failures in a row at which a server counts as down.
const minPatience = 8

// Each does n jobs, so many at once, and tells done of each, one call at a time. A job
// that fails does not stop the others, unless so many fail in a row that the server must
// be down or the request wrong. Each returns why it stopped early.
func Each(
	ctx context.Context,
	concurrency, n int,
	job func(ctx context.Context, i int) error,
	done func(i int, err error),
) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var workers errgroup.Group
	workers.SetLimit(concurrency)
	var mutex sync.Mutex
	failures := 0
	for i := 0; i < n && ctx.Err() == nil; i++ {
		workers.Go(func() error {
			err := job(ctx, i)
			mutex.Lock()
			defer mutex.Unlock()
			if err != nil && ctx.Err() != nil { // The job was stopped, and has not failed.
				return nil
			}
			done(i, err)
			if err == nil {
				failures = 0
				return nil
			}
			failures++
			if failures >= max(minPatience, 2*concurrency) {
				stop(fmt.Errorf("stopped after %d failures in a row, the last: %w", failures, err))
			}
			return nil
		})
	}
	_ = workers.Wait() // No worker returns an error.
	return context.Cause(ctx)
}
