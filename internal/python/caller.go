package python

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rewardlab/rewardlab/internal/base/worker"
)

// caller is a worker that has loaded a function. It takes one request at a time.
type caller struct {
	function  *Function
	process   *worker.Process
	status    status
	names     *names // of its last request
	takesText bool
	notesRead int // the bytes of its status that the function's sources have taken in
	reaped    chan struct{}
}

// patience is how long a worker may take to exit by itself, as it does at the end of its requests.
const patience = time.Second

func startWorker(f *Function, seed uint32) (*caller, error) {
	w := &caller{function: f, reaped: make(chan struct{})}
	if err := w.launch(); err != nil {
		return nil, fmt.Errorf("could not be started: %w\nREWARDLAB_PYTHON names the Python to use", err)
	}
	reply, err := w.exchange(greeting{Path: f.path, Name: f.name, Source: f.source, Signature: f.Signature, Seed: seed})
	w.status.unlink() // The worker has opened it by now.
	if err != nil {
		return nil, w.explain(err, func(int) string { return "while its file was loaded" })
	}
	w.takesText = reply.TakesText
	return w, nil
}

func (w *caller) launch() (err error) {
	w.status, err = newStatus()
	if err != nil {
		return err
	}
	w.process, err = worker.Start(command(w.function, w.status.Name()))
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
func (w *caller) reap() {
	w.process.Wait()
	w.function.files.takeNotes(w)
	close(w.reaped)
	running.Lock()
	defer running.Unlock()
	delete(running.workers, w)
}

func (w *caller) score(r request) (*answer, error) {
	if r.Names == w.names {
		r.Names = nil
	} else {
		w.names = r.Names
	}
	if w.takesText {
		r.Dialogue = r.dialogues()
	}
	reply, err := w.exchange(r)
	if err == nil {
		return reply, nil
	}
	return nil, w.explain(err, func(episode int) string {
		if episode < 0 && len(r.Action) > 1 {
			return fmt.Sprintf("on a batch of %d episodes, the first: %s", len(r.Action), r.describe(0))
		}
		return "on the episode: " + r.describe(max(episode, 0))
	})
}

// reportedError is a failure that the worker has caught and put into words.
type reportedError string

func (e reportedError) Error() string { return string(e) }

// exchange stops the worker if one call of the function outlasts the timeout. A batch may take longer,
// so long as it moves from episode to episode.
func (w *caller) exchange(message any) (*answer, error) {
	defer w.process.Watch(time.Duration(w.function.Timeout*float64(time.Second)), w.status.episode)()
	var reply answer
	if err := w.process.Ask(message, &reply); err != nil {
		return nil, err
	}
	if reply.Error != "" {
		return nil, reportedError(reply.Error)
	}
	return &reply, nil
}

// dismiss ends a worker that is no longer wanted, and closes its files.
func (w *caller) dismiss() {
	w.process.Close(patience)
	<-w.reaped
	w.status.remove()
}

// explain stops a worker that has given no rewards, and says what it did, where, and with which traceback.
func (w *caller) explain(err error, where func(episode int) string) error {
	reported, caught := errors.AsType[reportedError](err)

	reason := w.process.StoppedFor()
	w.process.Stop(err, patience)
	defer w.dismiss()

	what, traceback, _ := strings.Cut(string(reported), "\n")
	switch {
	case caught:
	case errors.Is(reason, context.Canceled):
		return reason
	case errors.Is(reason, worker.ErrTimeout):
		what = fmt.Sprintf("gave no answer in %g s (its option `timeout`)", w.function.Timeout)
		_, traceback, _ = strings.Cut(w.status.traceback(), "\n\n") // That leaves out the signal, which was ours.
	default:
		what = fmt.Sprintf("crashed (%v)", w.process.Wait())
		traceback = w.status.traceback()
	}
	return errors.New(strings.TrimSpace(fmt.Sprintf("%s\n%s\n%s", what, where(w.status.episode()), traceback)))
}
