package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
)

// checksumsKey is the entry of a `runs` file's metadata that describes the other
// files of its batch, by folder.
const checksumsKey = "rewardlab.batch"

// checksum describes what has been written to it.
type checksum struct {
	Bytes int64  `json:"bytes"`
	CRC32 uint32 `json:"crc32"`
}

func (c *checksum) Write(data []byte) (int, error) {
	c.Bytes, c.CRC32 = c.Bytes+int64(len(data)), crc32.Update(c.CRC32, crc32.IEEETable, data)
	return len(data), nil
}

// readChecksums reads them from a batch's `runs` file.
func readChecksums(path string) (sums map[string]checksum, err error) {
	table, err := openTable[Run](path)
	if err != nil {
		return nil, err
	}
	text, _ := table.Lookup(checksumsKey)
	if json.Unmarshal([]byte(text), &sums) != nil {
		err = damaged(path, "it was not written by rewardlab")
	}
	return sums, errors.Join(err, table.close())
}

// verify checks a file's size and, if thorough, its contents.
func (c checksum) verify(path string, thorough bool) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return damaged(path, "it is missing")
	case err != nil:
		return err
	case info.Size() != c.Bytes:
		return damaged(path, fmt.Sprintf("it has %d bytes, and was written with %d", info.Size(), c.Bytes))
	case !thorough:
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	var found checksum
	if _, err = io.Copy(&found, file); err == nil && found != c {
		err = damaged(path, "its contents have changed")
	}
	return errors.Join(err, file.Close())
}
