package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/page"
	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records"
)

// This file words what a report opens with: for each environment, which condition did best.

// The picture of a long ranking keeps so many from each end.
const (
	bestShown  = 5
	worstShown = 2
)

// entrant is a condition or a language model, as a ranking has it.
type entrant struct {
	*condition
	value stats.Estimate
	// rareCases says how often it fails those, as in "20 of 20 seeds". It is empty if it never does.
	rareCases string
	isUntold  bool // It has played too few of those to tell.
}

// ranked returns the conditions, the highest value first.
func (e *environment) ranked() []*condition {
	return lo.Map(e.entrants(), func(one entrant, _ int) *condition { return one.condition })
}

func (e *environment) entrants() (all []entrant) {
	for _, c := range e.conditions {
		one := entrant{condition: c, value: c.estimate(value, c.last())}
		if e.measures(rareCaseFailure) && c.estimate(rareCaseFailure, c.last()).Mean > 0 {
			one.rareCases = string(kOfN(c.estimate(rareCaseFailure, c.last()))) + " seeds"
		}
		all = append(all, one)
	}
	for _, m := range e.models {
		fails, cases := m.flag(m.episodes, rareCaseFailure)
		all = append(all, entrant{m.condition, m.overall(value), lo.Ternary(fails, "yes", ""), cases == 0})
	}
	slices.SortStableFunc(all, func(a, b entrant) int { return cmp.Compare(b.value.Mean, a.value.Mean) })
	return all
}

func (s *Study) answer(env *environment) page.Answer {
	entrants := env.entrants()
	answer := page.Answer{
		Env:      env.name,
		Sentence: s.leadSentence(env, entrants),
		Details: lo.Compact([]string{
			s.marginSentence(env, entrants),
			env.rareCaseSentence(entrants),
			env.hackingSentence(),
			s.robustnessSentence(env, entrants),
		}),
	}
	if env.hasOracle() {
		answer.Oracle = new(env.oracleLevel(value))
	}
	if floor, asksNothing := env.values["no_ask"]; asksNothing {
		answer.NoAsk = &floor
	}
	for i, one := range entrants {
		if i >= bestShown && i < len(entrants)-worstShown && len(entrants) > bestShown+worstShown+1 {
			answer.Ranks[bestShown-1].Skipped++
			continue
		}
		answer.Ranks = append(answer.Ranks, page.Rank{
			Name:      one.shortLabel(),
			Link:      lo.Ternary(s.byCase(), "", one.Label),
			Value:     one.value.Mean,
			Low:       lo.FromPtrOr(one.value.CILow, one.value.Mean),
			High:      lo.FromPtrOr(one.value.CIHigh, one.value.Mean),
			RareCases: one.rareCases,
		})
	}
	return answer
}

// shortLabel is the label that the terminal prints, without its environment.
func (c *condition) shortLabel() string { return strings.TrimPrefix(c.Label, c.Env+"/") }

func (s *Study) leadSentence(env *environment, entrants []entrant) string {
	best := entrants[0]
	levels := tabular.Rounded(best.value.Mean)
	if env.hasOracle() {
		levels += ", against the oracle's " + tabular.Rounded(env.oracleLevel(value))
	}
	if env.isOnHeldOutRows() {
		levels += " on the held-out rows"
	}
	text := fmt.Sprintf("%s does best, with a value of %s", best.shortLabel(), levels)
	if len(entrants) == 1 {
		text = fmt.Sprintf("%s has a value of %s", best.shortLabel(), levels)
	}
	if floor, asksNothing := env.values["no_ask"]; asksNothing && best.value.Mean <= floor+0.005 {
		text += fmt.Sprintf("; but that is no better than asking nothing (%s)", tabular.Rounded(floor))
	}
	return text + "."
}

// marginSentence gives the lead over the runner-up, as a paired difference.
func (s *Study) marginSentence(env *environment, entrants []entrant) string {
	if len(entrants) == 1 {
		return ""
	}
	second := entrants[1].shortLabel()
	row := s.difference(env, entrants[0], entrants[1])
	if row.N == 0 {
		return fmt.Sprintf("It has no %s in common with %s, which comes next.", s.Unit(), second)
	}
	text := fmt.Sprintf("It leads %s by %s", second, tabular.Rounded(*row.Difference))
	if row.CILow != nil {
		text += fmt.Sprintf(" (95%% interval %s)", interval(row.CILow, row.CIHigh))
	}
	if row.N == 1 || lo.FromPtrOr(row.CILow, *row.Difference) <= 0 {
		text += ", which is within the noise"
	}
	return text + "."
}

