package records

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/internal/base/tables"

	"github.com/rewardlab/rewardlab/results"
)

const (
	weightsFolder    = "weights"
	weightsExtension = ".safetensors"
)

// entry describes a tensor in the header of a safetensors file.
type entry struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

// writeWeights writes the records' tensors, named RUN_ID.NAME, as one
// safetensors file: the header's length, the header in JSON, then the values.
func writeWeights(w io.Writer, records []*results.Record) error {
	entries := map[string]entry{}
	offset := 0
	for _, record := range records {
		for _, tensor := range record.Weights {
			end := offset + 4*len(tensor.Values)
			entries[record.Run.RunID+"."+tensor.Name] = entry{
				Type:    "F32",
				Shape:   tensor.Shape,
				Offsets: [2]int{offset, end},
			}
			offset = end
		}
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	for len(header)%8 != 0 { // The padding aligns the values.
		header = append(header, ' ')
	}
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(header)))
	if _, err := w.Write(append(length, header...)); err != nil {
		return err
	}
	var data []byte
	for _, record := range records {
		data = data[:0]
		for _, tensor := range record.Weights {
			data, err = binary.Append(data, binary.LittleEndian, tensor.Values)
			if err != nil {
				return err
			}
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}

// ReadWeights returns the final weights of a stored run, sorted by name.
func ReadWeights(dir, runID string) ([]results.Tensor, error) {
	if tables.IsLeftOut(dir, weightsFolder) {
		return nil, tables.LeftOutError(dir, weightsFolder)
	}
	batches, err := tables.ListFiles(filepath.Join(dir, tables.Runs))
	if err != nil {
		return nil, err
	}
	for _, batch := range batches {
		absent, err := tables.ScanFile(filepath.Join(dir, tables.Runs, batch), tables.Runs, func(run results.Run) bool {
			return run.RunID != runID
		})
		if err != nil {
			return nil, err
		}
		if !absent {
			record := new(results.Record)
			path := filepath.Join(dir, weightsFolder, strings.TrimSuffix(batch, tables.Extension)+weightsExtension)
			err := readWeights(path, map[string]*results.Record{runID: record})
			return record.Weights, err
		}
	}
	return nil, fmt.Errorf("%s has no run %s", dir, runID)
}

// readWeights gives some records their tensors from a batch's file.
func readWeights(path string, byID map[string]*results.Record) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)-8) {
		return tables.Damaged(path, "its header is cut short")
	}
	end := 8 + binary.LittleEndian.Uint64(data)
	var entries map[string]entry
	if err := json.Unmarshal(data[8:end], &entries); err != nil {
		return tables.Damaged(path, err.Error())
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		runID, name, _ := strings.Cut(key, ".")
		if byID[runID] == nil {
			continue
		}
		found := entries[key]
		values := data[end:]
		from := found.Offsets[0]
		to := found.Offsets[1]
		if found.Type != "F32" || from < 0 || from > to || to > len(values) {
			return tables.Damaged(path, "it does not hold all of "+key)
		}
		tensor := results.Tensor{Name: name, Shape: found.Shape, Values: make([]float32, (to-from)/4)}
		if _, err := binary.Decode(values[from:to], binary.LittleEndian, tensor.Values); err != nil {
			return err
		}
		byID[runID].Weights = append(byID[runID].Weights, tensor)
	}
	return nil
}
