package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"
)

func (s *Sheet) readParquet(wanted request) (err error) {
	defer explainPanic(&err)
	data, err := os.ReadFile(s.Path)
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return fmt.Errorf("it is not Parquet: %w", err)
	}
	if file.NumRows() > MaxRows {
		return errTooManyRows
	}
	columns := slices.DeleteFunc(slices.Clone(file.Root().Columns()), func(c *parquet.Column) bool {
		return !isPlain(c) && wanted.found([]string{c.Name()}) == 0
	})
	places, err := s.addColumns(wanted, lo.Map(columns, func(c *parquet.Column, _ int) string { return c.Name() }))
	if err != nil {
		return err
	}
	s.rowNumbers = lo.RangeFrom[int32](1, int(file.NumRows()))
	for i, place := range places {
		if err := s.Columns[i].readPages(columns[place]); err != nil {
			return fmt.Errorf("column %s: %w", s.Columns[i].Name, err)
		}
	}
	return nil
}

// explainPanic is deferred, since the library panics on some damaged files.
func explainPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it is damaged: %v", cause)
	}
}

// isPlain reports whether a column's stored values are what its cells mean. Those of a date or a
// decimal are not.
func isPlain(c *parquet.Column) bool {
	if !c.Leaf() || c.Repeated() {
		return false
	}
	kind := c.Type().Kind()
	isEncoded := func(prefix string) bool { return strings.HasPrefix(c.Type().String(), prefix) }
	return kind != parquet.Int96 && kind != parquet.FixedLenByteArray &&
		!slices.ContainsFunc([]string{"DATE", "TIME", "DECIMAL"}, isEncoded)
}

func (c *Column) readPages(from *parquet.Column) (err error) {
	if !isPlain(from) {
		return errors.New("only text, truths, whole numbers and floats can be read; convert it")
	}
	pages := from.Pages()
	defer func() { err = errors.Join(err, pages.Close()) }()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) && len(c.codes) == c.sheet.Rows() {
			return nil
		}
		if err == nil {
			_, err = parquet.CopyValues(parquet.ValueWriterFunc(c.addValues), page.Values())
		}
		if err != nil {
			return err
		}
	}
}

func (c *Column) addValues(values []parquet.Value) (int, error) {
	for _, value := range values {
		switch {
		case value.IsNull():
			c.add("")
		case value.Kind() == parquet.Double:
			c.add(FormatNumber(value.Double() + 0)) // The sum turns -0 into 0.
		case value.Kind() == parquet.Float:
			c.add(strconv.FormatFloat(float64(value.Float()+0), 'f', -1, 32))
		default:
			c.add(value.String())
		}
	}
	return len(values), nil
}

// Write returns a Parquet file of some columns of text, by name.
func Write(columns map[string][]string) ([]byte, error) {
	schema := parquet.NewSchema("cases", parquet.Group(lo.MapValues(columns, func([]string, string) parquet.Node {
		return parquet.Compressed(parquet.Encoded(parquet.String(), &parquet.RLEDictionary), &parquet.Zstd)
	})))
	var file bytes.Buffer
	writer := parquet.NewWriter(&file, schema)
	ordered := lo.Map(schema.Fields(), func(field parquet.Field, _ int) []string { return columns[field.Name()] })
	row := make(parquet.Row, len(ordered))
	for i := range ordered[0] {
		for place, cells := range ordered {
			row[place] = parquet.ValueOf(cells[i]).Level(0, 0, place)
		}
		if _, err := writer.WriteRows([]parquet.Row{row}); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return file.Bytes(), err
}
