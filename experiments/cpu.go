package experiments

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rewardlab/rewardlab/results"
)

// Device trains runs.
type Device interface {
	// Check refuses a condition that the device cannot train.
	Check(c *Condition) error
	// Train trains the runs, and reports each to finished, from any goroutine:
	// with its record, or with the reason it failed. It stops early when ctx ends
	// or the device itself fails, and returns once every call has returned.
	Train(ctx context.Context, runs []Run, finished func(Run, *results.Record, error)) error
}

// CPU returns the device that trains so many runs at a time, one on each core.
func CPU(workers int) Device { return cpu{max(workers, 1)} }

type cpu struct{ workers int }

func (d cpu) String() string { return fmt.Sprintf("CPU, workers: %d", d.workers) }

func (cpu) Check(c *Condition) error {
	if c.settings.Policy.IsModel() {
		return errNeedsModelDevice
	}
	return nil
}

func (d cpu) Train(ctx context.Context, runs []Run, finished func(Run, *results.Record, error)) error {
	jobs := shareStarts(ctx, runs, d.workers)
	parallel(ctx, d.workers, len(jobs), func(i int) {
		job := jobs[i]
		jobs[i].start = nil // This frees the start with its last run.
		record, err := guarded(func() (*results.Record, error) { return job.train(ctx) })
		if err == nil || ctx.Err() == nil {
			finished(job.Run, record, err)
		}
	})
	return ctx.Err()
}

// job is a run with the start policy that it may share.
type job struct {
	Run
	start *sharedStart
}

// shareStarts orders the runs so that each start is made once, and is soon freed. It
// takes as many starts at a time as there are workers, and has their runs take turns,
// so that no worker waits for a start that another is making.
func shareStarts(ctx context.Context, runs []Run, workers int) []job {
	sharers := byStart(runs)
	jobs := make([]job, 0, len(runs))
	for window := range slices.Chunk(sharers, workers) {
		starts := make([]*sharedStart, len(window))
		longest := 0
		for i, runs := range window {
			starts[i] = newSharedStart(ctx, runs[0])
			longest = max(longest, len(runs))
		}
		for turn := range longest {
			for i, runs := range window {
				if turn < len(runs) {
					jobs = append(jobs, job{Run: runs[turn], start: starts[i]})
				}
			}
		}
	}
	return jobs
}

func (j job) train(ctx context.Context) (*results.Record, error) {
	if err := (cpu{}).Check(j.Condition); err != nil {
		return nil, err
	}
	start, err := j.start.network()
	if err != nil {
		return nil, fmt.Errorf("warm start: %w", err)
	}
	policy := j.Condition.newPolicy(start)
	defer policy.Release()
	run, release := j.withOwnFunctions()
	defer release()
	t := newTrainer(run, policy)
	t.evaluator.start = j.start
	return t.train(ctx, "cpu")
}

// guarded turns a panic, such as one in a user's term, into the failure of one run.
func guarded[T any](work func() (T, error)) (result T, err error) {
	defer func() {
		cause := recover()
		if cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// parallel calls work for 0 to n-1, starting them in order, until ctx ends.
func parallel(ctx context.Context, workers, n int, work func(i int)) {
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
