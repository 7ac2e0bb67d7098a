//go:build unix

package worker

import (
	"os"
	"os/exec"
	"syscall"
)

// detach gives a worker a session of its own. Ctrl-C then reaches only its parent, and whatever
// it starts can be ended with it.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// kill ends a worker and all that it has started. It fails only if none of them is left.
func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

// abort has a worker write its traceback, and end.
func abort(p *os.Process) { _ = p.Signal(syscall.SIGABRT) }
