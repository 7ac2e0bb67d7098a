package sheet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// Cell is what a cell means. That depends on its own column, and on no other.
type Cell struct {
	// Text is what was written, without stray spaces. In a column of numbers it has a decimal
	// point, and no sign between thousands.
	Text string
	// Key is the same for the cells that have one value. It is empty if the value is missing.
	Key      string
	IsNumber bool
	Number   float64
	// Doubt is set if Number is only one of two readings. Whatever relies on Number must stop.
	Doubt error
	// IsCode says that only its spelling tells it from another of its column, as 007 from 7, or
	// from a missing value.
	IsCode bool

	spelling string // folded
}

// missing lists the ways in which programs and people write that a value is missing, folded.
var missing = []string{"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "unknown"}

// wordsLikeMissing are sodium and a name. No program writes a missing value so.
var wordsLikeMissing = []string{"Na", "Nan"}

// read returns the cell of each spelling.
func (c *Column) read() []Cell {
	if c.cells != nil {
		return c.cells
	}
	c.cells = lo.Map(c.spellings, func(spelling string, _ int) Cell {
		return Cell{Text: tidy(spelling), spelling: Fold(spelling)}
	})
	var filled []*Cell
	for i := range c.cells {
		if cell := &c.cells[i]; !slices.Contains(missing, cell.spelling) {
			cell.Key = cell.spelling
			filled = append(filled, cell)
		}
	}
	numbers := readNumbers(filled, c.sheet.separator)
	areNumbers := len(numbers) > 0 && len(numbers) == len(filled)
	if areNumbers {
		spellPlainly(numbers)
	}
	if !areNumbers || lo.SomeBy(filled, (*Cell).IsSpeltAsCode) {
		c.keepWordsLikeMissing()
	}
	setKeys(numbers)
	return c.cells
}

func (c *Column) keepWordsLikeMissing() {
	for i, cell := range c.cells {
		if slices.Contains(wordsLikeMissing, cell.Text) {
			c.cells[i].Key = cell.spelling
			c.cells[i].IsCode = true
		}
	}
}

var wholeAsFloat = regexp.MustCompile(`^-?\d+\.0$`)

// spellPlainly undoes what a locale has done to a column of numbers, and what pandas does to whole
// numbers once one is missing.
func spellPlainly(numbers []number) {
	areWhole := lo.EveryBy(numbers, func(n number) bool { return wholeAsFloat.MatchString(n.plain) })
	for _, n := range numbers {
		switch {
		case areWhole:
			n.Text = strings.TrimSuffix(n.plain, ".0")
		case n.plain != n.spelling && n.Doubt == nil:
			n.Text = n.plain
		}
	}
}

// setKeys gives each number its shortest spelling, unless the column has another that would get
// the same. Then they are codes, and each keeps its own.
func setKeys(numbers []number) {
	first := map[float64]string{}
	areCodes := map[float64]bool{}
	for _, n := range numbers {
		if first[n.Number] == "" {
			first[n.Number] = n.plain
		}
		areCodes[n.Number] = areCodes[n.Number] || first[n.Number] != n.plain
	}
	for _, n := range numbers {
		n.IsCode = areCodes[n.Number]
		n.Key = lo.Ternary(n.IsCode, n.plain, n.shortest())
	}
}

func (c Cell) shortest() string { return FormatNumber(c.Number + 0) } // The sum turns -0 into 0.

// exactDigits is how many a float always keeps.
const exactDigits = 15

var (
	leadingZero = regexp.MustCompile(`^0\d+(\.\d+)?$`)
	wholeNumber = regexp.MustCompile(`^\d+$`)
)

func (c Cell) isTooLong() bool { return len(c.Text) > exactDigits && wholeNumber.MatchString(c.Text) }

// IsSpeltAsCode reports whether a number is written as no amount is.
func (c Cell) IsSpeltAsCode() bool { return leadingZero.MatchString(c.Text) || c.isTooLong() }

// Find returns the index of the name that the cell stands for, or -1. A name that is another
// spelling of its number will do, where no other name and no other cell has that number.
func (c Cell) Find(names []string) int {
	names = lo.Map(names, func(name string, _ int) string { return Fold(name) })
	for _, spelling := range []string{c.spelling, Fold(c.Text)} {
		if i := slices.Index(names, spelling); i >= 0 {
			return i
		}
	}
	isEqual := func(name string) bool {
		number, isNumber := withPoint.parse(name)
		return isNumber && number == c.Number
	}
	if !c.IsNumber || c.IsCode || c.isTooLong() || lo.CountBy(names, isEqual) != 1 {
		return -1
	}
	return slices.IndexFunc(names, isEqual)
}

// HasCodes reports whether any of the column's cells [Cell.IsCode].
func (c *Column) HasCodes() bool {
	return slices.ContainsFunc(c.read(), func(cell Cell) bool { return cell.IsCode })
}
