package records

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/results"
)

// setAsideFolder is where [Repair] puts files. Nothing reads or removes them.
const setAsideFolder = "damaged"

// Repair moves each damaged or foreign file, with the rest of its batch, into the
// folder's `damaged`, and rebuilds a lost manifest. Running the study again then
// trains just the runs that went. It returns the faults that it found.
func Repair(dir string) ([]tables.Fault, error) {
	faults, err := repair(dir)
	if err != nil || !exists(RobustnessDir(dir)) {
		return faults, err
	}
	more, err := repair(RobustnessDir(dir))
	return append(faults, more...), err
}

func repair(dir string) (faults []tables.Fault, err error) {
	manifestErr := checkRepairable(dir)
	lost, rebuild := errors.AsType[*tables.DamageError](manifestErr)
	if manifestErr != nil && !rebuild {
		return nil, manifestErr
	}
	s := &Store{dir: dir}
	err = s.locked(func() error {
		if rebuild {
			faults = lost.Faults
			if err := s.rebuildManifest(); err != nil {
				return err
			}
		}
		in, err := inspect(dir, true)
		if err != nil {
			return err
		}
		in.faults = append(in.faults, findClutter(dir)...)
		faults = append(faults, in.faults...)
		return s.setAside(in.spoiltFiles()...)
	})
	return faults, err
}

// spoiltFiles lists every file of the spoilt batches, and then the other faulty files.
func (in *inspection) spoiltFiles() (paths []string) {
	for _, name := range in.spoilt {
		b := newBatch(in.dir, name)
		// The index goes first, so that the batch stops existing at once.
		paths = append(paths, b.index())
		for _, part := range batchParts {
			paths = append(paths, b.stored(part))
		}
	}
	for _, fault := range in.faults {
		paths = append(paths, fault.Path)
	}
	return paths
}

// checkRepairable returns what is wrong with a folder's manifest. That counts as damage
// only beside runs of ours; any other folder is foreign, and is left alone.
func checkRepairable(dir string) error {
	_, err := ReadManifest(dir)
	if errors.Is(err, fs.ErrNotExist) && len(readableRuns(dir)) > 0 {
		return tables.Damaged(filepath.Join(dir, tables.ManifestFile), "it is missing")
	}
	_, ours := errors.AsType[*tables.DamageError](err)
	if ours {
		if _, err := os.Stat(filepath.Join(dir, tables.Runs)); err != nil {
			return fmt.Errorf("%s is %w: %w", dir, tables.ErrForeign, err)
		}
	}
	return err
}

// readableRuns returns the runs of the files that can be read. An inspection says what is
// wrong with the others.
func readableRuns(dir string) (all []results.Run) {
	files, _ := tables.ListFiles(filepath.Join(dir, tables.Runs))
	for _, file := range files {
		runs, _ := readFile[results.Run](filepath.Join(dir, tables.Runs, file))
		all = append(all, runs...)
	}
	return all
}

// rebuildManifest lists the conditions that have runs. The rest of a manifest
// comes back when the study is run again.
func (s *Store) rebuildManifest() error {
	var manifest Manifest
	seen := map[string]bool{}
	for _, run := range readableRuns(s.dir) {
		if run.Device == results.Evaluated || run.Device == results.Served {
			manifest.Unit = ByCase
		}
		if !seen[run.Condition] {
			seen[run.Condition] = true
			manifest.Conditions = append(manifest.Conditions, Condition{
				Label:    run.Condition,
				Env:      run.Env,
				Arm:      run.Arm,
				Settings: run.Settings,
				Earlier:  true,
			})
		}
	}
	manifest.Flags = failure.DefaultThresholds()
	if err := s.setAside(filepath.Join(s.dir, tables.ManifestFile)); err != nil {
		return err
	}
	return s.putManifest(manifest)
}

// setAside moves files into the folder `damaged`, and skips those that are not there.
func (s *Store) setAside(paths ...string) error {
	for _, path := range paths {
		_, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		name, err := filepath.Rel(s.dir, path)
		if err != nil {
			return err
		}
		target := filepath.Join(s.dir, setAsideFolder, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		if err := os.Rename(path, unusedPath(target)); err != nil {
			return err
		}
	}
	return nil
}

// unusedPath adds a number to a path, if a file is there already.
func unusedPath(stem string) string {
	path := stem
	for n := 2; exists(path); n++ {
		path = fmt.Sprint(stem, ".", n)
	}
	return path
}
