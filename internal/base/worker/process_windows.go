package worker

import (
	"os"
	"os/exec"
	"syscall"
)

// detach keeps Ctrl-C from a worker.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// kill fails only for a worker that has ended.
func kill(p *os.Process) { _ = p.Kill() }

// abort has no signal with which to ask for a traceback.
func abort(p *os.Process) { kill(p) }
