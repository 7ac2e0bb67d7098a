package python

import (
	"sync"

	"github.com/samber/lo"
)

// caller is a worker that has loaded a reward function.
type caller struct {
	*Worker
	names     *names // of its last request
	takesText bool
	columns   columns
}

// spares are the workers of a function that have served a run, and can fork a new process for another.
type spares struct {
	mutex   sync.Mutex
	workers []*Worker
}

// take returns nil if there is none.
func (s *spares) take() *Worker {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for len(s.workers) > 0 {
		w := s.workers[0]
		s.workers = s.workers[1:]
		if !w.IsStopped() {
			return w
		}
	}
	return nil
}

// retire ends the process in which a worker has run the function, and keeps the worker if that outlives it.
func (s *spares) retire(w *Worker) {
	if w.AskWithin(patience.Seconds(), nil, new(Reply), WhileLoading) == nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.workers = append(s.workers, w)
	}
}

func startCaller(f *Function, seed uint32) (c *caller, err error) {
	first := greeting{Code: f.code, Signature: f.Signature, Seed: seed}
	var reply answer
	w := f.spares.take()
	if w == nil {
		w, err = f.program.Start(first, &reply)
	} else {
		err = w.Ask(first, &reply, WhileLoading)
	}
	return &caller{Worker: w, takesText: reply.TakesText}, err
}

func (c *caller) score(r request) (*answer, error) {
	if r.Names == c.names {
		r.Names = nil
	} else {
		c.names = r.Names
	}
	c.columns.set(r.binding.task.Spec(), r.episodes)
	if c.takesText {
		c.columns.addDialogues(r.binding.game, r.episodes)
	}
	r.Texts = c.columns.texts
	r.columns = c.columns.inOrder()
	r.Lengths = lo.Map(r.columns, func(column []byte, _ int) int { return len(column) })
	reply := new(answer)
	return reply, c.Ask(&r, reply, r.where)
}
