package python

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/worker"
)

// Program is some of a user's code, with what is known of all the workers that run it.
type Program struct {
	name    string  // for whoever lists the processes
	folder  string  // from which its files are named
	timeout float64 // in seconds, of one call
	// blame says whose failure a cause is.
	blame func(cause error) error

	files   fileUses
	failure atomic.Pointer[error]
}

// NewProgram returns one that has no worker yet.
func NewProgram(name, folder string, timeout float64, blame func(cause error) error) *Program {
	return &Program{
		name:    name,
		folder:  folder,
		timeout: timeout,
		blame:   blame,
		files:   fileUses{inputs: map[string]*fileUse{}, outputs: map[string]bool{}},
	}
}

// Fail returns the program's first failure, which stops all its workers. A worker that was told to
// stop has not failed.
func (p *Program) Fail(cause error) error {
	failure := p.blame(cause)
	if !errors.Is(cause, context.Canceled) && p.failure.CompareAndSwap(nil, &failure) {
		dismissAll(p.liveWorkers())
	}
	return lo.FromPtrOr(p.failure.Load(), cause)
}

// Failure returns that first failure, or nil.
func (p *Program) Failure() error { return lo.FromPtr(p.failure.Load()) }

func (p *Program) liveWorkers() []*Worker {
	return lo.Filter(allWorkers(), func(w *Worker, _ int) bool { return w.program == p })
}

// Code names a class or a function: in a file, as that was when it was read, or in a module.
type Code struct {
	Path   string `json:"path,omitempty"`
	Source []byte `json:"source"`
	Module string `json:"module,omitempty"`
	Name   string `json:"name"`
}

// InFile reports whether a text has the form FILE.py:NAME.
func InFile(text string) bool {
	path, name := cutName(text)
	return strings.EqualFold(filepath.Ext(path), ".py") && name != ""
}

func cutName(text string) (path, name string) {
	colon := strings.LastIndex(text, ":")
	return text[:max(colon, 0)], strings.TrimSpace(text[colon+1:])
}

// ReadCode reads the file of FILE.py:NAME. Later edits do not reach the result.
func ReadCode(text string) (code Code, err error) {
	if !InFile(text) {
		return code, fmt.Errorf("expected FILE.py:NAME, as in rewards.py:thorough, not %q", filepath.Base(text))
	}
	code.Path, code.Name = cutName(text)
	code.Source, err = os.ReadFile(code.Path)
	return code, err
}

func (c Code) String() string { return cmp.Or(c.Module, filepath.Base(c.Path)) + ":" + c.Name }

// Identity is what goes into a run's id. The file's content stands in for its folder, so a study may move.
func (c Code) Identity() string { return fmt.Sprintf("%v@%.8x", c, sha256.Sum256(c.Source)) }

//go:embed rewardlab_worker/*.py
var workerFiles embed.FS

func sourceOf(module string) string {
	return string(lo.Must(workerFiles.ReadFile("rewardlab_worker/" + module + ".py")))
}

// modules returns the name and the text of each of a worker's, after those that it imports.
func modules() [][2]string {
	names := []string{
		"columns", "episodes", "callers", "files", "generators", "loading", "rewarding",
		"plain", "actions", "verbs", "resets", "kinds", "played",
		"environment", "transcripts", "playing", "forks", "main",
	}
	return lo.Map(names, func(name string, _ int) [2]string { return [2]string{name, sourceOf(name)} })
}

// Command runs a user's code as a worker does. With -B, Python keeps no bytecode that could outlive an edit.
func Command(arguments ...string) *exec.Cmd {
	cmd := worker.Command(append([]string{"-B"}, arguments...)...)
	// Every process must put a set of names in the same order.
	cmd.Env = append(os.Environ(), "PYTHONHASHSEED="+cmp.Or(os.Getenv("PYTHONHASHSEED"), "0"))
	return cmd
}

// command returns that of a worker.
func (p *Program) command(statusFile string) *exec.Cmd {
	return Command("-u", "-c", sourceOf("__init__"), statusFile, p.name)
}
