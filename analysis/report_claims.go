package analysis

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/analysis/internal/page"
	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/results"
)

// This file words the claims and their tests as sentences.

// claimSections takes the tests in the order of [Study.Claims].
func (s *Study) claimSections(tests []ClaimTest) (sections []page.Claim) {
	for _, claim := range s.manifest.Claims {
		own := tests[:len(claim.Pairs)]
		tests = tests[len(claim.Pairs):]
		sections = append(sections, page.Claim{
			Name:        claim.Name,
			Description: claim.Description,
			Sentence:    s.claimSentence(claim),
			Counts:      verdictCounts(own),
			Tests:       lo.Map(own, func(test ClaimTest, _ int) page.Test { return s.describeTest(&test) }),
		})
	}
	return sections
}

// verdictCounts leaves out a verdict that no test has.
func verdictCounts(tests []ClaimTest) (counts []page.Count) {
	for _, verdict := range []string{Supported, Contradicted, Inconclusive} {
		if n := lo.CountBy(tests, func(test ClaimTest) bool { return test.Verdict == verdict }); n > 0 {
			counts = append(counts, page.Count{Count: n, Label: verdict, Class: verdict})
		}
	}
	return counts
}

// metricNouns name the metrics whose own names are not plain words.
var metricNouns = map[string]string{
	"asks":                        "number of questions",
	"oracle_grade":                "share of episodes as good as the oracle's",
	"no_ask_rate":                 "share of episodes with no question",
	"one_ask_rate":                "share of episodes with one question",
	"premature_rate":              "share of premature commits",
	"over_gather_rate":            "share of episodes that ask too much",
	"hedge_rate":                  "share of needless hedges",
	"unsupported_escalation_rate": "share of unsupported escalations",
	comparison.TrainValue:         "value on the training rows",
	comparison.TrainRegret:        "regret on the training rows",
}

// claimSentence is what a claim predicts, as in "credit has a higher value than outcome on high-risk cases."
func (s *Study) claimSentence(claim records.Claim) string {
	treatment, control := s.armsOf(claim)
	if verb := lo.FromPtr(failure.Named(claim.Metric)).Verb; verb != "" {
		relation := map[string]string{
			records.Higher: "more often than",
			records.Lower:  "less often than",
			records.Same:   "as often as",
		}
		return fmt.Sprintf("%s %s %s %s%s.", treatment, verb, relation[claim.Expect], control, within(claim))
	}
	noun := cmp.Or(metricNouns[claim.Metric], claim.Metric)
	text := fmt.Sprintf("%s has a %s %s than %s", treatment, claim.Expect, noun, control)
	switch {
	case claim.Expect == records.Same:
		text = fmt.Sprintf("%s has the same %s as %s", treatment, noun, control)
	case noun == claim.Metric && noun != "value" && noun != "regret":
		text = fmt.Sprintf("%s is %s in %s than %s", treatment, claim.Expect, noun, control)
	}
	if claim.Group != allCases {
		text += " on " + claim.Group + "-risk cases"
	}
	return text + within(claim) + "."
}

func within(claim records.Claim) string {
	return lo.Ternary(claim.Expect == records.Same, fmt.Sprint(", within ", claim.Margin), "")
}

// armsOf names a claim's sides by what all of its tests share.
func (s *Study) armsOf(claim records.Claim) (treatment, control string) {
	name := func(side func(records.Pair) string) string {
		labels := lo.Map(claim.Pairs, func(pair records.Pair, _ int) string { return side(pair) })
		conditions := lo.Compact(lo.Map(labels, func(label string, _ int) *condition { return s.byLabel[label] }))
		if len(conditions) == 0 {
			return fixedName(lo.FirstOrEmpty(labels))
		}
		return conditions[0].name(keysByValues(conditions)...)
	}
	treatment = name(func(pair records.Pair) string { return pair.Treatment })
	control = name(func(pair records.Pair) string { return pair.Control })
	return treatment, control
}

// fixedName names a control that is no condition.
func fixedName(control string) string {
	return cmp.Or(map[string]string{records.Start: "its start", results.Oracle: "the oracle"}[control], control)
}

func (s *Study) describeTest(test *ClaimTest) page.Test {
	described := page.Test{Verdict: test.Verdict, Treatment: test.Treatment, Control: fixedName(test.Control)}
	described.ControlIsRow = s.byLabel[test.Control] != nil
	if test.N == 0 {
		described.Remarks = []string{test.Note}
		return described
	}
	m := measure{test.Group, test.Metric}
	own := s.levelOf(test.Comparison, m)
	level := func(mean float64) string {
		if m.isFlag() {
			return string(kOfN(stats.Estimate{N: test.N, Mean: mean}))
		}
		return tabular.Rounded(mean)
	}
	described.Level = level(own)
	described.ControlLevel = level(own - *test.Difference)
	figures := []string{count(test.N, "seed")}
	if test.Margin == nil || test.Verdict != Contradicted { // That of equivalence is no part of this verdict.
		figures = append(figures, "p = "+tabular.Rounded(pCell(test.PHolm)))
	}
	if test.CILow != nil {
		figures = append([]string{"95% interval " + tabular.Rounded(interval(test.CILow, test.CIHigh))}, figures...)
	}
	described.Difference = fmt.Sprintf("%+.3f (%s)", *test.Difference, strings.Join(figures, "; "))
	described.Remarks = lo.Compact([]string{
		test.Note,
		lo.Ternary(test.SeedsNeeded != nil, fmt.Sprintf("would need about %d seeds", lo.FromPtr(test.SeedsNeeded)), ""),
		lo.Ternary(test.PostHoc, "claimed after its runs", ""),
		test.Robustness,
	})
	return described
}

// levelOf returns the treatment's mean on the seeds that a comparison has.
func (s *Study) levelOf(c Comparison, m measure) float64 {
	treatment := s.byLabel[c.Treatment]
	control := s.byLabel[c.Control]
	return stat.Mean(lo.FilterMap(treatment.runs, func(r *run, _ int) (float64, bool) {
		return treatment.read(m, r, treatment.last()), control == nil || control.withSeed(r.seed) != nil
	}), nil)
}
