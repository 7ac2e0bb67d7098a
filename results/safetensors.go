package results

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
)

// Tensor is a named float32 array, row-major.
type Tensor struct {
	Name   string
	Shape  []int
	Values []float32
}

// writeWeights writes the records' tensors, named RUN_ID.NAME, as one
// safetensors file: the header's length, the header in JSON, then the values.
func writeWeights(w io.Writer, records []*Record) error {
	type entry struct {
		Type    string `json:"dtype"`
		Shape   []int  `json:"shape"`
		Offsets [2]int `json:"data_offsets"`
	}
	entries, offset := map[string]entry{}, 0
	for _, record := range records {
		for _, tensor := range record.Weights {
			end := offset + 4*len(tensor.Values)
			entries[record.Run.RunID+"."+tensor.Name] = entry{"F32", tensor.Shape, [2]int{offset, end}}
			offset = end
		}
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	header = append(header, bytes.Repeat([]byte(" "), -len(header)&7)...) // aligns the values
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)); err != nil {
		return err
	}
	var data []byte
	for _, record := range records {
		data = data[:0]
		for _, tensor := range record.Weights {
			if data, err = binary.Append(data, binary.LittleEndian, tensor.Values); err != nil {
				return err
			}
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}
