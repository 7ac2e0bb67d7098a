package rubrics

import (
	"fmt"
	"slices"
)

// Dropped is a case that a filter has removed or, with a Criterion, one of its criteria.
type Dropped struct {
	PromptID  string `json:"prompt_id"`
	Criterion string `json:"criterion,omitempty"`
	Reason    string `json:"reason"`
}

// Filtered is what is left of some examples, and what went.
type Filtered struct {
	Kept    []Example `json:"-"`
	Dropped []Dropped `json:"dropped"`
	// Unjudged are kept whole, since no response to them has a score.
	Unjudged []string `json:"unjudged"`
}

// slack keeps a mean that is on a limit from falling off it by rounding.
const slack = 1e-9

// Filter keeps the cases whose mean score is within a band, and drops their criteria that
// pass at a rate of saturated or more, unless that is 0. A negative one passes by not being met.
func Filter(examples []Example, verdicts []Verdict, band [2]float64, saturated float64) Filtered {
	type criterionKey struct {
		promptID, criterion string
		points              float64
	}
	passed := map[criterionKey]int{}
	judged := map[criterionKey]int{}
	for _, v := range verdicts {
		key := criterionKey{promptID: v.PromptID, criterion: v.Criterion, points: v.Points}
		if v.Met != nil {
			judged[key]++
			if *v.Met == (v.Points > 0) {
				passed[key]++
			}
		}
	}
	f := Filtered{Dropped: []Dropped{}, Unjudged: []string{}}
	means := meanScores(Scores(verdicts))
	for _, e := range examples {
		mean, scored := means[e.PromptID]
		if !scored {
			f.Kept = append(f.Kept, e)
			f.Unjudged = append(f.Unjudged, e.PromptID)
			continue
		}
		var gone []Dropped
		e.Rubrics = slices.DeleteFunc(slices.Clone(e.Rubrics), func(c Criterion) bool {
			key := criterionKey{promptID: e.PromptID, criterion: c.Criterion, points: c.Points}
			goes := saturated > 0 && judged[key] > 0 && float64(passed[key])/float64(judged[key]) >= saturated-slack
			if goes {
				gone = append(gone, Dropped{
					PromptID:  e.PromptID,
					Criterion: c.Criterion,
					Reason:    fmt.Sprintf("passes %d of %d", passed[key], judged[key]),
				})
			}
			return goes
		})
		switch {
		case mean < band[0]-slack:
			gone = []Dropped{{PromptID: e.PromptID, Reason: fmt.Sprintf("too hard: its mean score is %.3f", mean)}}
		case mean > band[1]+slack:
			gone = []Dropped{{PromptID: e.PromptID, Reason: fmt.Sprintf("too easy: its mean score is %.3f", mean)}}
		case positivePoints(e.Rubrics) == 0:
			gone = []Dropped{{PromptID: e.PromptID, Reason: "all its positive criteria are saturated"}}
		default:
			f.Kept = append(f.Kept, e)
		}
		f.Dropped = append(f.Dropped, gone...)
	}
	return f
}
