package tables

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// ChecksumsKey is the entry of a `runs` file's metadata that describes the other
// files of its batch, by folder.
const ChecksumsKey = "rewardlab.batch"

// Checksum describes what has been written to it.
type Checksum struct {
	Bytes int64  `json:"bytes"`
	CRC32 uint32 `json:"crc32"`
}

func (c *Checksum) Write(data []byte) (int, error) {
	c.Bytes += int64(len(data))
	c.CRC32 = crc32.Update(c.CRC32, crc32.IEEETable, data)
	return len(data), nil
}

// ReadChecksums reads them from a batch's `runs` file.
func ReadChecksums(path string) (sums map[string]Checksum, err error) {
	table, err := openTable[footerOnly](path, Runs)
	if err != nil {
		return nil, err
	}
	text, _ := table.Lookup(ChecksumsKey)
	err = decoding(path, func() error { return json.Unmarshal([]byte(text), &sums) })
	return sums, errors.Join(err, table.close())
}

// Verify checks a file's size and, if thorough, its contents.
func (c Checksum) Verify(path string, thorough bool) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Damaged(path, "it is missing")
	case err != nil:
		return err
	case info.Size() != c.Bytes:
		return Damaged(path, fmt.Sprintf("it has %d bytes, and was written with %d", info.Size(), c.Bytes))
	case !thorough:
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	var found Checksum
	_, err = io.Copy(&found, file)
	if err == nil && found != c {
		err = Damaged(path, "its contents have changed")
	}
	return errors.Join(err, file.Close())
}

// A file that no other describes is sealed: its metadata ends with sealPrefix and, in
// eight hexadecimal digits, the CRC-32 of all its other bytes. Parquet's own checksums
// leave out the footer, and a reader cannot be trusted with a damaged one.
const (
	sealKey    = "rewardlab.seal"
	sealPrefix = "crc32:"
	sealDigits = 8
)

// seal returns the digits that a file has, if any, and those that it should have.
func seal(data []byte) (has, want []byte) {
	start := bytes.LastIndex(data, []byte(sealPrefix)) + len(sealPrefix)
	end := start + sealDigits
	if start < len(sealPrefix) || end > len(data) {
		return nil, nil
	}
	sum := crc32.ChecksumIEEE(data[:start])
	sum = crc32.Update(sum, crc32.IEEETable, data[end:])
	return data[start:end], fmt.Appendf(nil, "%08x", sum)
}

// WriteSealed writes a file that no other describes.
func WriteSealed[T any](w io.Writer, rows []T, options ...parquet.WriterOption) error {
	var file bytes.Buffer
	blank := parquet.KeyValueMetadata(sealKey, sealPrefix+strings.Repeat("0", sealDigits))
	if err := WriteRows(&file, slices.Values([][]T{rows}), append(options, blank)...); err != nil {
		return err
	}
	digits, want := seal(file.Bytes())
	copy(digits, want)
	_, err := file.WriteTo(w)
	return err
}

func checkSeal(file io.Reader) error {
	data, err := io.ReadAll(file)
	has, want := seal(data)
	switch {
	case err != nil:
		return err
	case has == nil:
		return errors.New("it is cut short, or was not written by rewardlab")
	case !bytes.Equal(has, want):
		return errors.New("its contents have changed")
	}
	return nil
}
