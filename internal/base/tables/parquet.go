package tables

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"
)

const (
	// Extension is that of a table's files.
	Extension    = ".parquet"
	rowsPerGroup = 1 << 17 // bounds the memory of writers and readers
)

// WriteRows writes a file of a table.
func WriteRows[T any](w io.Writer, chunks iter.Seq[[]T], options ...parquet.WriterOption) error {
	options = append(options, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(rowsPerGroup))
	writer := parquet.NewGenericWriter[T](w, options...)
	for rows := range chunks {
		if err := writeWithNulls(writer, rows); err != nil {
			return err
		}
	}
	return writer.Close()
}

// Scan yields the rows of one of a folder's tables, until yield returns false.
func Scan[T any](dir, table string, yield func(T) bool) error {
	if err := ReadManifest(dir, new(struct{})); err != nil {
		return err
	}
	index := lo.Ternary(slices.Contains(OfStudy, table), table, Runs)
	if index != table && IsLeftOut(dir, table) {
		return LeftOutError(dir, table)
	}
	files, err := ListFiles(filepath.Join(dir, index))
	if err != nil {
		return err
	}
	for _, file := range files {
		if IsOptional(table) && !hasPart(dir, file, table) {
			continue
		}
		more, err := ScanFile(filepath.Join(dir, table, file), table, yield)
		if err != nil || !more {
			return err
		}
	}
	return nil
}

// ReadFile returns the rows of one file of a table.
func ReadFile[T any](path, table string) (rows []T, err error) {
	_, err = ScanFile(path, table, func(row T) bool { rows = append(rows, row); return true })
	return rows, err
}

// ScanFile is [Scan] for one file. It reports whether yield wants more.
func ScanFile[T any](path, name string, yield func(T) bool) (more bool, err error) {
	table, err := openTable[T](path, name)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, table.close()) }()
	for left := table.NumRows(); left > 0; {
		rows, err := table.next(left)
		if err != nil {
			return false, err
		}
		left -= int64(len(rows))
		for _, row := range rows {
			if !yield(row) {
				return false, nil
			}
		}
	}
	return true, nil
}

// tableFile is an open file of a table.
type tableFile[T any] struct {
	*parquet.File
	name   string // of its table
	file   *os.File
	reader *parquet.GenericReader[T]
}

func openTable[T any](path, name string) (*tableFile[T], error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	table := &tableFile[T]{file: file, name: name}
	if err := decoding(path, table.readFooter); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return table, nil
}

// readFooter checks the file's seal, if it should have one, and its columns.
func (t *tableFile[T]) readFooter() error {
	name := t.name
	if name == Runs || slices.Contains(OfStudy, name) {
		if err := checkSeal(t.file); err != nil {
			return err
		}
	}
	info, err := t.file.Stat()
	if err != nil {
		return err
	}
	t.File, err = parquet.OpenFile(t.file, info.Size())
	if err != nil {
		return err
	}
	if _, isFooterOnly := any(*new(T)).(footerOnly); isFooterOnly {
		return nil
	}
	if !hasColumnsOf[T](t.Schema(), name) {
		return fmt.Errorf("its columns are not those of the table %s", name)
	}
	t.reader = parquet.NewGenericReader[T](t.File)
	return nil
}

// optionalColumns are those that a file of forecasts may lack. They then read as empty.
var optionalColumns = []string{"basis", "verdict", "because", "untested", "earnings", "remedies"}

func hasColumnsOf[T any](found *parquet.Schema, table string) bool {
	isForecast := table == "forecasts"
	expected := parquet.Group{}
	for _, field := range parquet.SchemaOf(new(T)).Fields() {
		leaf, has := found.Lookup(field.Name())
		if has || !isForecast || !slices.Contains(optionalColumns, field.Name()) {
			expected[field.Name()] = field
		}
		if has && field.Optional() && leaf.Node.Required() { // In format 1 no column was optional.
			expected[field.Name()] = parquet.Required(field)
		}
	}
	return parquet.SameNodes(found, expected)
}

// next reads some of the rows that are left. They are new each time, since a caller may
// keep the lists that they hold.
func (t *tableFile[T]) next(left int64) ([]T, error) {
	rows := make([]T, min(left, 1024))
	err := decoding(t.file.Name(), func() error {
		n, err := readWithNulls(t.reader, rows)
		rows = rows[:n]
		if int64(n) == left && errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return rows, err
}

func (t *tableFile[T]) close() error { return t.file.Close() }

// footerOnly stands for the rows of a file of which only the metadata is read.
type footerOnly struct{}
