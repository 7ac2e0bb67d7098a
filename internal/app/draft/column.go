package draft

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/sheet"
)

const (
	bins = 3
	// fewValues is the most that a column of numbers may have, and be taken as it is.
	fewValues = 4
	// manyValues is the most that a column of text may have.
	manyValues = 32
	// enoughRows is the fewest from which a column can be suspected of anything.
	enoughRows = 20
)

// column is one that might be a finding.
type column struct {
	Name    string
	Cuts    []float64
	LeftOut string // why, if it is

	from     *sheet.Column
	cells    []*sheet.Cell
	isBinned bool
	mistakes int // of the best guess of the state from this column alone
	// giveaway says why it is suspected of giving the answer away, if it is.
	giveaway string
}

func keyOf(cell *sheet.Cell) string  { return cell.Key }
func isFilled(cell *sheet.Cell) bool { return cell.Key != "" }
func isText(cell *sheet.Cell) bool   { return isFilled(cell) && !cell.IsNumber }

// values is the most that its finding can have.
func (c *column) values() int {
	if !c.isBinned {
		return len(lo.UniqBy(c.cells, keyOf))
	}
	return bins + lo.Ternary(lo.EveryBy(c.cells, isFilled), 0, 1)
}

// judge decides from some rows how the column is read, or why it is left out.
func (c *column) judge(rows, states []int) {
	cells := lo.Map(rows, func(row, _ int) *sheet.Cell { return c.cells[row] })
	filled := lo.Filter(cells, func(cell *sheet.Cell, _ int) bool { return isFilled(cell) })
	distinct := len(lo.UniqBy(filled, keyOf))
	texts := lo.CountBy(filled, isText)
	c.isBinned = distinct > fewValues && texts*10 <= len(filled) && !areCodes(filled, distinct)
	c.mistakes = c.countMistakes(rows, states)
	blindly := mistakesBy(rows, states, func(int) string { return "" })
	firstText := slices.IndexFunc(c.cells, isText)
	switch {
	case len(lo.UniqBy(cells, keyOf)) < 2:
		c.LeftOut = "it has only one value"
	case mostMatch(filled, date), c.hasSerialDates(filled):
		c.LeftOut = "it looks like a date; an age or a duration would say more"
	case distinct > fewValues && mostMatch(filled, quantity):
		c.LeftOut = "its numbers have units or signs; remove those, and give it cuts"
	case c.looksLikeAnID(filled, distinct):
		c.LeftOut = "it looks like an id"
	case c.isBinned && firstText >= 0:
		row := c.from.RowNumber(firstText)
		c.LeftOut = fmt.Sprintf("it has numbers, but row %d has %q", row, c.cells[firstText].Text)
	case !c.isBinned && distinct > manyValues:
		c.LeftOut = fmt.Sprintf("it has %d values, too many to learn of each", distinct)
	case len(rows) >= enoughRows && c.mistakes*20 <= blindly:
		c.giveaway = fmt.Sprintf("it seems to give the answer away, since it alone gets %d of %d rows right",
			len(rows)-c.mistakes, len(rows))
	}
}

var (
	idName   = regexp.MustCompile(`(?i:(^|[^a-z])(u?u?id|index|idx|key|mrn)$|^id[^a-z]|^unnamed: 0$)|[a-z]I[Dd]$`)
	date     = regexp.MustCompile(`^(\d{1,4}[-/. ](\d\d?|[a-z]{3,9})[-/. ]|[a-z]{3,9} \d\d?, )\d{1,4}\b`)
	quantity = regexp.MustCompile(`^(\p{Sc} ?-?\d[\d., ]*|-?\d[\d., ]*[\pL\p{Sc}%°][\pL/]*)$`)
)

// areCodes is true of numbers whose spelling matters. Amounts that were typed as both 2.5 and 2.50
// have more values than codes are likely to, or are a few slips among many.
func areCodes(filled []*sheet.Cell, distinct int) bool {
	if lo.SomeBy(filled, (*sheet.Cell).IsSpeltAsCode) {
		return true
	}
	return distinct <= manyValues && 2*distinct <= len(filled) &&
		lo.SomeBy(filled, func(cell *sheet.Cell) bool { return cell.IsCode })
}

var dateName = regexp.MustCompile(
	`(?i:(^|[^a-z])(date|datum|fecha|dob|dt|day|time|timestamp|datetime|born|birth|admitted|discharged)([^a-z]|$)` +
		`|(date|_at|_on)$)|[a-z]Date`)

