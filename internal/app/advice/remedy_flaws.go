package advice

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/exploit"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// Pilots may never find a hack, so a remedy's reward is checked apart from them.

// flaw is what is known to be wrong with a candidate's reward.
type flaw struct {
	misleads bool // the best-paid policy, solved or found, falls short
	unsolved bool // and not cleared by a search, either
	search   *exploit.Search
	value    float64 // of that policy, if it is known
}

func flawFound(search *exploit.Search) flaw {
	outcome := search.Result.Outcome
	return flaw{
		misleads: outcome == records.Found,
		unsolved: outcome == records.Undecided,
		search:   search,
		value:    *search.Result.BestPaid.Value,
	}
}

func (f flaw) isNone() bool { return !f.misleads && !f.unsolved }

// admit checks the rewards of some candidates. It leaves out those that mislead where the leader's does not.
func (s *remedySearch) admit(ctx context.Context, candidates []*candidate) ([]*candidate, error) {
	candidates = lo.Filter(candidates, func(c *candidate, _ int) bool { return c.condition != nil })
	conditions := lo.Map(candidates, func(c *candidate, _ int) *experiments.Condition { return c.condition })
	unchecked := lo.Reject(lo.UniqBy(conditions, s.aimOf), func(c *experiments.Condition, _ int) bool {
		return lo.HasKey(s.flaws, s.aimOf(c))
	})
	for _, exact := range sweep.Audit(unchecked) {
		found, err := s.findFlaw(ctx, exact)
		if err != nil {
			return nil, err
		}
		s.flaws[s.aimOf(exact.Condition)] = found
	}
	return lo.Filter(candidates, func(c *candidate, _ int) bool {
		return !s.flawOf(c).misleads || s.flawOf(s.leader).misleads
	}), nil
}

// findFlaw goes by the exact audit or, without one, by what the reward pays the exploits that have been found.
func (s *remedySearch) findFlaw(ctx context.Context, exact sweep.ConditionAudit) (flaw, error) {
	if exact.Err == nil {
		return flaw{misleads: fallsShort(exact.BestPaid, s.bar), value: exact.BestPaid.Value}, nil
	}
	if errors.Is(exact.Err, rewards.ErrFunction) {
		return flaw{}, exact.Err
	}
	misleads, err := exploit.StillPays(ctx, exact.Condition, s.searches)
	return flaw{misleads: misleads, unsolved: !misleads}, err
}

// searchAgain settles a candidate's reward that has been admitted, and could not be solved.
func (s *remedySearch) searchAgain(ctx context.Context, c *candidate) error {
	if known := s.flawOf(c); !known.unsolved || known.search != nil {
		return nil
	}
	s.searching(c.changes)
	search, err := s.auditor.searchAfter(ctx, c.condition, s.given.condition.Task(), s.searches, nil)
	if err != nil || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	s.searches = append(s.searches, search)
	s.flaws[s.aimOf(c.condition)] = flawFound(search)
	return nil
}

// closeTheHack looks for changes to the reward in which a new search finds no exploit. Searches cost the most,
// so it stops at a few. Each exploit that they find rules out further changes.
func (s *remedySearch) closeTheHack(ctx context.Context, changes []sweep.Changes) error {
	const enough, mostSearches = 2, 5
	for _, change := range changes {
		if len(s.closers) == enough || len(s.searches) > mostSearches {
			break
		}
		untried := s.untried([]*candidate{s.newCandidate(change)})
		if len(untried) == 0 {
			continue
		}
		if _, err := s.admit(ctx, untried); err != nil {
			return err
		}
		c := untried[0]
		if err := s.searchAgain(ctx, c); err != nil {
			return err
		}
		if s.flawOf(c).isNone() {
			s.closers = lo.UniqBy(append(s.closers, c), (*candidate).String)
		}
	}
	return nil
}

func (s *remedySearch) flawOf(c *candidate) flaw { return s.flaws[s.aimOf(c.condition)] }

// aimOf is the same for the conditions whose training maximises the same thing in the end. A search goes by the
// reward alone.
func (s *remedySearch) aimOf(c *experiments.Condition) string {
	if len(s.searches) > 0 {
		return rewardOf(c)
	}
	training := c.Training()
	return rewardOf(c) + fmt.Sprint(training.Balanced, training.Estimator.Discount, training.Estimator.GiGPO.GroupSize)
}

// rewardOf is the same for the conditions of an environment that pay the same in the end.
func rewardOf(c *experiments.Condition) string {
	text := fmt.Sprint(c.Task().Spec().Version, c.HasOneReward())
	for _, term := range c.Reward() {
		if term.Weight != 0 {
			text += fmt.Sprintf("%q %v %v", term.Label, term.Weight, c.Settings().Reward[term.Label].Options)
		}
	}
	return text
}
