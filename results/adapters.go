package results

import (
	"os"
	"path/filepath"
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

// stageAdapters copies the records' adapters into the batch's staging folder.
func (b batch) stageAdapters(records []*Record) error {
	for _, record := range records {
		if record.Adapter == "" {
			continue
		}
		staged := AdapterDir(b.staging, record.Run.RunID)
		if err := os.CopyFS(staged, os.DirFS(record.Adapter)); err != nil {
			return err
		}
		names, err := listAll(staged)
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
func (b batch) placeAdapters(records []*Record) error {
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
func dropCheckpoints(records []*Record) {
	for _, record := range records {
		folder := filepath.Dir(record.Adapter)
		if filepath.Base(folder) == record.Run.RunID && filepath.Base(filepath.Dir(folder)) == checkpointsFolder {
			_ = os.RemoveAll(folder)
		}
	}
}
