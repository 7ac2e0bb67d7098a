package records

import (
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/results"
)

// Claim is a study's claim, with the conditions that it compares.
type Claim struct {
	Name        string  `json:"name"`
	Description string  `json:"description,omitempty"`
	Metric      string  `json:"metric"`
	Group       string  `json:"group"`
	Expect      string  `json:"expect"`
	Margin      float64 `json:"margin,omitempty"`
	// Pairs are the claim's tests.
	Pairs []Pair `json:"pairs"`
}

// The values of [Claim.Expect].
const (
	Higher = "higher"
	Lower  = "lower"
	Same   = "same"
)

// Pair is two conditions, by label, whose runs are paired by seed.
type Pair struct {
	Treatment string `json:"treatment"`
	Control   string `json:"control"` // or Start, or Oracle
	// PostHoc is true if the folder had runs of both when the claim was made, or when a
	// threshold of its metric was changed.
	PostHoc bool `json:"post_hoc,omitempty"`
}

// Start is the control that stands for the treatment's own runs before training. No label is like it,
// or like [results.Oracle], since each has a slash.
const Start = "start"

// Conditions returns the labels of the sides that are conditions.
func (p Pair) Conditions() []string {
	if p.Control == Start || p.Control == results.Oracle {
		return []string{p.Treatment}
	}
	return []string{p.Treatment, p.Control}
}

// markPostHoc returns the claims with PostHoc set on each test that the stored
// claims lack, and whose conditions have runs. Renaming a claim changes no test.
func (m Manifest) markPostHoc(stored Manifest, hasRuns map[string]bool) []Claim {
	type test struct {
		metric, group, expect, treatment, control string
		margin                                    float64
		thresholds                                [2]float64
	}
	testOf := func(c Claim, p Pair, flags failure.Thresholds) test {
		return test{
			metric:     c.Metric,
			group:      c.Group,
			expect:     c.Expect,
			treatment:  p.Treatment,
			control:    p.Control,
			margin:     c.Margin,
			thresholds: flags.Defining(c.Metric),
		}
	}
	inTime := map[test]bool{}
	for _, claim := range stored.Claims {
		for _, pair := range claim.Pairs {
			inTime[testOf(claim, pair, stored.Flags)] = !pair.PostHoc
		}
	}
	marked := []Claim{}
	for _, claim := range m.Claims {
		claim.Pairs = slices.Clone(claim.Pairs)
		for i, pair := range claim.Pairs {
			seen := lo.EveryBy(pair.Conditions(), func(label string) bool { return hasRuns[label] })
			claim.Pairs[i].PostHoc = seen && !inTime[testOf(claim, pair, m.Flags)]
		}
		marked = append(marked, claim)
	}
	return marked
}
