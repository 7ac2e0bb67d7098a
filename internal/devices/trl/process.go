package trl

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/refusal"
	"github.com/rewardlab/rewardlab/internal/base/worker"
	"github.com/rewardlab/rewardlab/internal/devices/choice"
)

// Run does the job, and returns its outcome. A check needs no host.
func (j Job) Run(ctx context.Context, host Host) (outcome Outcome, err error) {
	outcome, err = j.serve(ctx, host)
	if err != nil && ctx.Err() == nil && j.ResumeStep > 0 {
		err = fmt.Errorf("%w\nIt went on from a checkpoint. To begin again instead, remove %s", err, j.Folder)
	}
	return outcome, err
}

// serve answers the job's processes until they have ended.
func (j Job) serve(ctx context.Context, host Host) (outcome Outcome, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Outcome{}, err
	}
	jobCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	desk := newDesk(jobCtx, stop, j, host)
	secret := "/" + rand.Text() // It keeps the machine's other users out.
	server := &http.Server{Handler: http.StripPrefix(secret, desk.routes()), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // That returns only once the server is closed.

	process, err := j.start("http://" + listener.Addr().String() + secret)
	if err != nil {
		return Outcome{}, errors.Join(err, server.Close())
	}
	defer process.Close(0)
	defer process.StopWith(jobCtx, lo.Ternary(j.isLaunched(), patience, 0))()
	succeeded := process.Wait().Success()
	err = server.Close()
	outcome, isDone := desk.result()
	switch {
	case jobCtx.Err() != nil:
		return Outcome{}, context.Cause(jobCtx)
	case !succeeded || !isDone:
		return Outcome{}, j.explainEnd(process, desk.wasGreeted())
	default:
		return outcome, err
	}
}

// patience is how long a launcher may outlive a job that has been stopped. The processes that it
// started end at once, since each holds a request open for as long as the job lasts.
const patience = 10 * time.Second

func (j Job) start(url string) (*worker.Process, error) {
	cmd, err := j.command()
	if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Environ(), "REWARDLAB_JOB="+url)
	if err := os.MkdirAll(j.Folder, 0o777); err != nil {
		return nil, err
	}
	log, err := os.Create(j.logPath())
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // Only the processes write to it.
	cmd.Stdout = log
	cmd.Stderr = log
	process, err := worker.Start(cmd)
	if err != nil {
		return nil, refusal.Errorf("policy.model needs Python: %w. %s", err, choice.HowToInstall)
	}
	return process, nil
}

func (j Job) isLaunched() bool { return len(j.Launch) > 0 && j.Kind != Check }

// command runs the module rewardlab._trl, in the user's Python or under the launcher.
func (j Job) command() (*exec.Cmd, error) {
	cmd := worker.Command("-m", "rewardlab._trl")
	// This keeps the working directory off the path, where a user's file could pass for a module.
	cmd.Env = append(choice.Environ(), "PYTHONSAFEPATH=1")
	if len(j.Launch) == 0 {
		return cmd, nil
	}
	launcher, err := exec.LookPath(filepath.Join(filepath.Dir(cmd.Path), j.Launch[0]))
	if err != nil { // It is not beside that Python, in its virtual environment.
		launcher, err = exec.LookPath(j.Launch[0])
	}
	if err != nil {
		return nil, refusal.Errorf("policy.launch: %w", err)
	}
	if j.isLaunched() {
		cmd.Path = launcher
		cmd.Args = append(append([]string{}, j.Launch...), cmd.Args[1:]...)
	}
	return cmd, nil
}

func (j Job) logPath() string { return filepath.Join(j.Folder, "trl.log") }

// explainEnd says why processes have ended that did not say so themselves.
func (j Job) explainEnd(process *worker.Process, wasGreeted bool) error {
	const linesShown = 8
	log, _ := os.ReadFile(j.logPath()) // Without it there is only less to show.
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	tail := strings.Join(lines[max(len(lines)-linesShown, 0):], "\n")
	switch {
	case !wasGreeted && !j.isLaunched():
		return refusal.Errorf("policy.moves: text needs rewardlab's Python package. %s\n%s",
			choice.HowToInstall, tail)
	case !wasGreeted:
		return refusal.Errorf("policy.launch started no process. It is given `-m MODULE`, as accelerate "+
			"and torchrun take it, and said:\n%s", tail)
	case process.WasKilled():
		return errors.New("TRL's process was killed, as the system does when memory runs out. " + lessMemory)
	default:
		return fmt.Errorf("TRL ended before its job did (%v). The end of %s:\n%s", process.Wait(), j.logPath(), tail)
	}
}
