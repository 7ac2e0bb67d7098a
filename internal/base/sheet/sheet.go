// Package sheet reads a table as people save it, from CSV or Parquet. It finds the header by
// the columns that are wanted, and says what each cell means whatever its spelling.
package sheet

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// The limits on a table.
const (
	MaxRows  = 1_000_000
	maxBytes = 512 << 20
)

// Sheet is some columns of a table. It has no empty row.
type Sheet struct {
	Path    string
	Columns []*Column
	// rowNumbers are those that a spreadsheet shows, or for Parquet count from 1.
	rowNumbers []int32
	separator  rune // of the cells; 0 in Parquet
}

// Read reads the named columns, in that order.
func Read(path string, names ...string) (*Sheet, error) { return read(path, request{names: names}) }

// ReadAll reads the named column, and then every other that has a name.
func ReadAll(path, first string) (*Sheet, error) {
	return read(path, request{names: []string{first}, others: true})
}

func read(path string, wanted request) (*Sheet, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the table: %w", err)
	}
	s := &Sheet{Path: path}
	extension := strings.ToLower(filepath.Ext(path))
	switch {
	case info.Size() > maxBytes:
		err = fmt.Errorf("the file is over the limit of %d MiB; keep fewer rows or columns", maxBytes>>20)
	case slices.Contains([]string{".xlsx", ".xls", ".ods", ".numbers"}, extension):
		err = errors.New("a workbook cannot be read; save its sheet as CSV")
	case isParquet(extension):
		err = s.readParquet(wanted)
	default:
		err = s.readCSV(wanted)
	}
	if err == nil && s.Rows() == 0 {
		err = errors.New("it has no row under its header")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func isParquet(extension string) bool { return extension == ".parquet" || extension == ".pq" }

// IsTable reports whether a path has the extension of a table.
func IsTable(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return isParquet(extension) || slices.Contains([]string{".csv", ".tsv", ".xlsx", ".xls"}, extension)
}

// Rows returns how many there are.
func (s *Sheet) Rows() int { return len(s.rowNumbers) }

// Column returns one that was read, or nil.
func (s *Sheet) Column(name string) *Column {
	for _, column := range s.Columns {
		if Fold(column.Name) == Fold(name) {
			return column
		}
	}
	return nil
}

var errTooManyRows = fmt.Errorf("it has over the limit of %d rows; keep a sample of them", MaxRows)

// request says which columns to read.
type request struct {
	names  []string
	others bool
}

// found counts the named columns that a header has.
func (r request) found(header []string) (count int) {
	for _, name := range r.names {
		if slices.ContainsFunc(header, func(cell string) bool { return Fold(cell) == Fold(name) }) {
			count++
		}
	}
	return count
}

// addColumns adds the wanted columns of a header, and returns their places in it.
func (s *Sheet) addColumns(wanted request, header []string) (places []int, err error) {
	folded := make([]string, len(header))
	var titles []string
	for i, cell := range header {
		folded[i] = Fold(cell)
		if folded[i] != "" {
			titles = append(titles, tidy(cell))
		}
	}
	names := wanted.names
	if wanted.others {
		names = slices.Concat(names, titles)
	}
	for _, name := range names {
		place := slices.Index(folded, Fold(name))
		switch {
		case place < 0:
			return nil, fmt.Errorf("%.600s", document.Unknown("column", name, titles))
		case slices.Contains(folded[place+1:], Fold(name)):
			return nil, fmt.Errorf("two columns are named %q; rename one", name)
		case !slices.Contains(places, place):
			places = append(places, place)
			s.Columns = append(s.Columns, &Column{Name: tidy(header[place]), sheet: s, codeOf: map[string]int32{}})
		}
	}
	return places, nil
}
