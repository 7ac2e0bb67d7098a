package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// worker is a Python process that has loaded a function. It takes one request at a time.
type worker struct {
	function    *Function
	process     *exec.Cmd
	requests    *json.Encoder
	answers     *json.Decoder
	requestPipe io.Closer
	answerPipe  io.Closer
	status      status
	names       *names // of its last request
	takesText   bool
	notesRead   int // the bytes of its status that the function's sources have taken in

	// life ends, with the reason, when the worker is told to stop.
	life   context.Context
	end    context.CancelCauseFunc
	exited chan struct{}
}

var errTimeout = errors.New("timeout")

func startWorker(f *Function, seed uint32) (*worker, error) {
	w := &worker{function: f, exited: make(chan struct{})}
	w.life, w.end = context.WithCancelCause(context.Background())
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

func (w *worker) launch() (err error) {
	w.status, err = newStatus()
	if err != nil {
		return err
	}
	w.process = command(w.function, w.status.Name())
	if err := w.connectAndStart(); err != nil {
		w.status.remove()
		return err
	}
	running.Lock()
	defer running.Unlock()
	running.workers[w] = true
	go w.reap()
	return nil
}

// connectAndStart makes its own pipe for the answers, since Wait would close one of exec's
// before its last line was read.
func (w *worker) connectAndStart() error {
	requests, err := w.process.StdinPipe()
	if err != nil {
		return err
	}
	answers, theirEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	w.requestPipe = requests
	w.answerPipe = answers
	w.requests = json.NewEncoder(requests)
	w.requests.SetEscapeHTML(false)
	w.answers = json.NewDecoder(answers)
	w.process.Stdout = theirEnd
	return errors.Join(w.process.Start(), theirEnd.Close())
}

// reap waits for the process, and then ends any that it has started.
func (w *worker) reap() {
	_ = w.process.Wait() // ProcessState has the outcome.
	kill(w.process.Process)
	w.function.files.takeNotes(w)
	close(w.exited)
	running.Lock()
	defer running.Unlock()
	delete(running.workers, w)
}

func (w *worker) score(r request) (*answer, error) {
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

func (w *worker) exchange(message any) (*answer, error) {
	defer w.watch()()
	var reply answer
	if err := w.requests.Encode(message); err != nil {
		return nil, err
	}
	if err := w.answers.Decode(&reply); err != nil {
		return nil, err
	}
	if reply.Error != "" {
		return nil, reportedError(reply.Error)
	}
	return &reply, nil
}

// watch stops the worker if one call of the function outlasts the timeout, until the function
// that it returns is called. A batch may take longer, so long as it moves from episode to episode.
func (w *worker) watch() (release func()) {
	const checks = 8
	timeout := time.Duration(w.function.Timeout * float64(time.Second))
	answered := make(chan struct{})
	timer := time.AfterFunc(timeout/checks, func() {
		episode := w.status.episode()
		for unmoved := 1; unmoved <= checks; unmoved++ {
			select {
			case <-answered:
				return
			case <-time.After(timeout / checks):
			}
			now := w.status.episode()
			if now != episode {
				episode = now
				unmoved = 0
			}
		}
		w.stop(errTimeout)
	})
	return func() {
		timer.Stop()
		close(answered)
	}
}

// stop gives the process a moment to exit by itself, as it does at the end of its requests, and
// then kills it. After a timeout it first asks for a traceback.
func (w *worker) stop(reason error) {
	w.end(reason)
	_ = w.requestPipe.Close() // It may be closed already.
	if errors.Is(reason, errTimeout) {
		abort(w.process.Process)
	}
	select {
	case <-w.exited:
	case <-time.After(time.Second):
		kill(w.process.Process)
		<-w.exited
	}
}

// dismiss ends a worker that is no longer wanted.
func (w *worker) dismiss() {
	w.stop(context.Canceled)
	w.release()
}

// release closes the files of a worker that has ended.
func (w *worker) release() {
	w.status.remove()
	_ = w.answerPipe.Close() // Nothing was written to it.
}

// explain stops a worker that has given no rewards, and says what it did, where, and with which traceback.
func (w *worker) explain(err error, where func(episode int) string) error {
	reported, caught := errors.AsType[reportedError](err)

	reason := context.Cause(w.life)
	w.stop(err)
	defer w.release()

	what, traceback, _ := strings.Cut(string(reported), "\n")
	switch {
	case caught:
	case errors.Is(reason, context.Canceled):
		return reason
	case errors.Is(reason, errTimeout):
		what = fmt.Sprintf("gave no answer in %g s (its option `timeout`)", w.function.Timeout)
		_, traceback, _ = strings.Cut(w.status.traceback(), "\n\n") // That leaves out the signal, which was ours.
	default:
		what = fmt.Sprintf("crashed (%v)", w.process.ProcessState)
		traceback = w.status.traceback()
	}
	return errors.New(strings.TrimSpace(fmt.Sprintf("%s\n%s\n%s", what, where(w.status.episode()), traceback)))
}
