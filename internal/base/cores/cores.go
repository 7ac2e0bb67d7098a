// Package cores shares independent tasks out among the processor's cores.
package cores

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Share is [ShareAmong] all the cores.
func Share(tasks int, work func(task int) error) error {
	return ShareAmong(runtime.GOMAXPROCS(0), tasks, work)
}

// ShareAmong does so many tasks, one on each of so many cores, and returns the first error. It turns a panic
// into an error too, since a user's reward term may panic, and no caller can recover on another goroutine.
func ShareAmong(cores, tasks int, work func(task int) error) error {
	var group errgroup.Group
	group.SetLimit(cores)
	for task := range tasks {
		group.Go(func() error {
			_, err := Guard(func() (any, error) { return nil, work(task) })
			return err
		})
	}
	return group.Wait()
}

// Guard turns a panic, such as one in a user's term, into an error.
func Guard[T any](work func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// InOrder calls work for 0 to n-1, starting them in order, until ctx ends.
func InOrder(ctx context.Context, workers, n int, work func(i int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(workers, n) {
		group.Go(func() {
			for i := next.Add(1) - 1; i < int64(n) && ctx.Err() == nil; i = next.Add(1) - 1 {
				work(int(i))
			}
		})
	}
	group.Wait()
}
