package advice

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// remedySearch is a short [search] for the fewest changes under which no pilot falls short.
type remedySearch struct {
	*search
	assessment *Assessment
	singles    []sweep.Changes
	flaws      map[string]flaw // of each reward that has been checked
}

// flaw is what is known to be wrong with a candidate's reward.
type flaw struct {
	misleads bool // the best-paid policy, solved or found, falls short
	unsolved bool
}

// A round gives each of its candidates one seed, and so many of the best this many more.
const (
	runnersUp   = 3
	closerSeeds = 3
)

// run tries changes alone, and then adds to the best for as long as that helps. If it is still
// without a cure, it goes on as `tune` does.
func (s *remedySearch) run(ctx context.Context) error {
	for s.left() > 0 && !s.isCured(s.leader) {
		before := s.leader
		if err := s.addOneChange(ctx); err != nil {
			return err
		}
		if s.leader == before {
			break
		}
	}
	if s.isCured(s.leader) {
		return nil
	}
	return s.tuneBriefly(ctx)
}

// addOneChange tries each single change on top of the leader's, and lets the best lead.
func (s *remedySearch) addOneChange(ctx context.Context) error {
	entrants := lo.Map(s.singles, func(single sweep.Changes, _ int) *candidate {
		return s.newCandidate(lo.Assign(s.leader.changes, single))
	})
	entrants, err := s.admit(s.untried(entrants))
	if err != nil {
		return err
	}
	entrants = entrants[:min(len(entrants), s.left())]
	if err := s.evaluate(ctx, entrants, 1); err != nil {
		return err
	}
	s.tried = append(s.tried, entrants...)
	return s.challenge(ctx, entrants)
}

// challenge has the best of some candidates meet the leader on more seeds.
func (s *remedySearch) challenge(ctx context.Context, entrants []*candidate) error {
	best := append([]*candidate{s.leader}, lo.Slice(s.ranked(entrants), 0, runnersUp)...)
	if err := s.evaluate(ctx, best, min(closerSeeds, s.left()/len(best))); err != nil {
		return err
	}
	s.leader = s.ranked(best)[0]
	return nil
}

func (s *remedySearch) untried(candidates []*candidate) []*candidate {
	known := lo.KeyBy(append([]*candidate{s.given}, s.tried...), (*candidate).String)
	return lo.Reject(lo.UniqBy(candidates, (*candidate).String), func(c *candidate, _ int) bool {
		return c.condition == nil || lo.HasKey(known, c.String())
	})
}

// tuneBriefly spends what is left on the default space of `tune`, and then prunes a winner.
func (s *remedySearch) tuneBriefly(ctx context.Context) error {
	const leastRuns = 40
	if s.left() < leastRuns {
		return nil
	}
	leader := s.leader
	earlier := len(s.tried)
	s.base = leader.changes
	if err := s.explore(ctx, s.left()*2/3); err != nil {
		return err
	}
	best, err := s.admit(lo.Slice(s.ranked(s.tried[earlier:]), 0, 2*runnersUp))
	if err != nil {
		return err
	}
	s.tried = append(s.tried[:earlier], best...)
	s.leader = leader
	if err := s.challenge(ctx, best); err != nil || s.leader == leader {
		return err
	}
	_, err = s.prune(ctx, s.left()/(len(s.leader.changes)+1), func(with, without *candidate) (bool, error) {
		admitted, err := s.admit([]*candidate{without})
		isNoWorse := s.standingOf(without).compare(s.standingOf(with)) <= 0
		return len(admitted) == 1 && isNoWorse, err
	})
	return err
}

// The tiers of a remedy's standing, the best first.
const (
	soundReward = iota
	misleadingReward
	untrainable
)

// nearness ranks a candidate by how far its pilots are from not falling short.
func (s *remedySearch) nearness(c *candidate) standing {
	if len(c.pilots) == 0 || firstFailure(c.pilots) != nil {
		return standing{tier: untrainable}
	}
	distance := func(f pilotFigures) float64 {
		beyondRareBar := max(f.highRiskRegret-s.bar.HighRiskRegret, 0)
		return (f.regret + beyondRareBar*rareCaseWeight) / s.bar.Regret
	}
	return standing{
		tier: lo.Ternary(s.flawOf(c).misleads, misleadingReward, soundReward),
		loss: lo.MeanBy(c.pilots, func(p pilot) float64 { return distance(p.judged) + distance(p.training) }),
	}
}

// rareCaseWeight is what high-risk regret past its bar counts for, beside the regret over all cases.
const rareCaseWeight = 0.25

func (s *remedySearch) isCured(c *candidate) bool {
	isTested := len(c.pilots) > closerSeeds && firstFailure(c.pilots) == nil
	return isTested && c != s.given && !s.flawOf(c).misleads && !slices.ContainsFunc(c.pilots, isShort)
}

// admit checks the rewards of some candidates. It leaves out those that mislead where the leader's does not.
func (s *remedySearch) admit(candidates []*candidate) ([]*candidate, error) {
	candidates = lo.Filter(candidates, func(c *candidate, _ int) bool { return c.condition != nil })
	conditions := lo.Map(candidates, func(c *candidate, _ int) *experiments.Condition { return c.condition })
	unchecked := lo.Reject(lo.UniqBy(conditions, aimOf), func(c *experiments.Condition, _ int) bool {
		return lo.HasKey(s.flaws, aimOf(c))
	})
	for _, audit := range sweep.Audit(unchecked) {
		found, err := s.findFlaw(audit)
		if err != nil {
			return nil, err
		}
		s.flaws[aimOf(audit.Condition)] = found
	}
	return lo.Filter(candidates, func(c *candidate, _ int) bool {
		return !s.flawOf(c).misleads || s.flawOf(s.leader).misleads
	}), nil
}

// findFlaw goes by the exact audit or, without one, by what the reward pays the exploit that was found.
func (s *remedySearch) findFlaw(audit sweep.ConditionAudit) (flaw, error) {
	if audit.Err == nil {
		return flaw{misleads: fallsShort(audit.BestPaid, s.bar)}, nil
	}
	if errors.Is(audit.Err, rewards.ErrFunction) {
		return flaw{}, audit.Err
	}
	exploit, isFound := s.assessment.Forecast.exploit()
	if !isFound {
		return flaw{unsolved: true}, nil
	}
	policy, err := exploit.newGreedy()
	if err != nil {
		return flaw{}, err
	}
	c := audit.Condition
	payouts, err := c.Blend().Payouts(c.Oracle(), c.Training(), c.Oracle().Action, policy)
	if err != nil {
		return flaw{}, err
	}
	return flaw{misleads: !payouts[0].Exceeds(payouts[1]), unsolved: true}, nil
}

func (s *remedySearch) flawOf(c *candidate) flaw { return s.flaws[aimOf(c.condition)] }

// aimOf is the same for the conditions whose training maximises the same thing in the end.
func aimOf(c *experiments.Condition) string {
	training := c.Training()
	aim := fmt.Sprint(c.Settings().Train.TwoPhase(), training.Balanced, training.Estimator.Discount,
		training.Estimator.GiGPO.GroupSize)
	for _, part := range c.Blend() {
		if part.Weight != 0 {
			aim += fmt.Sprintf("%q %v %v", part.Label, part.Weight, c.Settings().Reward[part.Label].Options)
		}
	}
	return aim
}
