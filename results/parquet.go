package results

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/parquet-go/parquet-go"
)

const (
	tableExtension = ".parquet"
	rowsPerGroup   = 1 << 17 // bounds the memory of writers and readers
)

func tableOf[T Row]() string {
	var row T
	return row.table()
}

func writeRows[T Row](w io.Writer, chunks iter.Seq[[]T], options ...parquet.WriterOption) error {
	options = append(options, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(rowsPerGroup))
	writer := parquet.NewGenericWriter[T](w, options...)
	for rows := range chunks {
		if err := writeWithNulls(writer, rows); err != nil {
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
	table := tableOf[T]()
	index := tableOf[Run]()
	if slices.Contains(studyTables, table) {
		index = table
	}
	if index != table && isLeftOut(dir, table) {
		return leftOutError(dir, table)
	}
	files, err := listFiles(filepath.Join(dir, index))
	if err != nil {
		return err
	}
	for _, file := range files {
		if isOptional(table) && !hasPart(dir, file, table) {
			continue
		}
		more, err := scanFile(filepath.Join(dir, table, file), yield)
		if err != nil || !more {
			return err
		}
	}
	return nil
}

func readAll[T Row](dir string) (rows []T, err error) {
	err = scan(dir, func(row T) bool { rows = append(rows, row); return true })
	return rows, err
}

func readFile[T Row](path string) (rows []T, err error) {
	_, err = scanFile(path, func(row T) bool { rows = append(rows, row); return true })
	return rows, err
}

func scanFile[T Row](path string, yield func(T) bool) (more bool, err error) {
	table, err := openTable[T](path)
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
type tableFile[T Row] struct {
	*parquet.File
	file   *os.File
	reader *parquet.GenericReader[T]
}

func openTable[T Row](path string) (*tableFile[T], error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	table := &tableFile[T]{file: file}
	if err := decoding(path, table.readFooter); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return table, nil
}

// readFooter checks the file's seal, if it should have one, and its columns.
func (t *tableFile[T]) readFooter() error {
	name := tableOf[T]()
	if name == tableOf[Run]() || slices.Contains(studyTables, name) {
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
	if !hasColumnsOf[T](t.Schema()) {
		return fmt.Errorf("its columns are not those of the table %s", name)
	}
	t.reader = parquet.NewGenericReader[T](t.File)
	return nil
}

// optionalColumns are those that a file of forecasts may lack. They then read as empty.
var optionalColumns = []string{"basis", "verdict", "because", "untested", "earnings", "remedies"}

func hasColumnsOf[T Row](found *parquet.Schema) bool {
	_, isForecast := any(new(T)).(*Forecast)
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

func (t *tableFile[T]) close() error { return errors.Join(t.reader.Close(), t.file.Close()) }

// decoding blames the file for an error or a panic of the Parquet reader.
func decoding(path string, work func() error) (err error) {
	defer func() {
		cause := recover()
		if cause != nil {
			err = damaged(path, fmt.Sprint(cause))
		}
	}()
	if err := work(); err != nil {
		return damaged(path, err.Error())
	}
	return nil
}
