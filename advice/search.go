package advice

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/sweep"
)

// search finds good settings in two steps. It explores the space with a few seeds for each
// candidate, and then races the most promising ones on more and more.
type search struct {
	*piloter
	study *sweep.Study
	space []sweep.Dimension

	given    *candidate
	tried    []*candidate
	leader   *candidate // the best so far
	nextSeed int64
}

// candidate is some changes to the given condition, with its pilots.
type candidate struct {
	changes   sweep.Changes
	condition *experiments.Condition // nil if the changes do not go together
	pilots    []pilot
}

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
	valid := lo.Filter(candidates, func(c *candidate, _ int) bool { return c.condition != nil })
	conditions := lo.Map(valid, func(c *candidate, _ int) *experiments.Condition { return c.condition })
	pilots, err := s.train(ctx, conditions, s.nextSeed, seeds)
	if err != nil {
		return err
	}
	s.nextSeed += int64(seeds)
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

const (
	sound      = iota // its pilots all but never fail the rare cases, and the loss is minus the mean value
	failsRare         // the loss is the mean high-risk regret
	unfinished        // it cannot be trained
)

// seedsPerFailure allows one rare-case failure in so many seeds. With no allowance, whatever
// was tried on enough seeds would fail.
const seedsPerFailure = 50

// standingOf never looks at held-out rows.
func (s *search) standingOf(c *candidate) standing {
	figures := lo.Map(c.pilots, func(p pilot, _ int) pilotFigures { return p.training })
	switch {
	case len(c.pilots) == 0 || firstFailure(c.pilots) != nil:
		return standing{tier: unfinished}
	case lo.CountBy(figures, s.isRareCaseFailure)*seedsPerFailure > len(figures):
		regret := lo.MeanBy(figures, func(f pilotFigures) float64 { return f.highRiskRegret })
		return standing{tier: failsRare, loss: regret}
	default:
		return standing{tier: sound, loss: -lo.MeanBy(figures, func(f pilotFigures) float64 { return f.value })}
	}
}

func (p *piloter) isRareCaseFailure(f pilotFigures) bool {
	return f.highRiskRegret > p.bar.HighRiskRegret
}

func (p *piloter) failsRareCases(of pilot) bool { return p.isRareCaseFailure(of.sampled) }

// ranked returns some candidates, the best first.
func (s *search) ranked(candidates []*candidate) []*candidate {
	return slices.SortedStableFunc(slices.Values(candidates), func(a, b *candidate) int {
		first := s.standingOf(a)
		second := s.standingOf(b)
		return cmp.Or(cmp.Compare(first.tier, second.tier), cmp.Compare(first.loss, second.loss))
	})
}

// explore spends up to so many runs on generations of candidates, one seed each.
func (s *search) explore(ctx context.Context, runs int) error {
	population := min(max(int(math.Sqrt(float64(runs))), 4), runs)
	strategy := newStrategy(lo.SumBy(s.space, sidesOf), population)
	defer strategy.close()
	for range runs / population {
		generation := lo.Map(strategy.propose(), func(point []float64, _ int) *candidate {
			return s.newCandidate(changesAt(s.space, point))
		})
		if err := s.evaluate(ctx, generation, 1); err != nil {
			return err
		}
		s.tried = append(s.tried, generation...)
		s.leader = s.ranked(append(s.tried[:len(s.tried):len(s.tried)], s.given))[0]
		ranking := lo.Map(s.ranked(generation), func(c *candidate, _ int) int { return slices.Index(generation, c) })
		if !strategy.learn(ranking) {
			break
		}
	}
	return nil
}

// race spends up to so many runs on successive halving (Karnin et al., 2013). The given
// condition takes part, so that nothing worse is chosen in its place.
func (s *search) race(ctx context.Context, runs int) error {
	distinct := lo.UniqBy(s.ranked(s.tried), func(c *candidate) string { return fmt.Sprint(c.changes) })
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
