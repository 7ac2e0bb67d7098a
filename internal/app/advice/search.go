package advice

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/sweep"
)

// search finds good changes to a condition, by training pilots of candidates. It can explore a space
// with one seed for each, race the most promising ones on more and more, and prune the winner.
type search struct {
	*piloter
	study *sweep.Study
	space []sweep.Dimension
	base  sweep.Changes // what exploring keeps, where the space does not change it
	// standingOf says what is searched for. It never looks at held-out rows.
	standingOf func(*candidate) standing

	given    *candidate
	leader   *candidate // the best so far
	nextSeed int64

	spent, limit int // in runs of the given length
	progress     func(spent int)
}

func newSearch(p *piloter, study *sweep.Study, given *experiments.Condition, space []sweep.Dimension) *search {
	unchanged := &candidate{changes: sweep.Changes{}, condition: given}
	s := &search{
		piloter:  p,
		study:    study,
		space:    space,
		base:     sweep.Changes{},
		given:    unchanged,
		leader:   unchanged,
		nextSeed: searchSeeds,
	}
	p.finished = func(trained *experiments.Condition) {
		s.spent += s.costOf(trained)
		s.progress(s.spent)
	}
	return s
}

func (s *search) left() int { return s.limit - s.spent }

// costOf counts a run as so many of the given length.
func (s *search) costOf(c *experiments.Condition) int {
	return max(c.Settings().Train.Updates/max(s.given.condition.Settings().Train.Updates, 1), 1)
}

// candidate is some changes to the given condition, with its pilots.
type candidate struct {
	changes   sweep.Changes
	condition *experiments.Condition // nil if the changes do not go together
	pilots    []pilot
}

// String is the same for candidates with the same changes.
func (c *candidate) String() string { return fmt.Sprint(c.changes) }

// newCandidate keeps only the changes that make a difference to the condition.
func (s *search) newCandidate(changes sweep.Changes) *candidate {
	given := s.given.condition
	varied, err := s.study.Vary(given, changes)
	if err != nil || s.check(varied) != nil {
		return &candidate{changes: changes}
	}
	inert := varied.Inert()
	changes = lo.OmitBy(changes, func(key string, _ any) bool {
		return inert[key] != "" || reflect.DeepEqual(s.study.Setting(varied, key), s.study.Setting(given, key))
	})
	varied, _ = s.study.Vary(given, changes) // If it fails now, the candidate is not trained.
	return &candidate{changes: changes, condition: varied}
}

// evaluate gives candidates more pilots, all on the same fresh seeds.
func (s *search) evaluate(ctx context.Context, candidates []*candidate, seeds int) error {
	s.nextSeed += int64(seeds)
	return s.addPilots(ctx, candidates, s.nextSeed-int64(seeds), seeds)
}

// measure replaces the pilots of candidates by those of some seeds.
func (s *search) measure(ctx context.Context, candidates []*candidate, firstSeed int64, seeds int) error {
	for _, c := range candidates {
		c.pilots = nil
	}
	return s.addPilots(ctx, candidates, firstSeed, seeds)
}

func (s *search) addPilots(ctx context.Context, candidates []*candidate, firstSeed int64, seeds int) error {
	valid := lo.Filter(candidates, func(c *candidate, _ int) bool { return c.condition != nil })
	conditions := lo.Map(valid, func(c *candidate, _ int) *experiments.Condition { return c.condition })
	pilots, err := s.train(ctx, conditions, firstSeed, seeds)
	if err != nil {
		return err
	}
	for i, c := range valid {
		for _, p := range pilots[i] {
			p.weights = nil
			c.pilots = append(c.pilots, p)
		}
	}
	return nil
}

// standing orders candidates. A lower tier is better, and within a tier a lower loss.
type standing struct {
	tier int
	loss float64
}

func (a standing) compare(b standing) int {
	return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(a.loss, b.loss))
}

// ranked returns some candidates, the best first.
func (s *search) ranked(candidates []*candidate) []*candidate {
	return slices.SortedStableFunc(slices.Values(candidates), func(a, b *candidate) int {
		return s.standingOf(a).compare(s.standingOf(b))
	})
}

// race spends up to so many runs on successive halving (Karnin et al., 2013) of the first of some candidates.
// The given condition takes part, so that nothing worse is chosen in its place.
func (s *search) race(ctx context.Context, candidates []*candidate, runs int) error {
	distinct := lo.UniqBy(candidates, (*candidate).String)
	distinct = lo.Filter(distinct, func(c *candidate, _ int) bool { return c.condition != nil && len(c.changes) > 0 })
	rounds := 1
	for (rounds+1)<<(rounds+2) <= runs { // The first round gives each entrant at least two seeds.
		rounds++
	}
	entrants := append([]*candidate{s.given}, distinct[:min(len(distinct), 1<<rounds-1)]...)
	for _, c := range entrants {
		c.pilots = nil // Its first seed was chosen for its luck.
	}
	for round := rounds; round > 0 && len(entrants) > 1; round-- {
		seeds := runs / round / len(entrants)
		if err := s.evaluate(ctx, entrants, seeds); err != nil {
			return err
		}
		runs -= seeds * len(entrants)
		entrants = s.ranked(entrants)[:(len(entrants)+1)/2]
		s.leader = entrants[0]
	}
	return nil
}

// undoing is the leader's pilots with one of its changes, and those of the same seeds without it.
type undoing struct {
	key           string
	with, without []pilot
}

// prune undoes each of the leader's changes in turn, on the same fresh seeds, and leaves undone
// those that are needless. It returns the trials of the others.
func (s *search) prune(
	ctx context.Context, seeds int, isNeedless func(with, without *candidate) (bool, error),
) (kept []undoing, err error) {
	if seeds == 0 || len(s.leader.changes) == 0 {
		return nil, nil
	}
	firstSeed := s.nextSeed
	s.nextSeed += int64(seeds)
	if err := s.measure(ctx, []*candidate{s.leader}, firstSeed, seeds); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(s.leader.changes)) {
		without := s.newCandidate(lo.OmitByKeys(s.leader.changes, []string{key}))
		if err := s.measure(ctx, []*candidate{without}, firstSeed, seeds); err != nil {
			return nil, err
		}
		needless, err := isNeedless(s.leader, without)
		if err != nil {
			return nil, err
		}
		if needless {
			s.leader = without
		} else {
			kept = append(kept, undoing{key: key, with: s.leader.pilots, without: without.pilots})
		}
	}
	// Undoing one change can leave another without effect.
	return lo.Filter(kept, func(u undoing, _ int) bool { return lo.HasKey(s.leader.changes, u.key) }), nil
}
