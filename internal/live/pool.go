package live

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/python"
	"github.com/rewardlab/rewardlab/rewards"
)

// pool has the workers of one class or function. The points of a sweep share it, and so do all their runs.
type pool struct {
	*python.Program
	folder string
	mutex  sync.Mutex
	idle   []*python.Worker
}

func newPool(d *definition) *pool {
	blame := func(cause error) error { return failure{fmt.Errorf("the environment %v %w", d.code, cause)} }
	folder := lo.Ternary(d.code.Path == "", d.Path, filepath.Dir(d.code.Path))
	return &pool{Program: python.NewProgram(d.code.String(), folder, d.Timeout, blame), folder: d.Path}
}

// failure stops a study, as that of a reward function does.
type failure struct{ error }

func (f failure) Unwrap() []error { return []error{f.error, rewards.ErrFunction} }

// take starts a worker only if none is idle, or if it must be new.
func (p *pool) take(isNew bool) (*python.Worker, error) {
	if err := p.Failure(); err != nil {
		return nil, err
	}
	p.mutex.Lock()
	p.idle = slices.DeleteFunc(p.idle, (*python.Worker).IsStopped)
	w, found := lo.Last(p.idle)
	isReused := found && !isNew
	if isReused {
		p.idle = lo.DropRight(p.idle, 1)
	}
	p.mutex.Unlock()
	if isReused {
		return w, nil
	}
	return p.Start(greeting{Plays: true, Folder: p.folder}, new(python.Reply))
}

// giveBack keeps a worker for the next session, unless there is one for each core already.
func (p *pool) giveBack(w *python.Worker) {
	if w.IsStopped() || w.Ask(request{Op: "close"}, new(python.Reply), python.WhileLoading) != nil {
		return // Its episodes were played, so no result is in doubt.
	}
	p.mutex.Lock()
	isNeeded := len(p.idle) < runtime.GOMAXPROCS(0)
	if isNeeded {
		p.idle = append(p.idle, w)
	}
	p.mutex.Unlock()
	if !isNeeded {
		w.Dismiss()
	}
}

// dismiss ends the workers of a pool that has no session.
func (p *pool) dismiss() {
	for _, w := range p.idle {
		w.Dismiss()
	}
	p.idle = nil
}
