package results

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
)

// Store adds runs to a results folder. Any number of goroutines and processes
// may store into one folder at once, and each run is kept once.
type Store struct {
	dir string

	mutex   sync.Mutex // with the folder's lock file, guards the folder and these maps
	batches map[string]bool
	runs    map[string]bool
}

// Open creates a results folder or opens one, and clears what dead writers left
// unfinished. It shows check every stored run first; if that objects, or the
// folder holds something else, nothing changes. Then it writes the manifest,
// keeping the conditions listed before, and the resolved study.
func Open(dir string, manifest Manifest, study []byte, check func(Run) error) (*Store, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	s := &Store{dir: dir, batches: map[string]bool{}, runs: map[string]bool{}}
	return s, s.locked(func() error {
		stored, err := s.adopt()
		if err != nil {
			return err
		}
		hasRuns := map[string]bool{}
		if err := s.refresh(func(run Run) error { hasRuns[run.Condition] = true; return check(run) }); err != nil {
			return err
		}
		if err := s.clearUnfinished(); err != nil {
			return err
		}
		text, err := json.MarshalIndent(manifest.following(stored, hasRuns), "", "  ")
		if err != nil {
			return err
		}
		if err := s.replace(manifestFile, writeBytes(append(text, '\n'))); err != nil {
			return err
		}
		for _, folder := range folders() {
			if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
				return err
			}
		}
		return s.replace(studyFile, writeBytes(study))
	})
}

func folders() []string {
	all := slices.Clone(studyTables)
	for _, part := range batchParts {
		all = append(all, part.folder)
	}
	return all
}

// adopt returns the folder's manifest. A folder without one is new, unless it
// holds a name that we would overwrite.
func (s *Store) adopt() (Manifest, error) {
	manifest, err := ReadManifest(s.dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return manifest, err
	}
	for _, name := range append(folders(), studyFile) {
		if _, err := os.Lstat(filepath.Join(s.dir, name)); err == nil {
			return manifest, fmt.Errorf("%s has %s but no %s, so it is %w; choose another", s.dir, name, manifestFile, ErrForeign)
		}
	}
	return Manifest{}, nil
}

// Has reports whether a run was stored when the store last looked: on opening,
// and before storing each batch.
func (s *Store) Has(runID string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.runs[runID]
}

// PutBaselines replaces the baselines of one environment.
func (s *Store) PutBaselines(env string, rows []Baseline) error {
	name := fmt.Sprintf("%.8x%s", sha256.Sum256([]byte(env)), tableExtension) // a name is text, never a path
	return s.locked(func() error {
		return s.replace(filepath.Join(tableOf[Baseline](), name), func(w io.Writer) error {
			return writeRows(w, slices.Values([][]Baseline{rows}))
		})
	})
}

// PutAudits replaces the audits of some conditions. One without a row loses any
// that it had.
func (s *Store) PutAudits(conditions []string, rows []Audit) error {
	replaced := map[string]bool{}
	for _, condition := range conditions {
		replaced[condition] = true
	}
	return rewrite(s, func(row Audit) bool { return replaced[row.Condition] }, rows)
}

// PutFailures records why the last attempt at some runs failed.
func (s *Store) PutFailures(rows []Failure) error {
	replaced := map[string]bool{}
	for _, row := range rows {
		replaced[row.RunID] = true
	}
	return rewrite(s, func(row Failure) bool { return replaced[row.RunID] }, rows)
}

// ClearFailures forgets the failures of runs that are about to be tried again.
func (s *Store) ClearFailures(retried func(Key) bool) error {
	return rewrite(s, func(row Failure) bool { return retried(row.Key) }, nil)
}

// rewrite drops rows from a table of one file, and adds others.
func rewrite[T Row](s *Store, drop func(T) bool, rows []T) error {
	name := filepath.Join(tableOf[T](), tableOf[T]()+tableExtension)
	return s.locked(func() error {
		var kept []T
		_, err := scanFile(filepath.Join(s.dir, name), func(row T) bool {
			if !drop(row) {
				kept = append(kept, row)
			}
			return true
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return s.replace(name, func(w io.Writer) error { return writeRows(w, slices.Values([][]T{rows, kept})) })
	})
}

// refresh reads the runs of the batches that are new to this store.
func (s *Store) refresh(check func(Run) error) error {
	folder := filepath.Join(s.dir, tableOf[Run]())
	files, err := listFiles(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		if s.batches[file] {
			continue
		}
		var objection error
		_, err := scanFile(filepath.Join(folder, file), func(run Run) bool {
			s.runs[run.RunID], objection = true, check(run)
			return objection == nil
		})
		if err = errors.Join(err, objection); err != nil {
			return err
		}
		s.batches[file] = true
	}
	return nil
}

func (s *Store) locked(work func() error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	lock := flock.New(filepath.Join(s.dir, ".lock"), flock.SetPermissions(0o666))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("locking %s: %w", s.dir, err)
	}
	return errors.Join(work(), lock.Unlock())
}

// replace swaps a file for a finished new one. The folder's lock must be held.
func (s *Store) replace(name string, write func(io.Writer) error) error {
	temporary := filepath.Join(s.dir, ".replacement")
	if err := writeFile(temporary, write); err != nil {
		return err
	}
	return os.Rename(temporary, filepath.Join(s.dir, name))
}

func writeBytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// writeFile returns once the file is on disk.
func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
