package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rewardlab/rewardlab/internal/base/refusal"
	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/rewards"
)

// The exit statuses, beside 0.
const (
	statusFailed      = 1
	statusBadInput    = 2
	statusUnsound     = 3 // under audit --check, as is the next
	statusUnsure      = 4
	statusInterrupted = 130
)

// exitError is an error for which the user's input is not to blame. Any other error,
// cobra's own included, ends the program with statusBadInput.
type exitError struct {
	error
	status int
}

// failed marks an error as a failure, and passes nil through.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return exitError{error: err, status: statusFailed}
}

func interrupted(format string, args ...any) error {
	return exitError{error: fmt.Errorf(format, args...), status: statusInterrupted}
}

// stopped is the error of work that was interrupted, or had to give up. It says how to resume.
func stopped(interrupt context.Context, err error, resume string) error {
	if interrupt.Err() != nil {
		return interrupted("interrupted; %s", resume)
	}
	return failed(fmt.Errorf("%w\n%s", err, resume))
}

// folderError tells a folder that is refused, which is bad input, from a failure.
func folderError(err error) error {
	refused := errors.Is(err, tables.ErrForeign) ||
		errors.Is(err, records.ErrConflict) ||
		errors.Is(err, tables.ErrLeftOut) ||
		errors.Is(err, refusal.Err)
	if refused || isDamage(err) {
		return err
	}
	return failed(err)
}

func isDamage(err error) bool {
	_, damage := errors.AsType[*tables.DamageError](err)
	return damage
}

// exit prints an error, and ends the process with the status that fits it.
func exit(err error) {
	message := err.Error()
	if isDamage(err) {
		message += "\n`rewardlab repair DIR` sets such files aside, and deletes none. " +
			"Running the study again then redoes only their runs."
	}
	caller.reply.Error = message
	if !hasCaller() || writeReply() != nil {
		note("rewardlab: %s", message)
	}
	if marked, ok := errors.AsType[exitError](err); ok {
		os.Exit(marked.status)
	}
	if errors.Is(err, rewards.ErrFunction) {
		os.Exit(statusFailed)
	}
	os.Exit(statusBadInput)
}
