package cache

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"
)

// An entry is a file with some tables, one after another, and then their CRC-32.

const entrySuffix = ".entry"

// maxBytes bounds all the entries together. It is a variable for the tests.
var maxBytes int64 = 1 << 30

var errDamaged = errors.New("the entry is damaged")

func checksum(tables [][]byte) []byte {
	var sum uint32
	for _, table := range tables {
		sum = crc32.Update(sum, crc32.IEEETable, table)
	}
	return binary.LittleEndian.AppendUint32(nil, sum)
}

// readEntry leaves the tables cleared, unless it fills them all.
func readEntry(path string, tables [][]byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It is only read.
	stored := make([]byte, crc32.Size)
	for _, table := range append(slices.Clip(tables), stored) {
		if _, err = io.ReadFull(file, table); err != nil {
			break
		}
	}
	if err == nil && bytes.Equal(stored, checksum(tables)) {
		return nil
	}
	for _, table := range tables {
		clear(table)
	}
	return errDamaged
}

// readWholeEntry reads an entry of one table, whose size is not known.
func readWholeEntry(path string) ([]byte, error) {
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	table := make([]byte, max(file.Size()-crc32.Size, 0))
	return table, readEntry(path, [][]byte{table})
}

// writeEntry shows no reader half a file. What a killed process leaves behind is evicted like an entry.
func writeEntry(path string, tables [][]byte) error {
	size := int64(lo.SumBy(tables, func(table []byte) int { return len(table) }))
	if size > maxBytes {
		return nil
	}
	evict(filepath.Dir(path), maxBytes-size)
	temporary := filepath.Join(filepath.Dir(path), rand.Text()+entrySuffix)
	file, err := os.Create(temporary)
	if err != nil {
		return err
	}
	for _, table := range append(slices.Clip(tables), checksum(tables)) {
		if _, err = file.Write(table); err != nil {
			break
		}
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return os.Rename(temporary, path)
}

// evict keeps the entries that were used last, as far as they fit in so many bytes.
func evict(dir string, room int64) {
	listed, _ := os.ReadDir(dir) // It evicts those that it can list.
	entries := lo.FilterMap(listed, func(entry fs.DirEntry, _ int) (fs.FileInfo, bool) {
		file, err := entry.Info()
		return file, err == nil && filepath.Ext(entry.Name()) == entrySuffix
	})
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range entries {
		room -= file.Size()
		if room < 0 {
			_ = os.Remove(filepath.Join(dir, file.Name())) // Another process may have been first.
		}
	}
}
