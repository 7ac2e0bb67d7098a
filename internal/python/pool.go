package python

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/rewards"
)

// pool holds workers of one function. It starts one only when all are busy.
type pool struct {
	function *Function
	places   chan struct{}

	mutex    sync.Mutex
	idle     []*caller
	nextSeed uint32 // of the next worker that it starts
}

func newPool(f *Function, size int, seed uint32) *pool {
	return &pool{function: f, places: make(chan struct{}, size), nextSeed: seed}
}

func (p *pool) ask(r request) (*answer, error) {
	p.places <- struct{}{}
	defer func() { <-p.places }()
	if failure := p.function.failure.Load(); failure != nil {
		return nil, *failure
	}
	w, err := p.take()
	if err != nil {
		return nil, p.function.fail(err)
	}
	reply, err := w.score(r)
	if err != nil {
		return nil, p.function.fail(err)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, w)
	return reply, nil
}

func (p *pool) take() (*caller, error) {
	p.mutex.Lock()
	w, found := lo.Last(p.idle)
	p.idle = lo.DropRight(p.idle, 1)
	seed := p.nextSeed
	if !found {
		p.nextSeed++
	}
	p.mutex.Unlock()
	if found {
		return w, nil
	}
	return startWorker(p.function, seed)
}

// close ends the workers of a pool that has no request under way.
func (p *pool) close() {
	for _, w := range p.idle {
		w.dismiss()
	}
	p.idle = nil
}

// fail returns the function's first failure, which stops all its workers and answers every later
// request. A worker that was told to stop has not failed.
func (f *Function) fail(cause error) error {
	failure := fmt.Errorf("the %w: %s %w", rewards.ErrFunction, f.shortName(), cause)
	if !errors.Is(cause, context.Canceled) && f.failure.CompareAndSwap(nil, &failure) {
		dismissAll(f.liveWorkers())
	}
	return lo.FromPtrOr(f.failure.Load(), cause)
}

// running holds every worker of the process.
var running = struct {
	sync.Mutex
	workers map[*caller]bool
}{workers: map[*caller]bool{}}

// StopWorkers ends every worker, and waits for them. Calls that are under way return
// [context.Canceled]. A program need not call it before it exits: a worker ends with its parent.
func StopWorkers() { dismissAll(allWorkers()) }

func allWorkers() []*caller {
	running.Lock()
	defer running.Unlock()
	return lo.Keys(running.workers)
}

func (f *Function) liveWorkers() []*caller {
	return lo.Filter(allWorkers(), func(w *caller, _ int) bool { return w.function == f })
}

func dismissAll(workers []*caller) {
	var stopping sync.WaitGroup
	for _, w := range workers {
		stopping.Go(w.dismiss)
	}
	stopping.Wait()
}
