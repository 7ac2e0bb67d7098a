package records

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

// This file has what a folder keeps of a language model, beside its tables.

const (
	adaptersFolder    = "adapters"
	startsFolder      = "starts"
	checkpointsFolder = "checkpoints"
)

// AdapterDir returns the folder that holds a run's LoRA adapter, as PEFT saves one.
func AdapterDir(dir, runID string) string { return filepath.Join(dir, adaptersFolder, runID) }

// StartDir returns the folder of the adapter that some runs began from.
func StartDir(dir, startID string) string { return filepath.Join(dir, startsFolder, startID) }

// CheckpointDir returns the folder of a run, or of a start, that is being trained. If a record's
// adapter lies in it, storing the record removes it.
func CheckpointDir(dir, id string) string { return filepath.Join(dir, checkpointsFolder, id) }

// markFile holds the basis that a start, or a run's checkpoints, were made on.
const markFile = "basis.json"

// Mark notes in a start's folder, or in one of checkpoints, that it is made on this basis.
func (b Basis) Mark(folder string) error {
	text, err := json.Marshal(b)
	if err := cmp.Or(err, os.MkdirAll(folder, 0o777)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, markFile), text, 0o666)
}

// MarkOf returns the basis that a folder is marked with. It is empty if there is none.
func MarkOf(folder string) (marked Basis) {
	text, _ := os.ReadFile(filepath.Join(folder, markFile))
	_ = json.Unmarshal(text, &marked)
	return marked
}

// Outdates reports whether what a folder holds was made on another basis, or was made wrongly.
func (b Basis) Outdates(folder string) bool {
	marked := MarkOf(folder)
	return marked.difference(b) != nil || (len(marked.Sources) == 0 && len(b.Corrections) > 0)
}

// remark carries the user's word that models are the same over to the starts and checkpoints.
func (s *Store) remark(models Basis) error {
	if !models.SameModel {
		return nil
	}
	for _, kind := range []string{startsFolder, checkpointsFolder} {
		ids, err := tables.ListFiles(filepath.Join(s.dir, kind))
		for _, id := range ids {
			folder := filepath.Join(s.dir, kind, id)
			if marked := MarkOf(folder); len(marked.Sources) > 0 {
				err = cmp.Or(err, marked.withModels(models).Mark(folder))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyStarts takes the starts of another folder that this one lacks, each whole or not at all.
func (s *Store) copyStarts(source string) error {
	ids, err := tables.ListFiles(filepath.Join(source, startsFolder))
	if err != nil {
		return err
	}
	for _, id := range ids {
		if exists(StartDir(s.dir, id)) {
			continue
		}
		unfinished := StartDir(s.dir, "."+id)
		if err := cmp.Or(os.RemoveAll(unfinished), os.CopyFS(unfinished, os.DirFS(StartDir(source, id)))); err != nil {
			return err
		}
		if err := os.Rename(unfinished, StartDir(s.dir, id)); err != nil {
			return err
		}
	}
	return nil
}

// stageAdapters copies the records' adapters into the batch's staging folder.
func (b batch) stageAdapters(records []*results.Record) error {
	for _, record := range records {
		if record.Adapter == "" {
			continue
		}
		staged := AdapterDir(b.staging, record.Run.RunID)
		if err := os.CopyFS(staged, os.DirFS(record.Adapter)); err != nil {
			return err
		}
		names, err := tables.ListAll(staged)
		if err != nil {
			return err
		}
		for _, name := range names {
			syncPath(filepath.Join(staged, name))
		}
	}
	return nil
}

// placeAdapters comes before the batch exists, so that no stored run lacks its adapter. It
// replaces any that a writer has left who died in between.
func (b batch) placeAdapters(records []*results.Record) error {
	for _, record := range records {
		if record.Adapter == "" {
			continue
		}
		stored := AdapterDir(b.dir, record.Run.RunID)
		if err := os.MkdirAll(filepath.Dir(stored), 0o777); err != nil {
			return err
		}
		if err := os.RemoveAll(stored); err != nil {
			return err
		}
		if err := os.Rename(AdapterDir(b.staging, record.Run.RunID), stored); err != nil {
			return err
		}
	}
	return nil
}

// dropCheckpoints removes the folders of checkpoints that the records' adapters came from. It
// leaves any that it cannot remove, since their runs are stored.
func dropCheckpoints(records []*results.Record) {
	for _, record := range records {
		folder := filepath.Dir(record.Adapter)
		if filepath.Base(folder) == record.Run.RunID && filepath.Base(filepath.Dir(folder)) == checkpointsFolder {
			_ = os.RemoveAll(folder)
		}
	}
}
