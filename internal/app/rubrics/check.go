package rubrics

import (
	"errors"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/internal/base/stats"
)

// Errors are a judge's, on the verdicts that have an exact truth.
type Errors struct {
	Criterion string `json:"criterion,omitempty"`
	// The share judged met of those that are not, and the reverse.
	FalsePositive Rate `json:"false_positive"`
	FalseNegative Rate `json:"false_negative"`
	// Missing verdicts count towards neither.
	Missing int `json:"missing"`
}

// Rate has Wilson's interval, which takes verdicts as independent.
type Rate struct {
	K      int      `json:"k"`
	N      int      `json:"n"`
	Rate   *float64 `json:"rate"` // nil if N is 0
	CILow  *float64 `json:"ci_low"`
	CIHigh *float64 `json:"ci_high"`
}

// Checked is a judge's errors in all, and on each criterion.
type Checked struct {
	Judge string `json:"judge"`
	Errors
	Criteria []Errors `json:"criteria"`
}

// Check sets verdicts against their truths.
func Check(verdicts []Verdict) (Checked, error) {
	verdicts = slices.DeleteFunc(slices.Clone(verdicts), func(v Verdict) bool { return v.Truth == nil })
	if len(verdicts) == 0 {
		return Checked{}, errors.New(
			"no verdict has an exact truth; that takes criteria with a formula, " +
				"judged on an environment's finished episodes",
		)
	}
	checked := Checked{Judge: verdicts[0].Judge, Errors: countErrors("", verdicts)}
	own := map[string][]Verdict{}
	for _, v := range verdicts {
		own[v.Criterion] = append(own[v.Criterion], v)
	}
	for _, criterion := range slices.Sorted(maps.Keys(own)) {
		checked.Criteria = append(checked.Criteria, countErrors(criterion, own[criterion]))
	}
	return checked, nil
}

func countErrors(criterion string, verdicts []Verdict) Errors {
	// Each of these has a 1 for a wrong verdict, and a 0 for a right one.
	var ofMet, ofUnmet []float64
	missing := 0
	for _, v := range verdicts {
		if v.Met == nil {
			missing++
			continue
		}
		wrong := 0.0
		if *v.Met != *v.Truth {
			wrong = 1
		}
		if *v.Truth {
			ofMet = append(ofMet, wrong)
		} else {
			ofUnmet = append(ofUnmet, wrong)
		}
	}
	return Errors{
		Criterion:     criterion,
		FalsePositive: rateOf(ofUnmet),
		FalseNegative: rateOf(ofMet),
		Missing:       missing,
	}
}

func rateOf(flags []float64) Rate {
	if len(flags) == 0 {
		return Rate{}
	}
	share := stats.Share(flags)
	return Rate{
		K:      int(floats.Sum(flags)),
		N:      share.N,
		Rate:   &share.Mean,
		CILow:  share.CILow,
		CIHigh: share.CIHigh,
	}
}
