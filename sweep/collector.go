package sweep

import (
	"context"
	"sync"
	"time"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/results"
)

// A batch is stored once it is this large or this old. Larger batches mean fewer
// files, and more to train again after a crash.
const (
	batchRows = 300_000
	batchAge  = 30 * time.Second
)

// collector gathers finished runs into batches.
type collector struct {
	store  *results.Store
	report func(Progress)
	stop   context.CancelCauseFunc

	mutex    sync.Mutex
	progress Progress
	pending  batch
	since    time.Time
}

// batch is runs that have ended, and are not stored yet.
type batch struct {
	records  []*results.Record
	failures []results.Failure
	rows     int
}

func (b batch) store(store *results.Store) error {
	if err := store.Append(b.records); err != nil || len(b.failures) == 0 {
		return err
	}
	return store.PutFailures(b.failures)
}

// finished stores a full batch on the worker that filled it, so training cannot
// run ahead of a slow disk.
func (c *collector) finished(run experiments.Run, record *results.Record, err error) {
	if err := c.add(run, record, err).store(c.store); err != nil {
		c.stop(err)
	}
}

func (c *collector) add(run experiments.Run, record *results.Record, err error) (full batch) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	defer c.notify()
	if err != nil {
		c.progress.Failures = append(c.progress.Failures, Failure{run, err})
		c.pending.failures = append(c.pending.failures, results.Failure{Key: run.Key(), Error: err.Error()})
	} else {
		c.progress.Trained++
		c.pending.records = append(c.pending.records, record)
		c.pending.rows += record.Size()
	}
	if c.pending.rows >= batchRows || time.Since(c.since) >= batchAge {
		full, c.pending, c.since = c.pending, batch{}, time.Now()
	}
	return full
}

func (c *collector) notify() {
	if c.report != nil {
		c.report(c.progress)
	}
}
