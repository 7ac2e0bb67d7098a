package records

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

// The files without which PEFT cannot load an adapter. Only the weights have a checksum, since
// users edit the other to say where the model has moved.
const (
	adapterWeights = "adapter_model.safetensors"
	adapterConfig  = "adapter_config.json"
)

// adapterKey is that of an adapter among its batch's checksums.
func adapterKey(runID string) string { return path.Join(adaptersFolder, runID) }

// sumAdapters adds the checksums of the staged adapters.
func (b batch) sumAdapters(records []*results.Record, sums map[string]*tables.Checksum) error {
	for _, record := range records {
		file, err := os.Open(filepath.Join(AdapterDir(b.staging, record.Run.RunID), adapterWeights))
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		sum := new(tables.Checksum)
		sums[adapterKey(record.Run.RunID)] = sum
		_, err = io.Copy(sum, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// hasAdapter reports whether a run has trained a language model.
func hasAdapter(r results.Run) bool {
	var settings struct{ Policy struct{ Model string } }
	return json.Unmarshal([]byte(r.Settings), &settings) == nil && settings.Policy.Model != ""
}

// checkAdapters passes over a folder that was copied without any.
func (in *inspection) checkAdapters(runs []results.Run, sums map[string]tables.Checksum, thorough bool) error {
	if !exists(filepath.Join(in.dir, adaptersFolder)) {
		return nil
	}
	for _, run := range runs {
		sum, isDescribed := sums[adapterKey(run.RunID)]
		if !isDescribed && !hasAdapter(run) {
			continue
		}
		folder := AdapterDir(in.dir, run.RunID)
		err := checkAdapter(folder)
		if err == nil && isDescribed {
			err = sum.Verify(filepath.Join(folder, adapterWeights), thorough)
		}
		if err := in.note(err); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspection) checkStarts() error {
	ids, err := tables.ListFiles(filepath.Join(in.dir, startsFolder))
	for _, id := range ids {
		err = errors.Join(err, in.note(checkAdapter(StartDir(in.dir, id))))
	}
	return err
}

// checkAdapter needs no checksum. It finds a file that is missing or cut short.
func checkAdapter(folder string) error {
	for _, name := range []string{adapterWeights, adapterConfig} {
		if !exists(filepath.Join(folder, name)) {
			return tables.Damaged(folder, "it lacks "+name)
		}
	}
	file, err := os.Open(filepath.Join(folder, adapterWeights))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It was only read.
	var headerBytes int64
	var header map[string]struct {
		Offsets [2]int64 `json:"data_offsets"`
	}
	err = errors.Join(binary.Read(file, binary.LittleEndian, &headerBytes), json.NewDecoder(file).Decode(&header))
	var dataBytes int64
	for _, tensor := range header {
		dataBytes = max(dataBytes, tensor.Offsets[1])
	}
	if size, _ := file.Seek(0, io.SeekEnd); err != nil || size != 8+headerBytes+dataBytes {
		return tables.Damaged(folder, "its "+adapterWeights+" is cut short, or is no such file")
	}
	return nil
}
