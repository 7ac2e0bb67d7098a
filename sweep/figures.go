package sweep

import (
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/failure"
)

// readFigures checks the section before any run, and returns nil if there is none.
func (s *Study) readFigures(section *document.Value) (*records.Figures, error) {
	if entries, err := section.Entries(); len(entries) == 0 {
		return nil, err
	}
	var figures records.Figures
	if err := section.Decode(&figures); err != nil {
		return nil, err
	}
	var metrics []string
	for env, groups := range s.groups {
		metrics = lo.Union(metrics, comparison.Columns(slices.Concat(comparison.Scores, s.extras[env]), groups))
	}
	slices.Sort(metrics)
	arms := lo.UniqMap(s.Conditions, func(c *experiments.Condition, _ int) string { return c.Arm() })
	if err := figures.Check(arms, append(metrics, failure.Names...)); err != nil {
		return nil, section.Locate(err)
	}
	return &figures, nil
}
