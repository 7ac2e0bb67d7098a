package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/figure"
	"github.com/rewardlab/rewardlab/internal/records"
)

// This file turns a user's choices into what the figures draw.

// drawing is an environment as its figures have it.
type drawing struct {
	*environment
	style figure.Style
	why   diagnoses
	// These hide the environment's own, and have only the chosen arms.
	conditions []*condition
	models     []*model
	shown      []measure

	hasOrder, hasChosenMetrics bool
}

// pageStyle is that of the report's own page, which no choice changes.
var pageStyle = styleOf(records.Figures{}, &labels{})

// styleOf takes choices that have been checked.
func styleOf(chosen records.Figures, words *labels) figure.Style {
	return figure.Style{Inches: lo.Must(chosen.Inches()), HasTitle: chosen.HasTitle(), Relabel: words.apply}
}

func (e *environment) drawing(chosen records.Figures, style figure.Style, why diagnoses) *drawing {
	d := &drawing{
		environment:      e,
		style:            style,
		why:              why,
		conditions:       ofArms(e.conditions, chosen.Arms, func(c *condition) string { return c.Arm }),
		models:           ofArms(e.models, chosen.Arms, func(m *model) string { return m.Arm }),
		shown:            e.headline(),
		hasOrder:         len(chosen.Arms) > 0,
		hasChosenMetrics: len(chosen.Metrics) > 0,
	}
	if d.hasChosenMetrics {
		byColumn := lo.KeyBy(e.drawable(), measure.column)
		d.shown = lo.FilterMap(lo.Uniq(chosen.Metrics), func(name string, _ int) (measure, bool) {
			return byColumn[name], lo.HasKey(byColumn, name)
		})
	}
	return d
}

// drawable lists the measures that a figure can show.
func (e *environment) drawable() []measure {
	if len(e.models) == 0 {
		return e.everyMeasure()
	}
	return lo.Filter(e.modelMeasures(), func(m measure, _ int) bool { return e.has(m.group) && e.whyNot(m) == "" })
}

// ofArms returns the items of each arm in turn, or all of them if no arm is named.
func ofArms[T any](items []T, arms []string, armOf func(T) string) []T {
	if len(arms) == 0 {
		return items
	}
	byArm := lo.GroupBy(items, armOf)
	return lo.FlatMap(lo.Uniq(arms), func(arm string, _ int) []T { return byArm[arm] })
}

// byValue returns the conditions that are drawn, the highest value first.
func (e *drawing) byValue() []*condition {
	drawn := lo.Keyify(e.conditions)
	return lo.Filter(e.ranked(), func(c *condition, _ int) bool { return lo.HasKey(drawn, c) })
}

// rowsPerFigure is less where the panels stand one above another.
func (e *drawing) rowsPerFigure() int {
	return lo.Ternary(e.style.IsNarrow(), rowsPerFigure/3, rowsPerFigure)
}

// labels replace whole words in the text of figures.
type labels struct {
	replacements map[string]string
	longestFirst []string
	used         map[string]bool
}

func newLabels(replacements map[string]string) *labels {
	longer := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	return &labels{replacements, slices.SortedFunc(maps.Keys(replacements), longer), map[string]bool{}}
}

// apply reads a text once from its start, so a replacement is never itself replaced.
func (l *labels) apply(text string) string {
	var out strings.Builder
	for at := 0; at < len(text); {
		words, found := lo.Find(l.longestFirst, func(words string) bool {
			return strings.HasPrefix(text[at:], words) && !splitsWord(text, at) && !splitsWord(text, at+len(words))
		})
		if !found {
			out.WriteByte(text[at])
			at++
			continue
		}
		l.used[words] = true
		out.WriteString(l.replacements[words])
		at += len(words)
	}
	return out.String()
}

// splitsWord reports whether a place in a text lies within a name, a number or a hyphenated word.
func splitsWord(text string, at int) bool {
	isPart := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-.", r) }
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return isPart(before) && isPart(after)
}

// unused lists the words that no text has had so far.
func (l *labels) unused() []string { return lo.Without(l.longestFirst, lo.Keys(l.used)...) }
