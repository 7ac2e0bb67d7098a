package results

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

const (
	tableExtension = ".parquet"
	rowsPerGroup   = 1 << 17 // bounds the memory of writers and readers
)

// studyTables hold no finished runs, and so come in no batches.
var studyTables = []string{tableOf[Baseline](), tableOf[Audit](), tableOf[Failure]()}

func tableOf[T Row]() string {
	var row T
	return row.table()
}

func writeRows[T Row](w io.Writer, chunks iter.Seq[[]T]) error {
	writer := parquet.NewGenericWriter[T](w, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(rowsPerGroup))
	for rows := range chunks {
		if _, err := writer.Write(rows); err != nil {
			return err
		}
	}
	return writer.Close()
}

// Read yields the rows of one table, in no set order. It leaves out the rows of
// a batch that is still being stored, or whose writer died. After an error, which
// names the file, it yields no more.
func Read[T Row](dir string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := scan(dir, func(row T) bool { return yield(row, nil) }); err != nil {
			yield(*new(T), err)
		}
	}
}

func scan[T Row](dir string, yield func(T) bool) error {
	if _, err := ReadManifest(dir); err != nil {
		return err
	}
	// A batch has the same name in every table, and exists once `runs` has it.
	table, index := tableOf[T](), tableOf[Run]()
	if slices.Contains(studyTables, table) {
		index = table
	}
	files, err := listFiles(filepath.Join(dir, index))
	if err != nil {
		return err
	}
	for _, file := range files {
		if more, err := scanFile(filepath.Join(dir, table, file), yield); err != nil || !more {
			return err
		}
	}
	return nil
}

// listFiles skips the names that pyarrow skips, such as .DS_Store.
func listFiles(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.ContainsAny(name[:1], "._") }), err
}

func scanFile[T Row](path string, yield func(T) bool) (more bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	reader, err := openRows[T](file)
	if err != nil {
		return false, fmt.Errorf("%s is damaged, or not rewardlab's: %w", path, err)
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	for left := reader.NumRows(); left > 0; {
		rows := make([]T, min(left, 1024)) // fresh, since the caller may keep the rows' lists
		n, err := reader.Read(rows)
		if left -= int64(n); err != nil && (left > 0 || !errors.Is(err, io.EOF)) {
			return false, fmt.Errorf("%s is damaged: %w", path, err)
		}
		for _, row := range rows[:n] {
			if !yield(row) {
				return false, nil
			}
		}
	}
	return true, nil
}

func openRows[T Row](file *os.File) (*parquet.GenericReader[T], error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	opened, err := parquet.OpenFile(file, info.Size())
	if err != nil {
		return nil, err
	}
	if !parquet.SameNodes(opened.Schema(), parquet.SchemaOf(new(T))) {
		return nil, fmt.Errorf("its columns are not those of the table %s", tableOf[T]())
	}
	return parquet.NewGenericReader[T](opened), nil
}