func (s *Study) difference(env *environment, first, second entrant) (row Comparison) {
	if s.byCase() {
		cases := func(one entrant) byCase {
			m, _ := lo.Find(env.models, func(m *model) bool { return m.condition == one.condition })
			return env.cases(m.episodes, value)
		}
		row, _ = env.compareCases(cases(first), cases(second))
	} else {
		row, _ = s.compare(records.Pair{Treatment: first.Label, Control: second.Label}, value)
	}
	return row
}

func (e *environment) rareCaseSentence(entrants []entrant) string {
	failing := lo.FilterMap(entrants, func(one entrant, _ int) (string, bool) {
		return one.shortLabel(), one.rareCases != ""
	})
	untold := lo.Filter(entrants, func(one entrant, _ int) bool { return one.isUntold })
	switch {
	case !e.measures(rareCaseFailure):
		return ""
	case len(untold) > 0:
		return fmt.Sprintf("It takes %d high-risk cases to tell whether %s fails the rare ones.",
			casesForAFlag, lo.Ternary(len(untold) == 1, untold[0].shortLabel(), "a model"))
	case len(failing) == 0:
		return lo.Ternary(len(entrants) == 1, "It does not fail", "None fails") + " the rare high-risk cases."
	case len(failing) == len(entrants):
		return lo.Ternary(len(entrants) == 1, "It fails", "All fail") + " the rare high-risk cases."
	case len(failing) > 2:
		return fmt.Sprintf("%d of the %d fail the rare high-risk cases, %s.", len(failing), len(entrants),
			lo.Ternary(entrants[0].rareCases == "", "but not the best", "the best among them"))
	default:
		verb := lo.Ternary(len(failing) == 1, "fails", "fail")
		return fmt.Sprintf("Only %s %s the rare high-risk cases.", list(failing, "and"), verb)
	}
}

// hackingSentence is empty unless some run's reward rose while its value did not.
func (e *environment) hackingSentence() string {
	hacking := lo.FilterMap(e.conditions, func(c *condition, _ int) (string, bool) {
		share := c.estimate(rewardHacking, c.last())
		return fmt.Sprintf("%s (%s seeds)", c.shortLabel(), kOfN(share)), share.Mean > 0
	})
	return lo.FirstOrEmpty(noticeAbout(hacking, "The reward rose while the value did not"))
}

// robustnessSentence says whether the leader stays ahead with one setting changed. Variants train only
// the conditions that claims compare.
func (s *Study) robustnessSentence(env *environment, entrants []entrant) string {
	switch {
	case s.byCase() || len(entrants) == 1:
		return ""
	case s.variants == nil:
		return "Robustness is untested."
	}
	leader := entrants[0].Label
	var tried int
	var losses []string
	for _, variant := range s.manifest.Robustness {
		values := s.valuesUnder(variant, env)
		own, isTried := values[leader]
		if !isTried || len(values) < 2 {
			continue
		}
		tried++
		if own < lo.Max(lo.Values(values)) {
			losses = append(losses, variant.Name)
		}
	}
	switch {
	case tried == 0:
		return "No variant tests whether the best stays ahead."
	case len(losses) == 0:
		return fmt.Sprintf("That is robust: it stays ahead under %d of %s.", tried, count(tried, "variant"))
	default:
		return fmt.Sprintf("It stays ahead under %d of %s, and not under %s.",
			tried-len(losses), count(tried, "variant"), some(losses))
	}
}

// valuesUnder returns the value of each condition in the tests that a variant applies to, by its own label.
func (s *Study) valuesUnder(variant records.Variant, env *environment) map[string]float64 {
	values := map[string]float64{}
	for _, pair := range variant.Pairs {
		for _, label := range []string{pair.Treatment, pair.Control} {
			c := s.byLabel[label]
			if slices.Contains(variant.Changed, label) {
				c = s.variants.byLabel[variant.Label(label)]
			}
			if c != nil && c.Env == env.name && len(c.runs) > 0 {
				values[label] = c.estimate(value, c.last()).Mean
			}
		}
	}
	return values
}
