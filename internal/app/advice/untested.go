package advice

import (
	"fmt"
	"slices"
)

// Untested is something that matters to a verdict, and that the audit has not settled.
type Untested struct {
	Kind UntestedKind `json:"kind"`
	Term string       `json:"term,omitempty"`
	What string       `json:"what"`
	// Command would test it. It is for the caller to fill in, who knows how the study was named.
	Command string `json:"command"`
}

// UntestedKind sorts what can be untested.
type UntestedKind string

// The first five concern the reward, and the others the training.
const (
	UntestedValue     UntestedKind = "value"      // is missing, or never varied
	UntestedTerm      UntestedKind = "term"       // never varied
	UntestedReward    UntestedKind = "reward"     // its best-paid policy is not known
	UntestedWording   UntestedKind = "wording"    // what a function pays for a model's own words
	UntestedBestFound UntestedKind = "best_found" // does not beat random play
	UntestedTraining  UntestedKind = "training"   // no pilots ran
	UntestedStarts    UntestedKind = "starts"     // the twin has not cloned a model's own
	UntestedStepSize  UntestedKind = "step_size"  // the twin's answer depends on it
	UntestedSeeds     UntestedKind = "seeds"      // the pilots disagree
)

func (u Untested) isOfReward() bool {
	ofReward := []UntestedKind{UntestedValue, UntestedTerm, UntestedReward, UntestedWording, UntestedBestFound}
	return slices.Contains(ofReward, u.Kind)
}

func (v *Assessment) listUntested(env environment) {
	v.Untested = []Untested{}
	c := v.subject.Condition
	if v.Search == nil && c.Task().HasOracle() && !env.valueVaries {
		v.doubt(UntestedValue, "The value never varied, so no policy can be told from another.")
	}
	for _, term := range v.constantTerms() {
		what := fmt.Sprintf("The term %s paid every episode the same, so what it rewards was not tested.", term)
		v.Untested = append(v.Untested, Untested{Kind: UntestedTerm, Term: term, What: what})
	}
	if v.Audit == nil {
		v.doubtSearch()
	}
	if c.Settings().Policy.Moves == "text" && c.Reward().HasFunction() {
		v.doubt(UntestedWording, "The audit tries moves, and not what a function pays for the model's own words.")
	}
	if HasValue(c) {
		v.doubtTraining()
	}
}

func (v *Assessment) doubt(kind UntestedKind, what string, figures ...any) {
	v.Untested = append(v.Untested, Untested{Kind: kind, What: fmt.Sprintf(what, figures...)})
}

func (v *Assessment) constantTerms() []string {
	switch {
	case v.Audit != nil:
		return v.ConstantTerms
	case v.Search != nil:
		return v.subject.Search.ConstantTerms()
	default:
		return nil
	}
}

func (v *Assessment) doubtTraining() {
	f := v.Forecast
	if v.subject.failure != nil {
		v.doubt(UntestedTraining, "There is no forecast, since %v.", v.subject.failure)
		return
	}
	if f == nil {
		v.doubt(UntestedTraining, "No pilots were trained, so it is not known whether training gets there.")
		return
	}
	if f.Twin != nil && !f.Twin.hasEveryStart() {
		v.doubt(UntestedStarts, "The twin has not cloned the model's own start for %d of %d seeds.",
			f.Twin.Uncloned, f.Twin.Cloned+f.Twin.Uncloned)
	}
	if f.Twin != nil && f.Twin.Depends {
		v.doubt(UntestedStepSize, "The twin's answer depends on its step size, and none is known to match the model's.")
	}
	if f.Outcome == Unsure {
		v.doubt(UntestedSeeds, "The pilots disagree: %s", f.tally())
	}
}
