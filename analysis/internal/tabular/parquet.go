package tabular

import (
	"bufio"
	"cmp"
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/samber/lo"
)

// Parquet writes a file in which each column keeps its type. A table of structs is streamed. Any
// other is read twice, first for its types.
func Parquet(w *bufio.Writer, t Table) error {
	columns, err := t.parquetColumns()
	if err != nil {
		return err
	}
	schema := orderedGroup{Group: parquet.Group{}, order: t.Columns}
	for i, name := range t.Columns {
		schema.Group[name] = columns[i].node()
	}
	out := parquet.NewWriter(w,
		parquet.NewSchema("table", schema), parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1<<16))
	var values parquet.Row
	for row, err := range t.Rows {
		if err != nil {
			return err
		}
		values = values[:0]
		for i, cell := range row {
			values = columns[i].appendCell(values, cell, i)
		}
		if _, err := out.WriteRows([]parquet.Row{values}); err != nil {
			return err
		}
	}
	return out.Close()
}

// orderedGroup keeps the table's order of columns, where a plain group would sort them.
type orderedGroup struct {
	parquet.Group
	order []string
}

func (g orderedGroup) Fields() []parquet.Field {
	return slices.SortedFunc(slices.Values(g.Group.Fields()), func(a, b parquet.Field) int {
		return slices.Index(g.order, a.Name()) - slices.Index(g.order, b.Name())
	})
}

// column is the type of a column.
type column struct {
	kind   reflect.Kind // Bool, Int64, Float64 or String
	isList bool
}

func (t Table) parquetColumns() ([]column, error) {
	if t.types != nil {
		return lo.Map(t.Columns, func(name string, _ int) column { return columnOf(t.types[name]) }), nil
	}
	columns := make([]column, len(t.Columns))
	for row, err := range t.Rows {
		if err != nil {
			return nil, err
		}
		for i, cell := range row {
			if cell != nil {
				columns[i].kind = widened(columns[i].kind, kindOf(reflect.TypeOf(cell)))
			}
		}
	}
	for i := range columns { // A column without a cell is most often a figure that does not apply.
		columns[i].kind = cmp.Or(columns[i].kind, reflect.Float64)
	}
	return columns, nil
}

func columnOf(field reflect.Type) column {
	switch field.Kind() {
	case reflect.Pointer:
		return columnOf(field.Elem())
	case reflect.Slice:
		return column{kind: kindOf(field.Elem()), isList: true}
	default:
		return column{kind: kindOf(field)}
	}
}

// kindOf takes whatever is no number and no truth value as text.
func kindOf(cell reflect.Type) reflect.Kind {
	switch cell.Kind() {
	case reflect.Bool, reflect.Float64:
		return cell.Kind()
	case reflect.Int, reflect.Int64:
		return reflect.Int64
	default:
		return reflect.String
	}
}

// widened returns the kind of a column that has cells of two kinds.
func widened(soFar, next reflect.Kind) reflect.Kind {
	numbers := []reflect.Kind{reflect.Int64, reflect.Float64}
	switch {
	case soFar == reflect.Invalid || soFar == next:
		return next
	case lo.Every(numbers, []reflect.Kind{soFar, next}):
		return reflect.Float64
	default:
		return reflect.String
	}
}

func (c column) node() parquet.Node {
	leaf := parquet.String()
	switch c.kind {
	case reflect.Bool:
		leaf = parquet.Leaf(parquet.BooleanType)
	case reflect.Int64:
		leaf = parquet.Int(64)
	case reflect.Float64:
		leaf = parquet.Leaf(parquet.DoubleType)
	}
	if c.isList {
		return parquet.List(leaf)
	}
	return parquet.Optional(leaf)
}

// appendCell gives each value its repetition level, which is 1 within a list, and its definition
// level, which is 0 for an empty cell or list.
func (c column) appendCell(row parquet.Row, cell any, index int) parquet.Row {
	items := reflect.ValueOf(cell)
	switch {
	case cell == nil || (c.isList && items.Len() == 0):
		return append(row, parquet.NullValue().Level(0, 0, index))
	case !c.isList:
		return append(row, c.value(cell).Level(0, 1, index))
	}
	for i := range items.Len() {
		row = append(row, c.value(items.Index(i).Interface()).Level(min(i, 1), 1, index))
	}
	return row
}

func (c column) value(cell any) parquet.Value {
	value := reflect.ValueOf(cell)
	switch {
	case c.kind == reflect.Bool:
		return parquet.BooleanValue(value.Bool())
	case c.kind == reflect.Int64:
		return parquet.Int64Value(value.Int())
	case c.kind == reflect.Float64 && value.CanInt():
		return parquet.DoubleValue(float64(value.Int()))
	case c.kind == reflect.Float64:
		return parquet.DoubleValue(value.Float())
	default:
		return parquet.ByteArrayValue([]byte(exact(cell)))
	}
}
