package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/failure"
)

// The verdicts on a claim.
const (
	Supported    = "supported"
	Contradicted = "contradicted"
	Inconclusive = "inconclusive"
)

// ClaimTest is a claim tested in one environment, at one sweep point. Under
// `expect: same`, its p-values are those of the equivalence test.
type ClaimTest struct {
	Claim   string   `json:"claim"`
	Verdict string   `json:"verdict"`
	Expect  string   `json:"expect"`
	Margin  *float64 `json:"margin" table:"small"`
	Comparison
	// SeedsNeeded estimates how many seeds in all would settle an inconclusive test.
	SeedsNeeded *int `json:"seeds_needed"`
	// PostHoc is true if the claim was made, or a threshold of its flag changed, when its
	// runs were already stored.
	PostHoc bool `json:"post_hoc"`
	// UnseenRate is set where `same` is supported. A collapse that none of the seeds had may
	// still hit up to this share of all runs, and could make the two sides differ.
	UnseenRate *float64 `json:"unseen_rate"`
	// Robustness sums up [Study.Robustness] for this test, as in "holds under 2 of 3 variants".
	// It is empty if no variant applies.
	Robustness string `json:"robustness"`
}

// QualifiedVerdict returns the verdict, with what a reader must know not to overrate it.
func (t *ClaimTest) QualifiedVerdict() string {
	var caveats []string
	if t.PostHoc {
		caveats = append(caveats, "post hoc")
	}
	if t.Margin != nil && t.Verdict == Contradicted {
		caveats = append(caveats, "beyond the margin")
	}
	if t.UnseenRate != nil {
		caveats = append(caveats, fmt.Sprintf("cannot rule out a collapse in %.2g%% of runs", *t.UnseenRate*100))
	}
	if len(caveats) == 0 {
		return t.Verdict
	}
	return t.Verdict + " (" + strings.Join(caveats, "; ") + ")"
}

// Claims tests the study's claims, with Holm's correction over all their tests.
func (s *Study) Claims() []ClaimTest {
	tests := s.decideClaims()
	s.addRobustness(tests)
	return tests
}

func (s *Study) decideClaims() []ClaimTest {
	tests := []ClaimTest{}
	var data []stats.Paired
	for _, claim := range s.manifest.Claims {
		for _, pair := range claim.Pairs {
			row, paired := s.compare(pair, measure{claim.Group, claim.Metric})
			test := ClaimTest{
				Claim:      claim.Name,
				Verdict:    Inconclusive,
				Expect:     claim.Expect,
				Comparison: row,
				PostHoc:    pair.PostHoc,
			}
			if claim.Expect == records.Same {
				test.Margin = &claim.Margin
			}
			if paired != nil {
				test.P = new(test.pValue(paired))
			}
			tests = append(tests, test)
			data = append(data, paired)
		}
	}
	family := make([]*Comparison, len(tests))
	for i := range tests {
		family[i] = &tests[i].Comparison
	}
	holm(family)
	for i, paired := range data {
		if paired != nil {
			tests[i].decide(paired, len(tests))
		}
	}
	return tests
}

func (t *ClaimTest) pValue(paired stats.Paired) float64 {
	if t.Margin != nil {
		return stats.Equivalence(paired, *t.Margin)
	}
	return paired.P()
}

// decide gives the verdict of a test that is one of so many.
func (t *ClaimTest) decide(paired stats.Paired, tests int) {
	significant := *t.PHolm <= stats.Alpha
	margin := 0.0
	if t.Margin != nil {
		margin = *t.Margin
	}
	expectedSign := (*t.Difference > 0) == (t.Expect == records.Higher)
	switch {
	case significant && (t.Margin != nil || expectedSign):
		t.Verdict = Supported
	case significant:
		t.Verdict = Contradicted
	case t.Margin != nil && stats.Outside(paired, margin):
		t.Verdict = Contradicted
		t.addNote(fmt.Sprintf("the difference is clearly beyond the margin of %g", margin))
	default:
		seeds := stats.SeedsNeeded(paired, margin, tests)
		if seeds > 0 {
			t.SeedsNeeded = &seeds
		} else if t.N > 1 {
			t.addNote("at this difference, no number of seeds would settle it")
		}
	}
	t.addCaveats(significant)
}

func (t *ClaimTest) addCaveats(significant bool) {
	// The test of a flag already allows for the seeds that might have had it.
	if t.Verdict == Supported && t.Margin != nil && !slices.Contains(failure.Names, t.Metric) {
		t.UnseenRate = new(stats.UnseenRate(t.N))
		t.addNote(fmt.Sprintf("%s cannot rule out an unseen collapse in up to %.2g%% of runs",
			count(t.N, "seed"), *t.UnseenRate*100))
	}
	intervalHoldsZero := t.CILow != nil && *t.CILow < 0 && *t.CIHigh > 0
	if significant && t.Margin == nil && intervalHoldsZero {
		t.addNote("most seeds agree on the sign, but a few large differences leave the mean uncertain")
	}
}
