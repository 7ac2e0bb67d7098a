package sweep

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/results"
)

// A batch is stored once it is this large or this old. Larger batches mean fewer
// files, and more to train again after a crash. The age starts low and doubles,
// so that a sweep that is killed early and often still gets on.
const (
	firstBatchAge = time.Second
	maxBatchAge   = 30 * time.Second
)

// batchRows is a variable so that a test can be killed in the middle of storing.
var batchRows = 300_000

// collector gathers finished runs into batches.
type collector struct {
	store  *results.Store
	report func(Progress)
	stop   context.CancelCauseFunc

	mutex    sync.Mutex
	progress Progress
	pending  batch
	since    time.Time // when the last batch was taken
	err      error     // the first in storing
}

// batch is runs that have ended, and are not stored yet.
type batch struct {
	records  []*results.Record
	failures []results.Failure
	rows     int
}

// finished stores a full batch on the worker that filled it, so training cannot
// run ahead of a slow disk.
func (c *collector) finished(run experiments.Run, record *results.Record, err error) {
	c.put(c.takeIf(func() bool {
		if err != nil {
			c.progress.Failures = append(c.progress.Failures, Failure{run, err})
			c.pending.failures = append(c.pending.failures, results.Failure{Key: run.Key(), Error: err.Error()})
		} else {
			c.progress.Trained++
			c.pending.records = append(c.pending.records, record)
			c.pending.rows += record.Size()
		}
		c.notify()
		return c.pending.rows >= batchRows
	}))
}

// storeInTime stores batches by their age, even while no run ends. The function
// that it returns stops that, and waits for any batch under way.
func (c *collector) storeInTime() (stop func()) {
	c.since = time.Now()
	done := make(chan struct{})
	var clock sync.WaitGroup
	clock.Go(func() {
		age, ticks := firstBatchAge, time.Tick(firstBatchAge/10)
		for {
			select {
			case <-done:
				return
			case <-ticks:
				if due := c.takeIf(func() bool { return time.Since(c.since) >= age }); due.rows+len(due.failures) > 0 {
					c.put(due)
					age = min(2*age, maxBatchAge)
				}
			}
		}
	})
	return func() {
		close(done)
		clock.Wait()
	}
}

// takeIf calls due under the lock, and if it says so takes the pending runs.
func (c *collector) takeIf(due func() bool) (taken batch) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if due() && c.pending.rows+len(c.pending.failures) > 0 {
		taken, c.pending, c.since = c.pending, batch{}, time.Now()
	}
	return taken
}

// put stores a batch, or else stops the sweep.
func (c *collector) put(b batch) {
	err := c.store.Append(b.records)
	if err == nil && len(b.failures) > 0 {
		err = c.store.PutFailures(b.failures)
	}
	if err != nil {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.err = cmp.Or(c.err, err)
		c.stop(err)
	}
}

func (c *collector) notify() {
	if c.report != nil {
		c.report(c.progress)
	}
}
