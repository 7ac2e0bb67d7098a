package records

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/internal/base/tables"

	"github.com/rewardlab/rewardlab/results"
)

// Check returns a [DamageError] if any file among a folder's tables and weights is
// out of place or of the wrong size. If thorough, it also reads every byte. It passes
// over what is [LeftOut]. Writers may be at work.
func Check(dir string, thorough bool) error {
	found, err := inspect(dir, thorough)
	if err == nil && len(found.faults) > 0 {
		return &tables.DamageError{Faults: found.faults}
	}
	return err
}

// inspection is what a folder holds.
type inspection struct {
	dir      string
	manifest Manifest
	faults   []tables.Fault
	leftOut  []string
	sound    []string // the batches without a fault
	spoilt   []string // the others
	// runs holds those of the sound batches, by condition and then [inspection.identity].
	runs map[string]map[results.Key]bool
}

func inspect(dir string, thorough bool) (*inspection, error) {
	if _, err := ReadManifest(dir); err != nil {
		return nil, err
	}
	// A writer lists its conditions in the manifest, marks its batch in the staging
	// folder, renames it in with `runs` last, and removes the mark. Looking in the
	// order tables, marks, `runs`, manifest thus takes no work in progress for a fault.
	listed := map[string][]string{}
	for _, folder := range slices.Insert(folders(), len(folders())-1, stagingFolder) {
		var err error
		listed[folder], err = tables.ListFiles(filepath.Join(dir, folder))
		if err != nil {
			return nil, err
		}
	}
	in := &inspection{dir: dir, leftOut: LeftOut(dir), runs: map[string]map[results.Key]bool{}}
	var err error
	in.manifest, err = ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	in.findStrays(listed)
	return in, errors.Join(
		in.checkBatches(listed[tables.Runs], thorough),
		in.checkStarts(),
		checkFiles[results.Baseline](in, listed), checkFiles[results.Audit](in, listed),
		checkFiles[results.Forecast](in, listed), checkFiles[results.Failure](in, listed),
	)
}

// identity is what a condition may have just one run of. A case may have many episodes.
func (in *inspection) identity(key results.Key) results.Key {
	if in.manifest.Unit == ByCase {
		return results.Key{RunID: key.RunID}
	}
	return results.Key{Seed: key.Seed}
}

// note records the faults in an error, and returns any other kind.
func (in *inspection) note(err error) error {
	if damage, ok := errors.AsType[*tables.DamageError](err); ok {
		in.faults = append(in.faults, damage.Faults...)
		return nil
	}
	return err
}

func (in *inspection) findStrays(listed map[string][]string) {
	known := map[string]bool{}
	for _, name := range slices.Concat(listed[stagingFolder], listed[tables.Runs]) {
		known[strings.TrimSuffix(name, tables.Extension)] = true
	}
	for _, part := range batchParts[:len(batchParts)-1] {
		for _, file := range listed[part.folder] {
			path := filepath.Join(in.dir, part.folder, file)
			name, ours := strings.CutSuffix(file, part.extension)
			if ours && known[name] {
				continue
			}
			// Its writer may have given up since the listing, and removed it.
			if exists(path) {
				in.faults = append(in.faults, tables.Fault{Path: path, Reason: "it belongs to no batch in `runs`"})
			}
		}
	}
}

// findClutter lists the files that only other programs trip over. pandas takes every file
// in a table's folder for Parquet.
func findClutter(dir string) (found []tables.Fault) {
	for _, folder := range folders() {
		names, _ := tables.ListAll(filepath.Join(dir, folder)) // An inspection reports what cannot be listed.
		for _, name := range names {
			if tables.Clutter.MatchString(name) && folder != weightsFolder {
				reason := "another program left it there, and pandas cannot read the table beside it"
				found = append(found, tables.Fault{Path: filepath.Join(dir, folder, name), Reason: reason})
			}
		}
	}
	return found
}

func checkFiles[T results.Row](in *inspection, listed map[string][]string) error {
	for _, file := range listed[results.TableOf[T]()] {
		path := filepath.Join(in.dir, results.TableOf[T](), file)
		_, err := readFile[T](path)
		ours, _ := filepath.Match(studyTableFiles[results.TableOf[T]()], file)
		if !ours {
			err = tables.Damaged(path, "rewardlab writes no such file")
		}
		err = in.note(err)
		if err != nil {
			return err
		}
	}
	return nil
}

func (in *inspection) checkBatches(files []string, thorough bool) error {
	settings := map[string]string{}
	for _, c := range in.manifest.Conditions {
		settings[c.Label] = c.Settings
	}
	for _, file := range files {
		before := len(in.faults)
		name, ours := strings.CutSuffix(file, tables.Extension)
		if !ours {
			in.faults = append(in.faults, tables.Fault{
				Path:   filepath.Join(in.dir, tables.Runs, file),
				Reason: "rewardlab writes no such file",
			})
			continue
		}
		runs, err := in.checkBatch(newBatch(in.dir, name), settings, thorough)
		err = in.note(err)
		if err != nil {
			return err
		}
		if len(in.faults) > before {
			in.spoilt = append(in.spoilt, name)
			continue
		}
		in.sound = append(in.sound, name)
		for _, run := range runs {
			if in.runs[run.Condition] == nil {
				in.runs[run.Condition] = map[results.Key]bool{}
			}
			in.runs[run.Condition][in.identity(run.Key)] = true
		}
	}
	return nil
}

func (in *inspection) checkBatch(b batch, settings map[string]string, thorough bool) ([]results.Run, error) {
	runs, err := readFile[results.Run](b.index())
	if err != nil {
		return nil, err
	}
	sums, err := tables.ReadChecksums(b.index())
	if err != nil {
		return nil, err
	}
	for _, part := range describedParts(sums) {
		if slices.Contains(in.leftOut, part.folder) {
			continue
		}
		if err := in.note(sums[part.folder].Verify(b.stored(part), thorough)); err != nil {
			return nil, err
		}
	}
	if err := in.checkAdapters(runs, sums, thorough); err != nil {
		return nil, err
	}
	const advice = "; folders are joined by `rewardlab merge`, not by copying files"
	for _, run := range runs {
		own, listed := settings[run.Condition]
		if !listed || own != run.Settings {
			return nil, tables.Damaged(
				b.index(), fmt.Sprintf("its runs of %s are not of this folder's study%s", run.Condition, advice),
			)
		}
		if in.runs[run.Condition][in.identity(run.Key)] {
			return nil, tables.Damaged(
				b.index(), fmt.Sprintf("another file also has %s, seed %d%s", run.Condition, run.Seed, advice),
			)
		}
	}
	return runs, nil
}
