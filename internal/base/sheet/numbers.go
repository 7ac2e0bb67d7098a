package sheet

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// This file reads numbers that have a decimal point or a decimal comma, and perhaps the other
// sign between thousands.

// style is one way to write numbers.
type style struct {
	pattern *regexp.Regexp
	plain   *strings.Replacer
}

func newStyle(decimal, thousands string) *style {
	const pattern = `^[-+−]?((\d+|[1-9]\d{0,2}([%[2]s '’]\d{3})+)([%[1]s]\d*)?|[%[1]s]\d+)(e[-+]?\d+)?$`
	return &style{
		pattern: regexp.MustCompile(fmt.Sprintf(pattern, decimal, thousands)),
		plain:   strings.NewReplacer(decimal, ".", thousands, "", " ", "", "'", "", "’", "", "−", "-"),
	}
}

var (
	withPoint = newStyle(".", ",")
	withComma = newStyle(",", ".")
)

func (s *style) parse(text string) (float64, bool) {
	if !s.pattern.MatchString(text) {
		return 0, false
	}
	number, err := strconv.ParseFloat(s.plain.Replace(text), 64)
	return number, err == nil
}

// number is a cell that one of the styles can read.
type number struct {
	*Cell
	style *style // nil while both can
	plain string // its own digits, with a decimal point
}

// readNumbers finds the numbers among the filled cells of a column.
func readNumbers(cells []*Cell, separator rune) (numbers []number) {
	for _, cell := range cells {
		_, fitsPoint := withPoint.parse(cell.spelling)
		_, fitsComma := withComma.parse(cell.spelling)
		switch {
		case fitsPoint && fitsComma:
			numbers = append(numbers, number{Cell: cell})
		case fitsPoint, fitsComma:
			numbers = append(numbers, number{Cell: cell, style: lo.Ternary(fitsPoint, withPoint, withComma)})
		}
	}
	usual := usualStyle(numbers, separator)
	for i := range numbers {
		numbers[i].read(usual)
	}
	return numbers
}

// read takes the column's usual style, which may be nil.
func (n *number) read(usual *style) {
	style := cmp.Or(n.style, usual)
	if style == nil {
		style = lo.Ternary(strings.Contains(n.spelling, ","), withComma, withPoint)
		byPoint, _ := withPoint.parse(n.spelling)
		byComma, _ := withComma.parse(n.spelling)
		if byPoint != byComma {
			n.Doubt = fmt.Errorf("%s could be %s or %s; write the column's numbers without a sign between thousands, "+
				"or with another count of decimals", n.Text, FormatNumber(byPoint), FormatNumber(byComma))
		}
	}
	n.Number, n.IsNumber = style.parse(n.spelling)
	n.plain = style.plain.Replace(n.spelling)
}

// usualStyle decides a number such as 1,234, which both styles can read. It goes by the column's
// other numbers or, if they do not tell, by the file's separator. It is nil where that leaves a doubt.
func usualStyle(numbers []number, separator rune) *style {
	shown := lo.Compact(lo.UniqMap(numbers, func(n number, _ int) *style { return n.style }))
	withCommas := lo.CountBy(numbers, func(n number) bool { return strings.Contains(n.spelling, ",") })
	switch {
	case len(shown) == 1:
		return shown[0]
	case len(shown) == 0 && separator != ';' && withCommas == 0:
		return withPoint
	case len(shown) == 0 && separator == ';' && withCommas == len(numbers):
		return withComma
	default:
		return nil
	}
}
