package rubrics

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records"
)

// CheckCurrent refuses verdicts that were made on another version of some example's rubric.
func CheckCurrent(examples []Example, verdicts []Verdict) error {
	type criterion struct {
		text   string
		points float64
	}
	judged := lo.GroupByMap(verdicts, func(v Verdict) (string, criterion) {
		return v.PromptID, criterion{text: v.Criterion, points: v.Points}
	})
	for _, e := range examples {
		if judged[e.PromptID] == nil {
			continue
		}
		current := lo.Map(e.Rubrics, func(c Criterion, _ int) criterion {
			return criterion{text: c.Criterion, points: c.Points}
		})
		added, removed := lo.Difference(current, judged[e.PromptID])
		const stale = "the verdicts are on another version of the rubric of %q: %.80q, for %g points, %s"
		if len(added) > 0 {
			return fmt.Errorf(stale, e.PromptID, added[0].text, added[0].points, "was not judged")
		}
		if len(removed) > 0 {
			return fmt.Errorf(stale, e.PromptID, removed[0].text, removed[0].points, "is no longer in it")
		}
	}
	return nil
}

// Replaces says what writing the plan's verdicts would cost of those that a folder has. It
// refuses those of another judge, and counts the responses that the plan lacks.
func (p *Plan) Replaces(dir string, judge Model) (lostResponses int, err error) {
	stored, server, err := readVerdicts(dir)
	if err != nil {
		return 0, nil // There are none that could be lost.
	}
	other, found := lo.Find(stored, func(v Verdict) bool { return v.Judge != judge.Model && v.Met != nil })
	if found {
		return 0, fmt.Errorf("%s holds the verdicts of %s, which those of %s would replace",
			dir, other.Judge, judge.Model)
	}
	hasAny := lo.SomeBy(stored, func(v Verdict) bool { return v.Met != nil })
	if hasAny && server != "" && server != judge.Server() && !judge.SameModel {
		return 0, fmt.Errorf("%s holds the verdicts of %s, but its server %w", dir, judge.Model, records.ErrOtherModel)
	}
	responses := func(verdicts []Verdict) [][2]string {
		return lo.UniqMap(verdicts, func(v Verdict, _ int) [2]string { return [2]string{v.PromptID, v.ResponseID} })
	}
	return len(lo.Without(responses(stored), responses(p.Verdicts)...)), nil
}
