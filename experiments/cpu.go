package experiments

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/cores"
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

// ErrNeedsModelDevice is the error of a device that is given a language model, and cannot train one.
var ErrNeedsModelDevice = errors.New(
	"this device trains only the compact network: give policy.model to the whole study")

// CPU returns the device that trains so many runs at a time, one on each core.
func CPU(workers int) Device { return cpu{max(workers, 1)} }

type cpu struct{ workers int }

func (d cpu) String() string { return fmt.Sprintf("CPU, workers: %d", d.workers) }

func (cpu) Check(c *Condition) error {
	if c.settings.Policy.IsModel() {
		return ErrNeedsModelDevice
	}
	return nil
}

func (d cpu) Train(ctx context.Context, runs []Run, finished func(Run, *results.Record, error)) error {
	jobs := shareStarts(ctx, runs, d.workers)
	workersOfARun := max(d.workers/max(len(runs), 1), 1) // Only an environment in Python can use several.
	cores.InOrder(ctx, d.workers, len(jobs), func(i int) {
		job := jobs[i]
		jobs[i].start = nil // This frees the start with its last run.
		record, err := cores.Guard(func() (*results.Record, error) { return job.train(ctx, workersOfARun) })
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
	sharers := ByStart(runs)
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

func (j job) train(ctx context.Context, workers int) (*results.Record, error) {
	if err := (cpu{}).Check(j.Condition); err != nil {
		return nil, err
	}
	start, err := j.start.network()
	if err != nil {
		return nil, fmt.Errorf("warm start: %w", err)
	}
	run, release, err := j.Open(workers)
	if err != nil {
		return nil, err
	}
	defer release()
	policy := run.Condition.newPolicy(start)
	defer policy.Release()
	t := newTrainer(run, policy)
	t.record.evaluator.start = j.start
	return t.train(ctx, "cpu")
}
