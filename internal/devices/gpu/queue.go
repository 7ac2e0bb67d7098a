package gpu

import (
	"cmp"
	"context"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/results"
)

// report takes a run with its record, or with the reason it failed.
type report = func(experiments.Run, *results.Record, error)

// queue lets several goroutines use one GPU. The calls that arrive while it is busy are trained together, since a
// batch takes no longer for being full.
type queue struct {
	trainAll func(context.Context, []experiments.Run, report) error

	turn    sync.Mutex // is held while the GPU trains
	mutex   sync.Mutex // guards waiting
	waiting []*call
}

type call struct {
	ctx      context.Context
	runs     []experiments.Run
	finished report
	err      error
}

func (q *queue) train(ctx context.Context, runs []experiments.Run, finished report) error {
	own := &call{ctx: ctx, runs: runs, finished: finished}
	q.mutex.Lock()
	q.waiting = append(q.waiting, own)
	q.mutex.Unlock()

	q.turn.Lock()
	defer q.turn.Unlock()
	calls := q.takeIfWaiting(own)
	if len(calls) > 0 {
		err := q.serve(calls)
		for _, c := range calls {
			c.err = err
		}
	}
	return cmp.Or(ctx.Err(), own.err)
}

// takeIfWaiting empties the queue, unless an earlier turn has served the call.
func (q *queue) takeIfWaiting(own *call) (calls []*call) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if lo.Contains(q.waiting, own) {
		calls, q.waiting = q.waiting, nil
	}
	return calls
}

// serve goes on for as long as any of the calls is wanted.
func (q *queue) serve(calls []*call) error {
	var runs []experiments.Run
	callers := map[experiments.Run][]*call{}
	for _, c := range calls {
		for _, run := range c.runs {
			callers[run] = append(callers[run], c)
		}
		runs = append(runs, c.runs...)
	}
	ctx, stop := whileAnyLasts(calls)
	defer stop()
	return q.trainAll(ctx, lo.Uniq(runs), func(run experiments.Run, record *results.Record, err error) {
		for _, c := range callers[run] {
			c.finished(run, record, err)
		}
	})
}

func whileAnyLasts(calls []*call) (context.Context, context.CancelFunc) {
	if len(calls) == 1 {
		return context.WithCancel(calls[0].ctx) // This has ended already, if its call has.
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		for _, c := range calls {
			select {
			case <-c.ctx.Done():
			case <-ctx.Done():
			}
		}
	}()
	return ctx, stop
}
