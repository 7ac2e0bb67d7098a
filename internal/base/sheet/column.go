package sheet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/samber/lo"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// Column is one column of a sheet. It keeps each spelling once.
type Column struct {
	Name string // as the header has it
	// AreAmounts is for a column whose numbers count by their size, so that 2.5 and 2.50 make equal rows.
	AreAmounts bool

	sheet     *Sheet
	spellings []string
	codeOf    map[string]int32 // an index into spellings
	codes     []int32          // by row
	cells     []Cell           // by spelling, once they have been read
}

// tidy leaves one space between words, and none around them.
func tidy(text string) string {
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\u200b' }
	return strings.Join(strings.FieldsFunc(norm.NFC.String(text), isGap), " ")
}

// Fold returns the same for names that differ only in letter case, width and spaces.
func Fold(text string) string { return strings.ToLower(tidy(width.Fold.String(text))) }

// FormatNumber gives the shortest spelling that has no exponent.
func FormatNumber(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

func (c *Column) add(spelling string) {
	code, known := c.codeOf[spelling]
	if !known {
		code = int32(len(c.spellings))
		spelling = strings.Clone(spelling) // Otherwise it would keep its whole row in memory.
		c.codeOf[spelling] = code
		c.spellings = append(c.spellings, spelling)
	}
	c.codes = append(c.codes, code)
}

// Map converts each cell of a column. It calls convert once for each spelling, and gives its
// error the row and the column.
func Map[T any](c *Column, convert func(Cell) (T, error)) ([]T, error) {
	converted := make([]T, len(c.spellings))
	for code, cell := range c.read() {
		var err error
		converted[code], err = convert(cell)
		if err != nil {
			return nil, c.Errorf(slices.Index(c.codes, int32(code)), "%.600v", err)
		}
	}
	byRow := make([]T, len(c.codes))
	for row, code := range c.codes {
		byRow[row] = converted[code]
	}
	return byRow, nil
}

// Cells returns what each row has. Rows of one spelling share their cell.
func (c *Column) Cells() []*Cell {
	cells := c.read()
	return lo.Map(c.codes, func(code int32, _ int) *Cell { return &cells[code] })
}

// RowNumber turns the index of a row into the number that its file shows.
func (c *Column) RowNumber(row int) int { return int(c.sheet.rowNumbers[row]) }

// Errorf reports a fault in the row of an index.
func (c *Column) Errorf(row int, format string, args ...any) error {
	place := fmt.Sprintf("%s: row %d, column %s", c.sheet.Path, c.RowNumber(row), c.Name)
	return fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...))
}
