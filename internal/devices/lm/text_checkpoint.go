package lm

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/results"
)

// textCheckpoint holds a run's rows as they were at one of TRL's checkpoints. It is written after
// that one, and so also tells which is the last that TRL has finished.
type textCheckpoint struct {
	Step    int // of the optimiser
	Record  results.Record
	Elapsed time.Duration

	folder string
}

func (c *textCheckpoint) path() string { return filepath.Join(c.folder, "rows.gob") }

// readTextCheckpoint returns an empty one, unless the folder has a whole one to go on from.
func readTextCheckpoint(folder string) textCheckpoint {
	stored := textCheckpoint{folder: folder}
	data, err := os.ReadFile(stored.path())
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&stored)
	}
	if err == nil {
		_, err = os.Stat(filepath.Join(folder, fmt.Sprint("checkpoint-", stored.Step)))
	}
	if err != nil {
		return textCheckpoint{folder: folder}
	}
	return stored
}

func (c *textCheckpoint) write() error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(c); err != nil {
		return err
	}
	return storing.ReplaceFile(c.path(), data.Bytes())
}
