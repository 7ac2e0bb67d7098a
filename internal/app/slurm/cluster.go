package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// defaultArrayLimit is Slurm's own MaxArraySize.
const defaultArrayLimit = 1001

// MaxArraySize is one more than the highest index, and max_array_tasks a count.
var arrayLimits = regexp.MustCompile(`(?m)(?:^MaxArraySize\s*=\s*|\bmax_array_tasks=)(\d+)`)

// ArrayLimit returns the most tasks that an array may have on this cluster. Where
// scontrol does not say, it returns Slurm's default.
func ArrayLimit() int {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	// If scontrol fails, so will sbatch, which then says what is wrong.
	config, _ := exec.CommandContext(ctx, "scontrol", "show", "config").Output()
	limit := -1
	for _, match := range arrayLimits.FindAllSubmatch(config, -1) {
		n, err := strconv.Atoi(string(match[1]))
		if err == nil && (limit < 0 || n < limit) {
			limit = n
		}
	}
	if limit < 0 {
		return defaultArrayLimit
	}
	return limit
}

// Available returns an error unless jobs can be submitted from this machine.
func Available() error {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New(
			"sbatch is not on the PATH; submit from a cluster's login node, or print the scripts with --dry-run",
		)
	}
	return nil
}

// Prepare makes the folder for logs, without which Slurm fails in silence. It then writes
// the study that the tasks read. An equal copy is left alone, since a task may be reading it.
func (p Plan) Prepare(study []byte) error {
	if err := os.MkdirAll(p.Log, 0o777); err != nil {
		return err
	}
	stored, err := os.ReadFile(p.Study)
	if err == nil && bytes.Equal(stored, study) {
		return nil
	}
	return os.WriteFile(p.Study, study, 0o666)
}

var jobID = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`)

// Submit writes the job's script, gives it to sbatch, and returns the job's id. The
// options are repeated as arguments, since only arguments win over SBATCH_ variables.
func (j Job) Submit() (string, error) {
	if err := os.WriteFile(j.path, []byte(j.Script()), 0o666); err != nil {
		return "", err
	}
	arguments := slices.Concat([]string{"--parsable"}, j.Options, []string{j.path})
	command := exec.Command("sbatch", arguments...)
	var complaint strings.Builder
	command.Stderr = &complaint
	answer, err := command.Output()
	match := jobID.FindSubmatch(answer)
	if err == nil && match != nil {
		return string(match[1]), nil
	}
	return "", fmt.Errorf("sbatch took no job: %s", strings.TrimSpace(complaint.String()+string(answer)))
}
