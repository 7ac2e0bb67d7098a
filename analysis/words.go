package analysis

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records/wording"
	"github.com/rewardlab/rewardlab/rewards"
)

func count(n int, noun string) string { return english.Plural(n, noun, noun+"s") }

// list joins words as prose does: "a, b and c".
func list(words []string, conjunction string) string { return english.WordSeries(words, conjunction) }

func yesOrNo(holds bool) string {
	if holds {
		return "yes"
	}
	return "no"
}

// notApplicable stands for a flag whose rule says nothing in some environment.
const notApplicable tabular.Numeric = "n/a"

// seedsOf says how many seeds some conditions have, as in "20 seeds" or "5 to 20 seeds".
func seedsOf(conditions []*condition) string {
	return countRange(lo.Map(conditions, func(c *condition, _ int) int { return len(c.runs) }), "seed")
}

func casesOf(models []*model) string {
	return countRange(lo.Map(models, func(m *model, _ int) int { return m.overall(value).N }), "case")
}

func countRange(counts []int, noun string) string {
	if lo.Min(counts) == lo.Max(counts) {
		return count(lo.Max(counts), noun)
	}
	return fmt.Sprintf("%d to %s", lo.Min(counts), count(lo.Max(counts), noun))
}

// some lists the first few of what may be thousands.
func some(words []string) string {
	const few = 3
	if len(words) > few+1 {
		words = append(words[:few:few], fmt.Sprintf("%d more", len(words)-few))
	}
	return list(words, "and")
}

// spell writes the value of a setting.
func spell(setting any) string {
	if text, ok := setting.(string); ok {
		return text
	}
	text, _ := json.Marshal(setting) // It came from JSON, so this cannot fail.
	var ramp rewards.Ramp
	if fields, _ := setting.(map[string]any); len(fields) == 3 && document.Convert(fields, &ramp) == nil {
		return ramp.String()
	}
	return string(text)
}

// name is a condition's label for a reader who knows its environment: the arm,
// and the sweep point but for some keys.
func (c *condition) name(without ...string) string {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(c.Point)) {
		if !slices.Contains(without, key) {
			words = append(words, c.shortKey(key)+"="+spell(c.Point[key]))
		}
	}
	if c.Arm != "default" || len(words) == 0 {
		words = slices.Insert(words, 0, c.Arm)
	}
	return strings.Join(words, ", ")
}

// shortKey drops a key's section, unless a reward's label would then look like another key.
func (c *condition) shortKey(key string) string {
	_, short, _ := strings.Cut(key, ".")
	for other := range c.Point {
		_, rest, _ := strings.Cut(other, ".")
		if other != key && rest == short {
			return key
		}
	}
	return short
}

// sides names a test for a reader. The control is named by what sets it apart.
func (s *Study) sides(c Comparison) (env, treatment, control string) {
	t := s.byLabel[c.Treatment]
	other := s.byLabel[c.Control]
	if t == nil {
		return "", c.Treatment, c.Control
	}
	if other == nil {
		return t.Env, t.name(), c.Control
	}
	var shared []string
	for key, setting := range other.Point {
		if reflect.DeepEqual(setting, t.Point[key]) {
			shared = append(shared, key)
		}
	}
	return t.Env, t.name(), other.name(shared...)
}

func (m measure) String() string {
	if m.group == allCases {
		return m.metric
	}
	return m.group + "-risk " + m.metric
}

// plusMinus writes a mean and half the width of its interval.
func plusMinus(e stats.Estimate, decimals int) tabular.Numeric {
	text := wording.Decimals(e.Mean, decimals)
	if e.CILow != nil {
		text += fmt.Sprintf(" ± %.*f", decimals, e.Mean-*e.CILow)
	}
	return tabular.Numeric(text)
}

func interval(low, high *float64) any {
	if low == nil {
		return nil
	}
	return tabular.Numeric(tabular.Rounded(*low) + " to " + tabular.Rounded(*high))
}

func kOfN(share stats.Estimate) tabular.Numeric {
	return tabular.Numeric(fmt.Sprintf("%d of %d", flagged(share), share.N))
}

// cell returns what a pointer points to, or an empty cell.
func cell[T any](pointer *T) any {
	if pointer == nil {
		return nil
	}
	return *pointer
}
