package python

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/digest"
	"github.com/rewardlab/rewardlab/internal/records"
)

// The ways in which a function uses a file, as files.py names them.
const (
	written   = "written"
	installed = "installed" // It is a package, or one of a single file.
	// used is for a database, or the argument of another program. If it changes during a command,
	// the function is taken to have written it.
	used = "used"
)

// absent is the digest of a file that the function has looked for in vain.
const absent = "absent"

// fileUse is a worker's note on a file.
type fileUse struct {
	Use      string `json:"use"`
	Path     string `json:"path"`
	Relative bool   `json:"relative"` // whether it was named from the working directory
	Modified int64  `json:"modified"` // in nanoseconds, or 0 if it did not exist

	digest string
}

// fileUses holds the files that a function's workers have opened or imported.
type fileUses struct {
	mutex   sync.Mutex
	inputs  map[string]*fileUse // by path
	outputs map[string]bool
}

// takeNotes reads what a worker has noted since the last time.
func (u *fileUses) takeNotes(w *Worker) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	notes := w.status.after(w.notesRead)
	w.notesRead += len(notes)
	for line := range strings.Lines(notes) {
		note := new(fileUse)
		switch {
		case json.Unmarshal([]byte(line), note) != nil: // It is part of a traceback.
		case note.Use == written:
			u.outputs[note.Path] = true
		case u.inputs[note.Path] == nil:
			u.inputs[note.Path] = note
		}
	}
}

// Sources is [rewards.Function.Sources], but for the files that were read as [Code].
func (p *Program) Sources(earlier []string) (map[string]string, error) {
	found, err := p.currentSources()
	if err != nil {
		// Another worker may be writing that file, and would have noted so first.
		found, err = p.currentSources()
	}
	if err != nil {
		return nil, p.Fail(err)
	}
	for _, name := range earlier {
		if lo.HasKey(found, name) || strings.HasPrefix(name, packagePrefix) {
			continue
		}
		// If it has gone, the function will miss it when it looks.
		if now, err := digest.File(p.pathOf(name)); err == nil {
			found[name] = now
		}
	}
	return found, nil
}

func (p *Program) currentSources() (map[string]string, error) {
	for _, w := range p.liveWorkers() {
		p.files.takeNotes(w)
	}
	p.files.mutex.Lock()
	defer p.files.mutex.Unlock()
	found := map[string]string{}
	for path, file := range p.files.inputs {
		if p.files.outputs[path] {
			found[p.nameOf(file)] = records.NoSource
			continue
		}
		err := file.update()
		switch {
		case errors.Is(err, errEdited) && (file.Use == used || file.digest == ""):
			// It is a scratch file, or one that the function keeps up to date.
			p.files.outputs[path] = true
			found[p.nameOf(file)] = records.NoSource
		case err != nil:
			return nil, fmt.Errorf("reads %s, which %w", path, err)
		default:
			found[p.nameOf(file)] = file.digest
		}
	}
	return found, nil
}

var errEdited = errors.New("has changed since the command began; undo that, or begin again in another folder")

// update takes the file's digest the first time, and makes sure of it afterwards.
func (u *fileUse) update() (err error) {
	if u.Use == installed {
		if u.digest == "" {
			u.digest, err = digestOfPackage(u.Path)
		}
		return err
	}
	var modified int64
	if info, err := os.Stat(u.Path); err == nil {
		modified = info.ModTime().UnixNano()
	}
	if modified == u.Modified && u.digest != "" {
		return nil
	}
	now, err := digest.File(u.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		now = absent
	case err != nil:
		return fmt.Errorf("cannot be read: %w", err)
	}
	if modified == u.Modified || now == u.digest {
		u.Modified = modified
		u.digest = now
		return nil
	}
	if u.digest == "" && now != absent {
		u.digest = now // It was edited before it could be hashed, and is no scratch file.
	}
	return errEdited
}

// digestOfPackage covers the Python files alone, which are the same on every platform.
func digestOfPackage(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return digest.File(path)
	}
	return digest.Folder(path, func(name string) bool { return strings.HasSuffix(name, ".py") })
}

const (
	packagePrefix    = "the package "
	workingDirPrefix = "./"
)

// nameOf names a file so that a project may move. It goes from the working directory if the function
// did so, and else from the function's folder if it lies near that.
func (p *Program) nameOf(file *fileUse) string {
	if file.Use == installed {
		name, _, _ := strings.Cut(filepath.Base(file.Path), ".")
		return packagePrefix + name
	}
	from, prefix := p.folder, ""
	if file.Relative {
		from, _ = os.Getwd() // Without it, the name is the whole path.
		prefix = workingDirPrefix
	}
	name, err := filepath.Rel(from, file.Path)
	name = filepath.ToSlash(name)
	if err != nil || (!file.Relative && strings.HasPrefix(name, "../../../")) {
		return file.Path
	}
	return prefix + name
}

func (p *Program) pathOf(name string) string {
	if filepath.IsAbs(name) || strings.HasPrefix(name, workingDirPrefix) {
		return name
	}
	return filepath.Join(p.folder, name)
}
