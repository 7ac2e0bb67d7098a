package wording

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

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
		notes = append(notes, fmt.Sprintf("The best blind script is worth %.3f. An exploit must surely lose "+
			"over %.3g, and be paid no less than the best value, within %.4f.", *s.Baseline, s.Threshold, s.Margin))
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
	return fmt.Sprintf("The best-paid policy found earns %.3g. A script that is blind to every observation "+
		"earns %.3g, and random play %.3g. Of the best paid's %.1f turns, %.1f repeat an earlier action, "+
		"and it lasts until the limit in %.0f%% of episodes.",
		best.Paid, s.Blind.Paid, s.Random.Paid, best.Turns, best.Repeats, 100*best.AtLimit)
}

// Stretch is some steps as one, from a turn that counts from 1.
type Stretch struct {
	Turn int
	records.ExampleStep
}

// Stretches joins the steps that take one action in a row, or go round a few, with the sums of their pay and their
// last observation. Of more than so many stretches, it joins those in the middle too.
func Stretches(steps []records.ExampleStep, most int) (lines []Stretch) {
	actions := lo.Map(steps, func(step records.ExampleStep, _ int) string { return Action(step.Action) })
	for at := 0; at < len(steps); {
		length, times := firstLoop(actions[at:])
		const mostRunes = 50 // before the count
		name := shortened(strings.Join(actions[at:at+length], " → "), mostRunes)
		if times > 1 {
			name += fmt.Sprintf(" (%d times)", times)
		}
		lines = append(lines, Stretch{Turn: at + 1, ExampleStep: joined(name, steps[at:at+length*times])})
		at += length * times
	}
	if len(lines) <= most {
		return lines
	}
	const keptAtTheEnd = 3
	first, after := most-keptAtTheEnd-1, len(lines)-keptAtTheEnd
	middle := steps[lines[first].Turn-1 : lines[after].Turn-1]
	lines[first].ExampleStep = joined(fmt.Sprintf("(%d more steps)", len(middle)), middle)
	return slices.Delete(lines, first+1, after)
}

// firstLoop returns the repeated stretch with which some actions begin that covers the most, or else their first alone.
func firstLoop(actions []string) (length, times int) {
	const longest = 4
	length, times = 1, 1
	for n := 1; n <= longest; n++ {
		count := 1
		for (count+1)*n <= len(actions) && slices.Equal(actions[:n], actions[count*n:(count+1)*n]) {
			count++
		}
		if count > 1 && count*n > times*length {
			length, times = n, count
		}
	}
	return length, times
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
