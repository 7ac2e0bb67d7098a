// Package choice makes a policy of a language model that picks its moves by their labels. A
// Python process, the worker, runs the model. The draws, rewards and loss stay in Go.
package choice

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/rewardlab/rewardlab/internal/base/refusal"
	"github.com/rewardlab/rewardlab/internal/base/worker"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/oracles"
)

// Worker is the process that holds a model. It serves one goroutine at a time.
type Worker struct {
	process *worker.Process
	python  string
	failure error // set once the process has ended

	// turnsOf is the policy that made the last request, if that predicted a turn.
	turnsOf *Policy
	// Replayed reports whether the last answer came from a checkpoint.
	Replayed bool
}

// notInstalled is the exit status of launcher in a Python that lacks the package.
const notInstalled = 3

// launcher keeps the working directory off the path, where a user's file could pass for a module.
var launcher = `import sys
sys.path = [entry for entry in sys.path if entry]
try:
    from rewardlab._model.main import main
except ModuleNotFoundError:
    sys.exit(` + strconv.Itoa(notInstalled) + `)
main()`

// HowToInstall ends a message about a Python that lacks something.
const HowToInstall = "In a clone of rewardlab, run `pip install \".[models]\"`. " +
	"REWARDLAB_PYTHON names the Python to use"

// Start starts a worker on one of PyTorch's devices, with so many CPU threads. It must be closed.
func Start(device string, threads int) (*Worker, error) {
	cmd := worker.Command("-c", launcher)
	cmd.Env = Environ()
	process, err := worker.Start(cmd)
	if err != nil {
		return nil, refusal.Errorf("policy.model needs Python: %w. %s", err, HowToInstall)
	}
	w := &Worker{process: process, python: cmd.Path}
	if _, err := w.ask(greeting{Protocol: protocol, Device: device, Threads: threads}); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Environ returns the environment for a process that runs PyTorch. Without these settings glibc
// returns each pass's activations to the system, and the next pass faults them in again.
func Environ() []string {
	return append([]string{"MALLOC_TRIM_THRESHOLD_=4000000000", "MALLOC_MMAP_THRESHOLD_=33554432"}, os.Environ()...)
}

// Close ends the process. It has nothing to save, since its checkpoints are already on disk.
func (w *Worker) Close() { w.process.Close(0) }

// KillWith kills the process if ctx ends before the returned function is called.
func (w *Worker) KillWith(ctx context.Context) (release func() bool) {
	return w.process.StopWith(ctx, 0)
}

// Player is a model in a task.
type Player struct {
	Source Source
	Task   *oracles.Task
	Labels []string // at least one for each action
}

// Form returns the text that the model reads.
func (p Player) Form() *dialogue.Choices { return dialogue.NewGame(p.Task, nil, 0).Choices(p.Labels) }

func (p Player) setup(op string, session Session) setup {
	form := p.Form()
	return setup{
		Op:           op,
		Source:       p.Source,
		Instructions: form.Instructions(),
		Labels:       form.Labels(),
		EmptyReply:   dialogue.EmptyReply,
		Session:      session,
	}
}

// Check refuses a model that cannot be found, or for which a label is not one token. It loads
// no weights.
func (w *Worker) Check(player Player) (Findings, error) {
	reply, err := w.ask(player.setup("check", Session{}))
	if err != nil {
		return Findings{}, err
	}
	return reply.Findings, nil
}

// Open returns a policy, and so ends all earlier ones. It loads the model only if the last
// task had another.
func (w *Worker) Open(player Player, session Session) (*Policy, error) {
	opened, err := w.ask(player.setup("open", session))
	if err != nil {
		return nil, err
	}
	return &Policy{worker: w, env: player.Task.Sight(), form: player.Form(), device: opened.Device}, nil
}

func (w *Worker) ask(message any) (*answer, error) {
	if w.failure != nil {
		return nil, w.failure
	}
	w.turnsOf = nil
	var reply answer
	if err := w.process.Ask(message, &reply); err != nil {
		w.failure = w.explainEnd()
		return nil, w.failure
	}
	w.Replayed = reply.Replayed
	return &reply, reply.err()
}

// explainEnd waits for a process that has stopped answering, and says why it has.
func (w *Worker) explainEnd() error {
	const patience = time.Minute // PyTorch can be slow to exit.
	w.process.Stop(ErrBroken, patience)
	switch state := w.process.Wait(); {
	case state.ExitCode() == notInstalled:
		return refusal.Errorf("policy.model needs rewardlab's Python package with PyTorch, transformers and PEFT, "+
			"and %s lacks one of them. %s", w.python, HowToInstall)
	case w.process.WasKilled():
		return workerError{ErrBroken,
			"the language model's process was killed, as the system does when memory runs out. " + lessMemory}
	default:
		return workerError{ErrBroken, fmt.Sprintf("the language model's process crashed (%v)", state)}
	}
}
