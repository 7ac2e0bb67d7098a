// Package storing puts into a results folder what studies and language models both store.
package storing

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/results"
)

// A batch is stored once it is this large or this old. Larger batches mean fewer
// files, and more to do again after a crash. The age starts low and doubles, so
// that a sweep that is killed early and often still gets on.
const (
	BatchRows     = 300_000
	firstBatchAge = time.Second
	maxBatchAge   = 30 * time.Second
)

// Batcher gathers finished runs into batches. It is safe for concurrent use.
type Batcher struct {
	store *records.Store
	rows  int // of a full batch
	stop  context.CancelCauseFunc
	done  chan struct{}
	clock sync.WaitGroup

	mutex   sync.Mutex
	pending batch
	since   time.Time // when the last batch was taken
	err     error     // the first in storing
}

// batch is runs that have ended, and are not stored yet.
type batch struct {
	records  []*results.Record
	failures []results.Failure
	rows     int
	journal  *records.Journal // of those that were promised, if any
}

// Start returns a batcher, which must be closed, and a context that also ends if
// storing fails.
func Start(ctx context.Context, store *records.Store, rows int) (context.Context, *Batcher) {
	b := &Batcher{
		store: store,
		rows:  rows,
		done:  make(chan struct{}),
		since: time.Now(),
	}
	ctx, b.stop = context.WithCancelCause(ctx)
	b.clock.Go(b.storeInTime)
	return ctx, b
}

// Add stores a full batch on the goroutine that filled it, so that work cannot run
// ahead of a slow disk.
func (b *Batcher) Add(record *results.Record) {
	b.put(b.takeIf(func() bool { return b.join(record) }))
}

// Promise is Add, for a run whose result someone is about to be told. Once it has returned, the
// run is stored even if this process is killed, by the next that opens the folder.
func (b *Batcher) Promise(record *results.Record) (err error) {
	b.put(b.takeIf(func() bool {
		if b.pending.journal == nil {
			b.pending.journal, err = b.store.NewJournal()
		}
		if err == nil {
			err = b.pending.journal.Add(record)
		}
		return b.join(record)
	}))
	if err != nil {
		b.fail(err)
	}
	return err
}

// join adds a run to the pending batch, and reports whether that is now full.
func (b *Batcher) join(record *results.Record) bool {
	b.pending.records = append(b.pending.records, record)
	b.pending.rows += record.Size()
	return b.pending.rows >= b.rows
}

// Fail records why a run could not be finished.
func (b *Batcher) Fail(key results.Key, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.pending.failures = append(b.pending.failures, results.Failure{Key: key, Error: err.Error()})
}

// Close stores what is left, and returns the first error in storing.
func (b *Batcher) Close() error {
	close(b.done)
	b.clock.Wait()
	b.put(b.takeIf(func() bool { return true }))
	b.stop(nil)
	return b.err
}

// storeInTime stores batches by their age, even while no run ends.
func (b *Batcher) storeInTime() {
	age := firstBatchAge
	ticks := time.Tick(firstBatchAge / 10)
	for {
		select {
		case <-b.done:
			return
		case <-ticks:
			due := b.takeIf(func() bool { return time.Since(b.since) >= age })
			if due.rows+len(due.failures) > 0 {
				b.put(due)
				age = min(2*age, maxBatchAge)
			}
		}
	}
}

// takeIf calls due under the lock, and if it says so takes the pending runs.
func (b *Batcher) takeIf(due func() bool) (taken batch) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if due() && b.pending.rows+len(b.pending.failures) > 0 {
		taken = b.pending
		b.pending = batch{}
		b.since = time.Now()
	}
	return taken
}

// put stores a batch, or else ends the context.
func (b *Batcher) put(taken batch) {
	err := b.store.Append(taken.records)
	if taken.journal != nil {
		err = cmp.Or(err, taken.journal.Close(err == nil))
	}
	if err == nil && len(taken.failures) > 0 {
		err = b.store.PutFailures(taken.failures)
	}
	if err != nil {
		b.fail(err)
	}
}

func (b *Batcher) fail(err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.err = cmp.Or(b.err, err)
	b.stop(err)
}
