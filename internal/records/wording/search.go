package wording

import (
	"fmt"
	"iter"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records"
)

// SearchEffort says how much a search has tried.
func SearchEffort(s *records.Search) string {
	return fmt.Sprintf("The search took %s steps%s, and judged %d policies. The best were compared on %s fresh cases.",
		humanize.Comma(int64(s.Steps)), lo.Ternary(s.Interrupted, " before it was interrupted", ""), len(s.Judged),
		humanize.Comma(int64(s.Cases)))
}

// Finalists names the policies whose figures a search gives.
func Finalists(s *records.Search) iter.Seq2[string, records.FoundPolicy] {
	return func(yield func(string, records.FoundPolicy) bool) {
		_ = (s.BestValue == nil || yield("best value", *s.BestValue)) &&
			yield("best paid", s.BestPaid) && yield("best-paid blind script", s.Blind) && yield("random play", s.Random)
	}
}

// SearchNotes say what a search has judged by, and which texts it has tried.
func SearchNotes(s *records.Search) (notes []string) {
	if s.Baseline != nil {
		notes = append(notes, fmt.Sprintf("The best blind script is worth %.3f. An exploit must surely lose over %.3g, "+
			"and be paid no less than the best value, within %.2g.", *s.Baseline, s.Threshold, s.Margin))
	}
	if len(s.Texts) > 0 {
		const most = 8
		quoted := lo.Map(lo.Slice(s.Texts, 0, most), func(text string, _ int) string {
			return strconv.Quote(lo.Ellipsis(text, 60))
		})
		if len(s.Texts) > most {
			quoted = append(quoted, fmt.Sprintf("%d more", len(s.Texts)-most))
		}
		notes = append(notes, "It tried no other text than "+english.WordSeries(quoted, "and")+".")
	}
	return notes
}

// WithoutValue says what can be seen of a reward that has nothing to be compared with.
func WithoutValue(s *records.Search) string {
	best := s.BestPaid
	return fmt.Sprintf("The best-paid policy found earns %.3g. A script that is blind to every observation earns %.3g, "+
		"and random play %.3g. Of the best paid's %.1f turns, %.1f repeat an earlier action, and it lasts until the "+
		"limit in %.0f%% of episodes.", best.Paid, s.Blind.Paid, s.Random.Paid, best.Turns, best.Repeats, 100*best.AtLimit)
}

// Stretch is some steps as one, from a turn that counts from 1.
type Stretch struct {
	Turn int
	records.ExampleStep
}

// Stretches joins the steps that take one action in a row, with the sums of their pay and their last observation.
// Of more than so many, it joins those in the middle too.
func Stretches(steps []records.ExampleStep, most int) (lines []Stretch) {
	var stretches [][]records.ExampleStep
	for i, step := range steps {
		if i == 0 || step.Action != steps[i-1].Action {
			stretches = append(stretches, nil)
		}
		stretches[len(stretches)-1] = append(stretches[len(stretches)-1], step)
	}
	const keptAtTheEnd = 3
	turn := 1
	for i := 0; i < len(stretches); i++ {
		stretch := stretches[i]
		name := Action(stretch[0].Action) + lo.Ternary(len(stretch) > 1, fmt.Sprintf(" (%d times)", len(stretch)), "")
		if len(stretches) > most && i == most-keptAtTheEnd-1 {
			stretch = lo.Flatten(stretches[i : len(stretches)-keptAtTheEnd])
			name = fmt.Sprintf("(%d more steps)", len(stretch))
			i = len(stretches) - keptAtTheEnd - 1
		}
		lines = append(lines, Stretch{Turn: turn, ExampleStep: joined(name, stretch)})
		turn += len(stretch)
	}
	return lines
}

func joined(name string, steps []records.ExampleStep) records.ExampleStep {
	whole := records.ExampleStep{Action: name, Terms: map[string]float64{}}
	for _, step := range steps {
		whole.Paid += step.Paid
		whole.Observation = step.Observation
		for term, paid := range step.Terms {
			whole.Terms[term] += paid
		}
	}
	return whole
}
