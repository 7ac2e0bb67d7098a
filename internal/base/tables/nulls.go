package tables

import (
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"
)

// This file stores NaN as null in the optional columns of numbers. The library would do that with 0.

// optionalNumbers lists the indices of those columns.
func optionalNumbers(schema *parquet.Schema) (columns []int) {
	for _, path := range schema.Columns() {
		leaf, _ := schema.Lookup(path...)
		if leaf.Node.Optional() && leaf.Node.Type().Kind() == parquet.Double {
			columns = append(columns, leaf.ColumnIndex)
		}
	}
	return columns
}

func writeWithNulls[T any](writer *parquet.GenericWriter[T], rows []T) error {
	columns := optionalNumbers(writer.Schema())
	if len(columns) == 0 {
		_, err := writer.Write(rows)
		return err
	}
	stored := make([]parquet.Row, min(len(rows), 256))
	for some := range slices.Chunk(rows, 256) {
		for n := range some {
			stored[n] = writer.Schema().Deconstruct(stored[n][:0], &some[n])
			editColumns(stored[n], columns, func(number parquet.Value) parquet.Value {
				if math.IsNaN(number.Double()) {
					return parquet.NullValue()
				}
				return parquet.DoubleValue(number.Double())
			})
		}
		if _, err := writer.WriteRows(stored[:len(some)]); err != nil {
			return err
		}
	}
	return nil
}

func readWithNulls[T any](reader *parquet.GenericReader[T], rows []T) (int, error) {
	columns := optionalNumbers(reader.Schema())
	if len(columns) == 0 {
		return reader.Read(rows)
	}
	stored := make([]parquet.Row, len(rows))
	count, err := reader.ReadRows(stored)
	for n, row := range stored[:count] {
		editColumns(row, columns, func(number parquet.Value) parquet.Value {
			return lo.Ternary(number.IsNull(), parquet.DoubleValue(math.NaN()), number)
		})
		if err := reader.Schema().Reconstruct(&rows[n], row); err != nil {
			return n, err
		}
	}
	return count, err
}

func editColumns(row parquet.Row, columns []int, edit func(parquet.Value) parquet.Value) {
	for i, value := range row {
		if slices.Contains(columns, value.Column()) {
			edited := edit(value)
			row[i] = edited.Level(0, lo.Ternary(edited.IsNull(), 0, 1), value.Column())
		}
	}
}
