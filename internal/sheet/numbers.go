package sheet

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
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

// notation is what decides a number such as 1,234 that both styles can read.
type notation struct {
	separator rune // of the cells; 0 in Parquet
	searched  bool
	// These say whether the sheet has a number that only this style can read.
	hasPoints, hasCommas bool
}

func (s *Sheet) parseNumber(text string) (number float64, isNumber bool, err error) {
	byPoint, fitsPoint := withPoint.parse(text)
	if s.notation.separator == 0 || (fitsPoint && !strings.ContainsAny(text, ".,")) {
		return byPoint, fitsPoint, nil
	}
	byComma, fitsComma := withComma.parse(text)
	switch {
	case !fitsComma:
		return byPoint, fitsPoint, nil
	case !fitsPoint:
		return byComma, true, nil
	}
	switch s.styleOf(text) {
	case withPoint:
		return byPoint, true, nil
	case withComma:
		return byComma, true, nil
	default:
		return 0, false, fmt.Errorf("%s could be %s or %s; write the numbers without a sign between thousands, "+
			"or with another count of decimals", text, FormatNumber(byPoint), FormatNumber(byComma))
	}
}

// styleOf goes by the sheet's other numbers or, if they do not tell, by its separator. It returns
// nil where that leaves a doubt.
func (s *Sheet) styleOf(text string) *style {
	n := &s.notation
	if !n.searched {
		s.searchStyles()
	}
	hasComma := strings.Contains(text, ",")
	switch {
	case n.hasPoints && n.hasCommas:
		return nil
	case n.hasPoints, !n.hasCommas && n.separator != ';' && !hasComma:
		return withPoint
	case n.hasCommas, n.separator == ';' && hasComma:
		return withComma
	default:
		return nil
	}
}

func (s *Sheet) searchStyles() {
	n := &s.notation
	n.searched = true
	for _, column := range s.Columns {
		for _, spelling := range column.spellings {
			text := Fold(spelling)
			fitsPoint := withPoint.pattern.MatchString(text)
			fitsComma := withComma.pattern.MatchString(text)
			n.hasPoints = n.hasPoints || (fitsPoint && !fitsComma)
			n.hasCommas = n.hasCommas || (fitsComma && !fitsPoint)
		}
	}
}
