package python

import (
	"sync"

	"github.com/samber/lo"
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
	if err := p.function.program.Failure(); err != nil {
		return nil, err
	}
	w, err := p.take()
	if err != nil {
		return nil, p.function.program.Fail(err)
	}
	reply, err := w.score(r)
	if err != nil {
		return nil, p.function.program.Fail(err)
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
	return startCaller(p.function, seed)
}

// close ends the processes of a pool that has no request under way.
func (p *pool) close() {
	for _, w := range p.idle {
		p.function.spares.retire(w.Worker)
	}
	p.idle = nil
}