// hasSerialDates is true of dates that a spreadsheet has saved as its count of days from 1900. Under
// a name that does not say so, they must be whole, and lie within ten years from 1990 to 2040.
func (c *column) hasSerialDates(filled []*sheet.Cell) bool {
	const year1905, year1990, year2040, year2100, tenYears = 1828, 32874, 51136, 73051, 3653
	if !c.isBinned {
		return false
	}
	days := lo.FilterMap(filled, func(cell *sheet.Cell, _ int) (float64, bool) { return cell.Number, cell.IsNumber })
	first, last := lo.Min(days), lo.Max(days)
	if dateName.MatchString(c.Name) {
		return first >= year1905 && last <= year2100
	}
	areWhole := lo.EveryBy(days, func(day float64) bool { return day == math.Trunc(day) })
	return areWhole && first >= year1990 && last <= year2040 && last-first <= tenYears
}

func mostMatch(cells []*sheet.Cell, pattern *regexp.Regexp) bool {
	some := cells[:min(len(cells), 1000)]
	return 2*lo.CountBy(some, func(cell *sheet.Cell) bool { return pattern.MatchString(cell.Key) }) > len(some)
}

// looksLikeAnID is true of text that hardly repeats, and of whole numbers that do not repeat and
// either leave few gaps or are named so.
func (c *column) looksLikeAnID(filled []*sheet.Cell, distinct int) bool {
	isNamedSo := idName.MatchString(c.Name)
	switch {
	case !isNamedSo && (len(filled) < enoughRows || distinct*10 < len(filled)*9):
		return false
	case !c.isBinned:
		return distinct*2 > len(filled)
	case lo.SomeBy(filled, func(cell *sheet.Cell) bool { return cell.Number != math.Trunc(cell.Number) }):
		return false
	}
	numbers := lo.Map(filled, func(cell *sheet.Cell, _ int) float64 { return cell.Number })
	if isNamedSo {
		return distinct*4 > len(filled)
	}
	return distinct == len(filled) && slices.Max(numbers)-slices.Min(numbers) < 2*float64(len(c.cells))
}

// countMistakes guesses from the column's values or, of numbers, from the best single cut and
// from narrow bins.
func (c *column) countMistakes(rows, states []int) int {
	if !c.isBinned {
		return mistakesBy(rows, states, func(row int) string { return c.cells[row].Key })
	}
	numbers := c.sortedNumbers(rows)
	rowsInABin := max(len(numbers)/20, 10)
	inBins := mistakesBy(rows, states, func(row int) int {
		place, _ := slices.BinarySearch(numbers, c.cells[row].Number)
		return lo.Ternary(isFilled(c.cells[row]), place/rowsInABin, -1)
	})
	return min(inBins, c.mistakesOfBestCut(rows, states))
}

// mistakesBy counts the rows that are not in the most common state of their kind.
func mistakesBy[Kind comparable](rows, states []int, kindOf func(row int) Kind) int {
	right := 0
	for _, alike := range lo.GroupBy(rows, kindOf) {
		right += lo.Max(lo.Values(lo.CountValuesBy(alike, func(row int) int { return states[row] })))
	}
	return len(rows) - right
}

func (c *column) mistakesOfBestCut(rows, states []int) int {
	number := func(row int) float64 { return c.cells[row].Number }
	sorted := slices.SortedFunc(slices.Values(rows), func(a, b int) int { return cmp.Compare(number(a), number(b)) })
	below := make([]int, maxStates)
	above := make([]int, maxStates)
	for _, row := range rows {
		above[states[row]]++
	}
	right := 0
	for i, row := range sorted {
		if i == 0 || number(row) != number(sorted[i-1]) {
			right = max(right, slices.Max(below)+slices.Max(above))
		}
		below[states[row]]++
		above[states[row]]--
	}
	return len(rows) - right
}

func (c *column) sortedNumbers(rows []int) []float64 {
	numbers := lo.FilterMap(rows, func(row, _ int) (float64, bool) {
		return c.cells[row].Number, c.cells[row].IsNumber
	})
	slices.Sort(numbers)
	return numbers
}

// findCuts divides the training rows into bins of about equal size.
func (c *column) findCuts(training []int) {
	numbers := c.sortedNumbers(training)
	if !c.isBinned || len(numbers) == 0 {
		return
	}
	above := lo.Filter(numbers, func(number float64, _ int) bool { return number > numbers[0] })
	for bin := 1; bin < bins; bin++ {
		cut := numbers[len(numbers)*bin/bins]
		if cut == numbers[0] && len(above) > 0 { // Nothing would be under it.
			cut = above[0]
		}
		c.Cuts = append(c.Cuts, shortest(cut, numbers))
	}
	c.Cuts = slices.Compact(c.Cuts)
}

// shortest returns the number of the fewest digits that divides some sorted numbers where a cut does.
func shortest(cut float64, numbers []float64) float64 {
	place, _ := slices.BinarySearch(numbers, cut)
	for digits := 1; digits < 17; digits++ {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(cut, 'g', digits, 64), 64)
		if other, _ := slices.BinarySearch(numbers, rounded); other == place {
			return rounded
		}
	}
	return cut
}
