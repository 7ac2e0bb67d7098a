package sheet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// Column is one column of a sheet. It keeps each spelling once.
type Column struct {
	Name string // as the header has it

	sheet     *Sheet
	spellings []string
	codeOf    map[string]int32 // an index into spellings
	codes     []int32          // by row
}

// Cell is what a cell means.
type Cell struct {
	// Text has no stray spaces. A number has its shortest spelling.
	Text string
	// Key is the same for the cells that mean the same. It is empty if the value is missing.
	Key      string
	IsNumber bool
	Number   float64
}

// missing lists the ways in which programs and people write that a value is missing, folded.
var missing = []string{"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "unknown"}

// tidy leaves one space between words, and none around them.
func tidy(text string) string {
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\u200b' }
	return strings.Join(strings.FieldsFunc(norm.NFC.String(text), isGap), " ")
}

// Fold returns the same for names that differ only in letter case, width and spaces.
func Fold(text string) string { return strings.ToLower(tidy(width.Fold.String(text))) }

// KeyOf returns the [Cell.Key] of a name that a user has typed elsewhere, were it no missing value.
func KeyOf(name string) string {
	if number, isNumber := withPoint.parse(Fold(name)); isNumber {
		return numberCell(number).Key
	}
	return Fold(name)
}

func numberCell(number float64) Cell {
	text := FormatNumber(number + 0) // The sum turns -0 into 0.
	return Cell{Text: text, Key: text, IsNumber: true, Number: number}
}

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
	for code, spelling := range c.spellings {
		cell, err := c.sheet.interpret(spelling)
		if err == nil {
			converted[code], err = convert(cell)
		}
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
func (c *Column) Cells() ([]*Cell, error) {
	return Map(c, func(cell Cell) (*Cell, error) { return &cell, nil })
}

// RowNumber turns the index of a row into the number that its file shows.
func (c *Column) RowNumber(row int) int { return int(c.sheet.rowNumbers[row]) }

// Errorf reports a fault in the row of an index.
func (c *Column) Errorf(row int, format string, args ...any) error {
	place := fmt.Sprintf("%s: row %d, column %s", c.sheet.Path, c.RowNumber(row), c.Name)
	return fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...))
}

func (s *Sheet) interpret(spelling string) (Cell, error) {
	text := tidy(spelling)
	key := Fold(text)
	if slices.Contains(missing, key) {
		return Cell{Text: text}, nil
	}
	number, isNumber, err := s.parseNumber(key)
	if isNumber {
		return numberCell(number), nil
	}
	return Cell{Text: text, Key: key}, err
}
