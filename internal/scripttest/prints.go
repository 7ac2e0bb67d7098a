package scripttest

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

var figure = regexp.MustCompile(`-?\d+(?:\.\d+)?(?:e-\d+)?`)

// prints reports whether some output has the words of a line, with any spacing, and figures near its own.
func prints(output, line string) bool {
	words := lo.Map(figure.Split(line, -1), func(text string, _ int) string {
		return regexp.MustCompile(` +`).ReplaceAllString(regexp.QuoteMeta(text), " +")
	})
	pattern := regexp.MustCompile(strings.Join(words, "("+figure.String()+")"))
	return slices.ContainsFunc(pattern.FindAllStringSubmatch(output, -1), func(match []string) bool {
		return slices.EqualFunc(figure.FindAllString(line, -1), match[1:], isNear)
	})
}

// isNear allows for another processor's rounding, which makes a few seeds of a study end elsewhere.
// An exact figure has four decimals or more, and may differ only in its last.
func isNear(shown, printed string) bool {
	want := lo.Must(strconv.ParseFloat(shown, 64))
	distance := math.Abs(want - lo.Must(strconv.ParseFloat(printed, 64)))
	_, decimals, isFraction := strings.Cut(shown, ".")
	switch {
	case strings.Contains(shown, "e"), strings.HasPrefix(decimals, "000"): // a p-value
		return distance < 0.001
	case len(decimals) >= 4:
		return distance < 1.5*math.Pow10(-len(decimals))
	case isFraction:
		return distance <= 0.02+0.03*math.Abs(want)
	default:
		return distance <= 0.2*want+1
	}
}
