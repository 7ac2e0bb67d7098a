// Package worker starts, asks, times out and ends a process of the user's Python.
package worker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"
)

// Command returns a command of that Python. Ctrl-C does not reach it, and what it writes to standard
// error is shown.
func Command(arguments ...string) *exec.Cmd {
	cmd := exec.Command(cmp.Or(os.Getenv("REWARDLAB_PYTHON"), "python3"), arguments...)
	cmd.Stderr = os.Stderr
	detach(cmd)
	return cmd
}

// Process is a command that has been started. Whatever it starts ends with it.
type Process struct {
	cmd      *exec.Cmd
	input    io.Closer
	output   io.Closer
	requests *bufio.Writer
	answers  *bufio.Reader
	exited   chan struct{}

	// life ends, with the reason, when the process is told to stop.
	life context.Context
	end  context.CancelCauseFunc
}

// pipeBytes is what a pipe holds on Linux.
const pipeBytes = 64 << 10

// Start starts a command. Unless that has an output already, it can be asked. It must be closed.
func Start(cmd *exec.Cmd) (*Process, error) {
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Wait would close a pipe of exec's before its last line was read.
	output, theirEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdout = cmp.Or[io.Writer](cmd.Stdout, theirEnd)
	if err := errors.Join(cmd.Start(), theirEnd.Close()); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	output.Fd() // That has a thread wait in the read itself, which wakes sooner than Go's poller does.
	p := &Process{
		cmd:      cmd,
		input:    input,
		output:   output,
		requests: bufio.NewWriterSize(input, pipeBytes),
		answers:  bufio.NewReaderSize(output, pipeBytes),
		exited:   make(chan struct{}),
	}
	p.life, p.end = context.WithCancelCause(context.Background())
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		kill(cmd.Process)
		close(p.exited)
	}()
	return p, nil
}

// Attacher is a request or an answer whose line is followed by raw bytes, of lengths that the line implies.
type Attacher interface {
	// Attached returns a request's bytes, or the room for an answer's.
	Attached() [][]byte
}

func attachedTo(message any) [][]byte {
	if attacher, is := message.(Attacher); is {
		return attacher.Attached()
	}
	return nil
}

// Ask sends a line of JSON, and reads one. It serves one goroutine at a time.
func (p *Process) Ask(request, answer any) error {
	if err := p.send(request); err != nil {
		return err
	}
	line, err := p.answers.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, answer)
	}
	for _, room := range attachedTo(answer) {
		if err == nil {
			_, err = io.ReadFull(p.answers, room)
		}
	}
	return err
}

func (p *Process) send(request any) error {
	encoder := json.NewEncoder(p.requests)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(request); err != nil {
		return err
	}
	for _, attached := range attachedTo(request) {
		_, _ = p.requests.Write(attached) // Flush returns any error.
	}
	return p.requests.Flush()
}

// ErrTimeout is the reason for stopping a process that has made no progress for too long.
var ErrTimeout = errors.New("timeout")

// Watch stops the process if its progress stays the same for a timeout, until release is called.
func (p *Process) Watch(timeout time.Duration, progress func() int) (release func()) {
	const checks = 8
	released := make(chan struct{})
	timer := time.AfterFunc(timeout/checks, func() {
		last := progress()
		for unmoved := 1; unmoved <= checks; unmoved++ {
			select {
			case <-released:
				return
			case <-time.After(timeout / checks):
			}
			if now := progress(); now != last {
				last = now
				unmoved = 0
			}
		}
		p.Stop(ErrTimeout, time.Second)
	})
	return func() {
		timer.Stop()
		close(released)
	}
}

// StopWith stops the process if ctx ends before release is called.
func (p *Process) StopWith(ctx context.Context, patience time.Duration) (release func() bool) {
	return context.AfterFunc(ctx, func() { p.Stop(context.Canceled, patience) })
}

// Stop ends the process's requests, gives it some time to exit by itself, and then kills it. After a
// timeout it first asks for a traceback. It returns once the process has ended.
func (p *Process) Stop(reason error, patience time.Duration) {
	p.end(reason)
	_ = p.input.Close() // It may be closed already.
	if errors.Is(reason, ErrTimeout) {
		abort(p.cmd.Process)
	}
	select {
	case <-p.exited:
	case <-time.After(patience):
		kill(p.cmd.Process)
		<-p.exited
	}
}

// StoppedFor returns the reason of the first call of Stop, or nil.
func (p *Process) StoppedFor() error { return context.Cause(p.life) }

// Wait returns how the process has ended, once it has.
func (p *Process) Wait() *os.ProcessState {
	<-p.exited
	return p.cmd.ProcessState
}

// WasKilled reports whether it has ended as a process does that the system has no memory for.
func (p *Process) WasKilled() bool { return p.Wait().String() == "signal: killed" }

// Close stops the process, if need be, and frees its pipes.
func (p *Process) Close(patience time.Duration) {
	p.Stop(context.Canceled, patience)
	_ = p.output.Close() // Nothing was written to it.
}
