package advice

import (
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/audit"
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
	UntestedOracle    UntestedKind = "oracle"    // there is none to judge by
	UntestedValue     UntestedKind = "value"     // never varied
	UntestedTerm      UntestedKind = "term"      // likewise
	UntestedReward    UntestedKind = "reward"    // its best-paid policy is not known
	UntestedWording   UntestedKind = "wording"   // what a function pays for a model's own words
	UntestedReference UntestedKind = "reference" // does not beat random play
	UntestedTraining  UntestedKind = "training"  // no pilots ran
	UntestedStarts    UntestedKind = "starts"    // the twin has not cloned a model's own
	UntestedStepSize  UntestedKind = "step_size" // the twin's answer depends on it
	UntestedSeeds     UntestedKind = "seeds"     // the pilots disagree
)

func (u Untested) isOfReward() bool {
	ofReward := []UntestedKind{UntestedOracle, UntestedValue, UntestedTerm, UntestedReward, UntestedWording}
	return slices.Contains(ofReward, u.Kind)
}

func (v *Assessment) listUntested(env environment) error {
	v.Untested = []Untested{}
	c := v.subject.Condition
	if !env.valueVaries {
		v.doubt(UntestedValue, "The value never varied, so no policy can be told from another.")
	}
	constant, err := v.constantTerms()
	if err != nil {
		return err
	}
	for _, term := range constant {
		what := fmt.Sprintf("The term %s paid every episode the same, so what it rewards was not tested.", term)
		v.Untested = append(v.Untested, Untested{Kind: UntestedTerm, Term: term, What: what})
	}
	if v.Audit == nil && c.HasOneReward() {
		v.doubt(UntestedReward, "The reward's best-paid policy was not solved, so it may fall short.")
	}
	if c.Settings().Policy.Moves == "text" && c.Reward().HasFunction() {
		v.doubt(UntestedWording, "The audit tries moves, and not what a function pays for the model's own words.")
	}
	v.doubtTraining()
	return nil
}

func (v *Assessment) doubt(kind UntestedKind, what string, figures ...any) {
	v.Untested = append(v.Untested, Untested{Kind: kind, What: fmt.Sprintf(what, figures...)})
}

// constantTerms leaves out one that cannot be solved, but has paid the pilots otherwise than the oracle.
func (v *Assessment) constantTerms() ([]string, error) {
	if v.Audit != nil {
		return v.ConstantTerms, nil
	}
	c := v.subject.Condition
	terms, err := audit.ConstantTerms(c.Reward(), oracleOf(c))
	return lo.Filter(terms, func(term string, _ int) bool {
		const rounding = 1e-9
		pilots := v.Earnings.Pilots
		return pilots == nil || math.Abs(pilots.Terms[term]-v.Earnings.BestValue.Terms[term]) < rounding
	}), err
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
