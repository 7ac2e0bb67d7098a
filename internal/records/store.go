package records

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

// Store adds runs to a results folder. Any number of goroutines and processes
// may store into one folder at once, and each run is kept once.
type Store struct {
	dir        string
	conditions []Condition // those that it stores runs of

	mutex   sync.Mutex // with the folder's lock file, guards the folder and these maps
	batches map[string]bool
	runs    map[string]bool
	hasRuns map[string]bool    // by condition
	seeds   map[string][]int64 // of each condition's runs
}

// Open creates a results folder or opens one, clears what dead writers left
// unfinished, and makes the study the folder's own. If the folder holds something
// else, or runs that give one of the study's labels another meaning, nothing changes.
func Open(dir string, manifest Manifest, study []byte) (*Store, error) {
	if _, err := Recover(dir); err != nil {
		return nil, err
	}
	return open(dir, manifest.Conditions, func(s *Store, stored Manifest) error {
		if err := s.admit(stored, manifest, study); err != nil {
			return err
		}
		held := stored.withRuns(s.hasRuns)
		// A study that leaves runs behind is kept, since it defines their environments.
		current := manifest.labels()
		if slices.ContainsFunc(held, func(c Condition) bool { return !current[c.Label] }) {
			if err := s.keepStudy(filepath.Join(dir, studyFile), study); err != nil {
				return err
			}
		}
		joined := manifest.following(stored, s.hasRuns)
		if err := cmp.Or(s.putManifest(joined), s.dropStaleForecasts(joined)); err != nil {
			return err
		}
		if err := s.remark(modelsOf(manifest.Conditions)); err != nil {
			return err
		}
		return s.replace(studyFile, writeBytes(s.withStoredSeeds(study, manifest)))
	})
}

// Fits returns the error with which [Open] would refuse a study. It writes nothing.
func Fits(dir string, manifest Manifest, study []byte) error {
	stored, err := storedManifest(dir)
	if err != nil {
		return err
	}
	s := newStore(dir, manifest.Conditions)
	if err := s.refresh(); err != nil {
		return err
	}
	return s.admit(stored, manifest, study)
}

// admit refuses a study that would give a second meaning to something that has runs.
func (s *Store) admit(stored, incoming Manifest, study []byte) error {
	held := stored.withRuns(s.hasRuns)
	err := cmp.Or(stored.sameUnit(s.dir, incoming), conflict(s.dir, held, incoming.Conditions),
		wrongRuns(s.dir, held, incoming.Conditions))
	return nameEnvChanges(err, s.dir, study)
}

func newStore(dir string, conditions []Condition) *Store {
	return &Store{
		dir:        dir,
		conditions: conditions,
		batches:    map[string]bool{},
		runs:       map[string]bool{},
		hasRuns:    map[string]bool{},
		seeds:      map[string][]int64{},
	}
}

// open lets adopt change a folder that has been read and tidied. A new folder has
// the zero manifest.
func open(dir string, conditions []Condition, adopt func(*Store, Manifest) error) (*Store, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	s := newStore(dir, conditions)
	return s, s.locked(func() error {
		stored, err := storedManifest(dir)
		if err != nil {
			return err
		}
		if err := s.refresh(); err != nil {
			return err
		}
		if err := s.clearUnfinished(); err != nil {
			return err
		}
		return adopt(s, stored)
	})
}

// storedManifest takes a folder without a manifest as new, unless it holds a name
// that we would overwrite.
func storedManifest(dir string) (Manifest, error) {
	manifest, err := ReadManifest(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return manifest, err
	}
	for _, name := range append(folders(), studyFile) {
		if exists(filepath.Join(dir, name)) {
			return manifest, fmt.Errorf(
				"%s has %s but no %s, so it is %w; choose another, or if the manifest is lost, use `rewardlab repair`",
				dir,
				name,
				tables.ManifestFile,
				tables.ErrForeign,
			)
		}
	}
	return Manifest{}, nil
}

func folders() []string {
	all := slices.Clone(tables.OfStudy)
	for _, part := range batchParts {
		all = append(all, part.folder)
	}
	return all
}

// putManifest comes before all else, since it is what marks the folder as ours.
func (s *Store) putManifest(manifest Manifest) error {
	manifest.FormatVersion = tables.FormatVersion
	manifest.Unit = cmp.Or(manifest.Unit, BySeed)
	text, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	if err := s.replace(tables.ManifestFile, writeBytes(append(text, '\n'))); err != nil {
		return err
	}
	for _, folder := range slices.DeleteFunc(folders(), tables.IsOptional) {
		if err := os.MkdirAll(filepath.Join(s.dir, folder), 0o777); err != nil {
			return err
		}
	}
	return nil
}

// Has reports whether a run was stored when the store last looked: on opening,
// and before storing each batch.
func (s *Store) Has(runID string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.runs[runID]
}

// Len returns how many runs were stored when the store last looked.
func (s *Store) Len() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.runs)
}

// refresh reads the runs of the batches that are new to this store.
func (s *Store) refresh() error {
	folder := filepath.Join(s.dir, tables.Runs)
	files, err := tables.ListFiles(folder)
	if err != nil {
		return err
	}
	for _, file := range files {
		if !s.batches[file] {
			runs, err := readFile[results.Run](filepath.Join(folder, file))
			if err != nil {
				return err
			}
			for _, run := range runs {
				s.runs[run.RunID] = true
				s.hasRuns[run.Condition] = true
				s.seeds[run.Condition] = append(s.seeds[run.Condition], run.Seed)
			}
			s.batches[file] = true
		}
	}
	return nil
}

// change works under the folder's lock, provided that the store's labels still
// mean what they did. Until a label has runs, a later study may take it over.
func (s *Store) change(work func() error) error {
	return s.locked(func() error {
		manifest, err := ReadManifest(s.dir)
		if err != nil {
			return err
		}
		if err := conflict(s.dir, manifest.Conditions, s.conditions); err != nil {
			return fmt.Errorf("another study has been started in the folder meanwhile: %w", err)
		}
		return work()
	})
}
