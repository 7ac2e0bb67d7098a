package advice

import (
	"cmp"
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
)

// This file measures what a search has found.

// Figures describe some runs of one condition. Values are sampled, and intervals are 95%.
type Figures struct {
	Value  float64  `json:"value"`
	CILow  *float64 `json:"ci_low"`
	CIHigh *float64 `json:"ci_high"`
	// HighRiskValue is nil without high-risk cases.
	HighRiskValue *float64 `json:"high_risk_value"`
	// TrainValue is set for a table, whose other values are on its held-out rows.
	TrainValue *float64 `json:"train_value,omitempty"`
	// The rest count seeds. Those that failed to train are in no other figure.
	Seeds           int `json:"seeds"`
	RareCaseFailure int `json:"rare_case_failure"`
	FellShort       int `json:"fell_short"`
	Failed          int `json:"failed"`
}

// Change is one of the tuned settings, with what it is worth beside the others.
type Change struct {
	Key   string `json:"key"`
	Given any    `json:"given"`
	Tuned any    `json:"tuned"`
	// Gain is the value that undoing it loses, on paired seeds. It is below 0 only if the change
	// saves rare cases, and nil if the others cannot be trained without it.
	Gain   *float64 `json:"gain"`
	CILow  *float64 `json:"ci_low"`
	CIHigh *float64 `json:"ci_high"`
	// RareCaseFailure counts the seeds that fail the rare cases without it, of Seeds.
	RareCaseFailure int `json:"rare_case_failure"`
	Seeds           int `json:"seeds"`
	// Mattered reports whether the interval is above 0, or most of those seeds fail where most did not.
	Mattered bool `json:"mattered"`
}

// confirm measures the given settings and the tuned ones, and weighs the changes that were kept.
func (s *search) confirm(ctx context.Context, found *Tuned, kept []undoing, plan budget) error {
	given := s.given
	tuned := lo.Ternary(len(found.Settings) == 0, given, s.leader)
	if err := s.measure(ctx, lo.Uniq([]*candidate{given, tuned}), confirmationSeeds, plan.seeds); err != nil {
		return err
	}
	found.Given = s.figuresOf(given.pilots)
	found.Tuned = s.figuresOf(tuned.pilots)
	bothTrained := firstFailure(slices.Concat(given.pilots, tuned.pilots)) == nil
	found.RareCasesWorse = bothTrained && s.worsensRareCases(tuned.pilots, given.pilots)

	for _, trial := range kept {
		change := Change{Key: trial.key, Given: s.study.Setting(given.condition, trial.key)}
		change.Tuned = found.Settings[trial.key]
		s.weigh(&change, trial.with, trial.without)
		found.Changes = append(found.Changes, change)
	}
	slices.SortStableFunc(found.Changes, func(a, b Change) int {
		return cmp.Compare(lo.FromPtr(b.Gain), lo.FromPtr(a.Gain))
	})
	return nil
}

// gainAt says what the tuned settings gain over the given ones at one of a twin's rates.
func (s *search) gainAt(ctx context.Context, rate float64, found *Tuned, plan budget) (StepSize, error) {
	gain := found.Tuned.Value - found.Given.Value
	if rate != middleRate {
		both := lo.Uniq([]*experiments.Condition{s.given.condition, s.leader.condition})
		pilots, err := s.atRate(rate).train(ctx, both, confirmationSeeds, plan.undoingSeeds)
		if err != nil {
			return StepSize{}, err
		}
		gain = s.figuresOf(pilots[len(pilots)-1]).Value - s.figuresOf(pilots[0]).Value
	}
	return StepSize{Outcome: lo.Ternary(gain > 0, "gains", "gains nothing"), Value: gain}, nil
}

func (s *search) figuresOf(pilots []pilot) *Figures {
	trained := lo.Filter(pilots, func(p pilot, _ int) bool { return p.err == nil })
	figures := &Figures{
		Seeds:           len(trained),
		RareCaseFailure: lo.CountBy(trained, s.failsRareCases),
		FellShort:       lo.CountBy(trained, isShort),
		Failed:          len(pilots) - len(trained),
	}
	if len(trained) == 0 {
		return figures
	}
	value := valueOf(trained, nil)
	figures.TrainValue = trainValueOf(s.given.condition, trained)
	figures.Value = value.Mean
	figures.CILow = value.CILow
	figures.CIHigh = value.CIHigh
	figures.HighRiskValue = highRiskValueOf(s.given.condition, trained)
	return figures
}

// weigh sets what a change is worth, from pilots of the same seeds with it and without.
func (s *search) weigh(change *Change, with, without []pilot) {
	if len(without) == 0 || firstFailure(slices.Concat(with, without)) != nil {
		change.Mattered = firstFailure(with) == nil
		return
	}
	gain := valueOf(with, without)
	change.Gain = &gain.Mean
	change.CILow = gain.CILow
	change.CIHigh = gain.CIHigh
	change.Seeds = len(without)
	change.RareCaseFailure = lo.CountBy(without, s.failsRareCases)
	savesRareCases := 2*change.RareCaseFailure > change.Seeds && 2*lo.CountBy(with, s.failsRareCases) < change.Seeds
	change.Mattered = lo.FromPtrOr(gain.CILow, gain.Mean) > 0 || savesRareCases
}
