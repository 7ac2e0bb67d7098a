package python

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/worker"
)

// Worker is a process that runs a [Program]. It takes one request at a time.
type Worker struct {
	program   *Program
	process   *worker.Process
	status    status
	notesRead int // the bytes of its status that the program's sources have taken in
	reaped    chan struct{}
}

// Reply is part of every answer.
type Reply struct {
	Error string `json:"error"`
}

func (r *Reply) failure() string { return r.Error }

// Answer is a struct that embeds a [Reply].
type Answer interface{ failure() string }

// patience is how long a worker may take to exit by itself, as it does at the end of its requests.
const patience = time.Second

// Start starts a worker, and sends it a first message.
func (p *Program) Start(greeting any, reply Answer) (*Worker, error) {
	w := &Worker{program: p, reaped: make(chan struct{})}
	if err := w.launch(); err != nil {
		return nil, fmt.Errorf("could not be started: %w\nREWARDLAB_PYTHON names the Python to use", err)
	}
	defer w.status.unlink() // The worker has opened it by then.
	if err := w.Ask(modules(), new(Reply), WhileLoading); err != nil {
		return nil, err
	}
	return w, w.Ask(greeting, reply, WhileLoading)
}

// WhileLoading says where a worker was that had no episode.
func WhileLoading(int) string { return "while its file was loaded" }

func (w *Worker) launch() (err error) {
	w.status, err = newStatus()
	if err != nil {
		return err
	}
	w.process, err = worker.Start(w.program.command(w.status.Name()))
	if err != nil {
		w.status.remove()
		return err
	}
	running.Lock()
	defer running.Unlock()
	running.workers[w] = true
	go w.reap()
	return nil
}

// reap waits for the process, and takes its last notes on files.
func (w *Worker) reap() {
	w.process.Wait()
	w.program.files.takeNotes(w)
	close(w.reaped)
	running.Lock()
	defer running.Unlock()
	delete(running.workers, w)
}

// Ask stops the worker if one call of the user's code outlasts the timeout. A batch may take longer, so
// long as it moves from episode to episode. After an error the worker is gone, and where has been given
// the index of the episode that it was on, or -1.
func (w *Worker) Ask(request any, reply Answer, where func(episode int) string) error {
	return w.AskWithin(w.program.timeout, request, reply, where)
}

// AskWithin is Ask with a timeout other than the program's, in seconds.
func (w *Worker) AskWithin(timeout float64, request any, reply Answer, where func(episode int) string) error {
	release := w.process.Watch(time.Duration(timeout*float64(time.Second)), w.status.episode)
	err := w.process.Ask(request, reply)
	release()
	if err == nil && reply.failure() != "" {
		err = reportedError(reply.failure())
	}
	if err != nil {
		return w.explain(err, timeout, where)
	}
	return nil
}

// reportedError is a failure that the worker has caught and put into words.
type reportedError string

func (e reportedError) Error() string { return string(e) }

// IsStopped reports whether the worker has been told to end.
func (w *Worker) IsStopped() bool { return w.process.StoppedFor() != nil }

// Dismiss ends a worker that is no longer wanted, and closes its files.
func (w *Worker) Dismiss() {
	w.process.Close(patience)
	<-w.reaped
	w.status.remove()
}

// explain stops a worker that has not answered as it should, and says what it did, where, and with
// which traceback.
func (w *Worker) explain(err error, timeout float64, where func(episode int) string) error {
	reported, caught := errors.AsType[reportedError](err)
	reason := w.process.StoppedFor()
	w.process.Stop(err, patience)
	defer w.Dismiss()

	what, traceback, _ := strings.Cut(string(reported), "\n")
	switch {
	case caught:
	case errors.Is(reason, context.Canceled):
		return reason
	case errors.Is(reason, worker.ErrTimeout):
		what = fmt.Sprintf("gave no answer in %g s (its option `timeout`)", timeout)
		_, traceback, _ = strings.Cut(w.status.traceback(), "\n\n") // That leaves out the signal, which was ours.
	default:
		what = fmt.Sprintf("crashed (%v)", w.process.Wait())
		traceback = w.status.traceback()
	}
	return errors.New(strings.TrimSpace(fmt.Sprintf("%s\n%s\n%s", what, where(w.status.episode()), traceback)))
}

// running holds every worker of the process.
var running = struct {
	sync.Mutex
	workers map[*Worker]bool
}{workers: map[*Worker]bool{}}

// StopWorkers ends every worker, and waits for them. Calls that are under way return
// [context.Canceled]. A program need not call it before it exits: a worker ends with its parent.
func StopWorkers() { dismissAll(allWorkers()) }

func allWorkers() []*Worker {
	running.Lock()
	defer running.Unlock()
	return lo.Keys(running.workers)
}

func dismissAll(workers []*Worker) {
	var stopping sync.WaitGroup
	for _, w := range workers {
		stopping.Go(w.Dismiss)
	}
	stopping.Wait()
}
