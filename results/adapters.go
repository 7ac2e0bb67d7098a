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

// CheckpointDir returns the folder of a run, or of a start, that is being trained. A run's is
// removed when the run is stored.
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
			syncFolder(filepath.Join(staged, name))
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

// dropCheckpoints leaves any that it cannot remove, since their runs are stored.
func (b batch) dropCheckpoints(records []*Record) {
	for _, record := range records {
		if record.Adapter != "" {
			_ = os.RemoveAll(CheckpointDir(b.dir, record.Run.RunID))
		}
	}
}
