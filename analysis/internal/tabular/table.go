// Package tabular owns the formats of exports: CSV, JSON, Parquet, Markdown and LaTeX. Whatever a
// text cell holds, it stays text.
package tabular

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// Table is named columns and a stream of rows. A cell is nil, a string, a bool,
// a number, a [Small], a [Setting], a [Numeric], or a list.
type Table struct {
	Columns []string
	Rows    iter.Seq2[[]any, error]

	types map[string]reflect.Type // by column, in a table of structs
}

// Small is a number that three decimals would lose, such as a p-value.
type Small float64

// Setting is a number that someone chose, and so is never rounded.
type Setting float64

// Numeric is text that is set like a number, such as a mean with its interval.
type Numeric string

// New returns a table of rows that are already in memory.
func New(columns []string, rows [][]any) Table {
	return Table{Columns: columns, Rows: func(yield func([]any, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}}
}

// FromStructs has a column for each field with the tag. A nil pointer is an empty
// cell, and a field tagged `table:"small"` is a [Small].
func FromStructs[T any](tag string, rows iter.Seq2[T, error]) Table {
	table := Table{types: map[string]reflect.Type{}}
	var fields []reflect.StructField
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		name, _, _ := strings.Cut(field.Tag.Get(tag), ",")
		if name != "" {
			table.Columns = append(table.Columns, name)
			table.types[name] = field.Type
			fields = append(fields, field)
		}
	}
	table.Rows = func(yield func([]any, error) bool) {
		for row, err := range rows {
			cells := make([]any, len(fields))
			value := reflect.ValueOf(row)
			for i, field := range fields {
				cells[i] = cellOf(value, field)
			}
			if !yield(cells, err) {
				return
			}
		}
	}
	return table
}

func cellOf(row reflect.Value, field reflect.StructField) any {
	value := reflect.Indirect(row.FieldByIndex(field.Index))
	switch {
	case !value.IsValid(), value.CanFloat() && math.IsNaN(value.Float()):
		return nil
	case field.Tag.Get("table") == "small":
		return Small(value.Float())
	case value.Kind() == reflect.Slice && value.Len() == 0:
		return []any{}
	default:
		return value.Interface()
	}
}

// FromSlice is [FromStructs] by JSON names.
func FromSlice[T any](rows []T) Table {
	return FromStructs("json", func(yield func(T, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	})
}

// Where keeps the rows that have one of the values in a column.
func (t Table) Where(column string, values []string) (Table, error) {
	place, err := t.find(column)
	if err != nil {
		return t, err
	}
	wanted := func(row []any) bool {
		return slices.ContainsFunc(values, func(value string) bool { return equal(row[place], value) })
	}
	rows := func(yield func([]any, error) bool) {
		for row, err := range t.Rows {
			if err == nil && !wanted(row) {
				continue
			}
			if !yield(row, err) {
				return
			}
		}
	}
	return Table{Columns: t.Columns, Rows: rows, types: t.types}, nil
}

// Absent returns those of some values that no row has in a column. If there are any, it
// also returns the texts that the column does have. A row that cannot be read ends the
// search, and leaves the error to whoever writes the table.
func (t Table) Absent(column string, values []string) (absent, present []string, err error) {
	const mostPresent = 100_000
	place, err := t.find(column)
	if err != nil {
		return nil, nil, err
	}
	absent = slices.Clone(values)
	texts := map[string]bool{}
	for row, err := range t.Rows {
		if err != nil {
			return nil, nil, nil
		}
		absent = slices.DeleteFunc(absent, func(value string) bool { return equal(row[place], value) })
		if len(absent) == 0 {
			return nil, nil, nil
		}
		text, isText := row[place].(string)
		if isText && len(texts) < mostPresent {
			texts[text] = true
		}
	}
	return absent, slices.Sorted(maps.Keys(texts)), nil
}

// Select keeps some columns, in the order given.
func (t Table) Select(columns []string) (Table, error) {
	var places []int
	for _, column := range columns {
		place, err := t.find(column)
		if err != nil {
			return t, err
		}
		if slices.Contains(places, place) {
			return t, fmt.Errorf("the column %q is listed twice", column)
		}
		places = append(places, place)
	}
	rows := func(yield func([]any, error) bool) {
		for row, err := range t.Rows {
			if err == nil {
				row = lo.Map(places, func(place, _ int) any { return row[place] })
			}
			if !yield(row, err) {
				return
			}
		}
	}
	return Table{Columns: columns, Rows: rows, types: t.types}, nil
}

func (t Table) find(column string) (int, error) {
	i := slices.Index(t.Columns, column)
	if i < 0 {
		return 0, errors.New(document.Unknown("column", column, t.Columns))
	}
	return i, nil
}
