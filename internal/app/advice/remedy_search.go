package advice

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/exploit"
	"github.com/rewardlab/rewardlab/sweep"
)

// remedySearch is a short [search] for the fewest changes under which no pilot falls short.
type remedySearch struct {
	*search
	auditor    *Auditor
	assessment *Assessment
	singles    []sweep.Changes
	tried      []*candidate
	flaws      map[string]flaw // of each reward that has been checked
	// priceOfAChange counts against a candidate's nearness, where the runs are too few to simplify a winner afterwards.
	priceOfAChange float64

	// These are for a reward that cannot be solved: its search and any of changed ones, and the changes in which
	// those found no exploit.
	searches  []*exploit.Search
	searching func(sweep.Changes)
	closers   []*candidate
}

// A contest gives each entrant one seed. So many of the best then meet the leader on some more, and a
// winner that has not fallen short yet gets the rest of those that make a cure.
const (
	runnersUp   = 3
	closerSeeds = 3
)

func (s *remedySearch) curingSeeds() int { return s.seeds + 2 }

// run tries changes alone, and then together, until it has a cure or its runs are spent.
func (s *remedySearch) run(ctx context.Context) error {
	if len(s.closers) > 0 { // What is left is to find how to train on it.
		s.leader = s.closers[0]
		s.singles = changesToTraining(s.given.condition)
	}
	s.progress(0)
	steps := []func(context.Context) error{s.addOneChange, s.combineTheBest, s.tuneBriefly}
	for step := 0; !s.isCured(s.leader); step++ {
		spent := s.spent
		leader := s.leader
		try := s.addOneChange
		if step < len(steps) {
			try = steps[step]
		}
		err := try(ctx)
		if err == nil && s.leader != leader {
			err = s.simplify(ctx)
		}
		if err != nil || (step >= len(steps) && s.spent == spent) {
			return err
		}
	}
	return nil
}

// sameDistance is how much nearer a change must bring the pilots, to be worth making.
const sameDistance = 0.1

// simplify undoes the changes that a leader with many can do without.
func (s *remedySearch) simplify(ctx context.Context) error {
	const many = 3
	changes := len(s.leader.changes)
	seeds := min(s.left()/(changes+1), lo.Ternary(s.isCured(s.leader), s.curingSeeds(), 2))
	if changes < many || seeds < 2 {
		return nil
	}
	_, err := s.prune(ctx, seeds, func(with, without *candidate) (bool, error) {
		admitted, err := s.admit(ctx, []*candidate{without})
		allowed := s.standingOf(with)
		allowed.loss += sameDistance - s.priceOfAChange
		addsShort := lo.CountBy(without.pilots, isShort) > lo.CountBy(with.pilots, isShort)
		return len(admitted) == 1 && s.standingOf(without).compare(allowed) <= 0 && !addsShort, err
	})
	return err
}

// addOneChange tries each single change on top of the leader's.
func (s *remedySearch) addOneChange(ctx context.Context) error {
	return s.contest(ctx, lo.Map(s.singles, func(single sweep.Changes, _ int) *candidate {
		return s.newCandidate(lo.Assign(s.leader.changes, single))
	}))
}

// combineTheBest takes the changes that did better than none, and tries each with the leader, and
// with all that did better still.
func (s *remedySearch) combineTheBest(ctx context.Context) error {
	const most = 6
	stack := s.leader.changes
	var entrants []*candidate
	for _, c := range lo.Slice(s.promising(), 0, most) {
		stack = lo.Assign(c.changes, stack)
		entrants = append(entrants, s.newCandidate(stack), s.newCandidate(lo.Assign(c.changes, s.leader.changes)))
	}
	return s.contest(ctx, entrants)
}

// promising returns the candidates that did better than the given condition, the best first.
func (s *remedySearch) promising() []*candidate {
	return lo.Filter(s.ranked(s.tried), func(c *candidate, _ int) bool {
		return s.standingOf(c).compare(s.standingOf(s.given)) < 0
	})
}

func (s *remedySearch) contest(ctx context.Context, entrants []*candidate) error {
	entrants, err := s.admit(ctx, s.untried(entrants))
	if err != nil {
		return err
	}
	entrants = lo.Slice(entrants, 0, s.left()-closerSeeds*min(runnersUp, s.left()/8))
	if err := s.evaluate(ctx, entrants, 1); err != nil {
		return err
	}
	return s.challenge(ctx, entrants)
}

// challenge takes entrants that have had one seed.
func (s *remedySearch) challenge(ctx context.Context, entrants []*candidate) error {
	if len(entrants) == 0 || len(entrants[0].pilots) == 0 {
		return nil
	}
	s.tried = append(s.tried, entrants...)
	best := append([]*candidate{s.leader}, lo.Slice(s.ranked(entrants), 0, runnersUp)...)
	untested := lo.Filter(best, func(c *candidate, _ int) bool { return len(c.pilots) <= closerSeeds })
	if err := s.evaluate(ctx, untested, min(closerSeeds, s.left()/len(untested))); err != nil {
		return err
	}
	s.leader = s.ranked(best)[0]
	if s.flawOf(s.leader).misleads || slices.ContainsFunc(s.leader.pilots, isShort) {
		return nil
	}
	return s.evaluate(ctx, []*candidate{s.leader}, min(max(s.curingSeeds()-len(s.leader.pilots), 0), s.left()))
}

func (s *remedySearch) untried(candidates []*candidate) []*candidate {
	known := lo.KeyBy(append([]*candidate{s.given}, s.tried...), (*candidate).String)
	return lo.Reject(lo.UniqBy(candidates, (*candidate).String), func(c *candidate, _ int) bool {
		return c.condition == nil || lo.HasKey(known, c.String())
	})
}

// tuneBriefly explores the default space of `tune`, where changes that help only together can be found.
func (s *remedySearch) tuneBriefly(ctx context.Context) error {
	const leastRuns = 40
	if s.left() < leastRuns {
		return nil
	}
	leader := s.leader
	s.base = leader.changes
	explored, err := s.explore(ctx, s.left()*3/5)
	if err != nil {
		return err
	}
	best, err := s.admit(ctx, lo.Slice(s.ranked(explored), 0, 2*runnersUp))
	if err != nil {
		return err
	}
	s.leader = leader
	return s.challenge(ctx, best)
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
	loss := lo.MeanBy(c.pilots, func(p pilot) float64 { return distance(p.judged) + distance(p.training) })
	loss += s.priceOfAChange * float64(len(c.changes))
	return standing{tier: lo.Ternary(s.flawOf(c).misleads, misleadingReward, soundReward), loss: loss}
}

// rareCaseWeight is what high-risk regret past its bar counts for, beside the regret over all cases.
const rareCaseWeight = 0.25

func (s *remedySearch) isCured(c *candidate) bool {
	if c == s.given || len(c.pilots) < s.curingSeeds() || firstFailure(c.pilots) != nil {
		return false
	}
	return !s.flawOf(c).misleads && shareShort(c.pilots) <= 1/float64(s.curingSeeds())
}
