package advice

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rewardlab/rewardlab/sweep"
)

// mostCandidates keeps the cost of a surrogate small. Further runs give each candidate more seeds.
const mostCandidates = 320

// explore spends up to so many runs on generations of candidates. It returns them, the most promising first.
func (s *search) explore(ctx context.Context, runs int) (explored []*candidate, err error) {
	seeds := (runs-1)/mostCandidates + 1
	candidates := runs / seeds
	population := min(max(int(math.Sqrt(float64(candidates))*0.75), 4), candidates)
	proposer := newProposer(s.space)
	generations := candidates / population
	for number := range generations {
		points := proposer.propose(population, float64(number)/float64(generations))
		generation := lo.Map(points, func(point []float64, _ int) *candidate {
			return s.newCandidate(lo.Assign(s.base, changesAt(s.space, point)))
		})
		if err := s.evaluate(ctx, generation, seeds); err != nil {
			return nil, err
		}
		explored = append(explored, generation...)
		s.leader = s.ranked(append(slices.Clone(explored), s.given))[0]
		proposer.learn(points, s.scoresOf(explored))
	}
	return lo.Map(proposer.ranking, func(i, _ int) *candidate { return explored[i] }), nil
}

// scoresOf turns the ranks of candidates into normal scores, so that no scale of value and no outlier matters.
func (s *search) scoresOf(candidates []*candidate) []float64 {
	standings := lo.Map(candidates, func(c *candidate, _ int) standing { return s.standingOf(c) })
	return lo.Map(standings, func(own standing, _ int) float64 {
		lead := lo.SumBy(standings, func(other standing) int { return other.compare(own) })
		return distuv.UnitNormal.Quantile(0.5 + float64(lead)/float64(2*len(standings)))
	})
}

// proposer chooses the points of a space that are worth training.
type proposer struct {
	space     []sweep.Dimension
	random    *rand.Rand
	surrogate surrogate
	ranking   []int // of the points so far, by the surrogate, the best first
}

func newProposer(space []sweep.Dimension) *proposer {
	p := &proposer{space: space, random: rand.New(rand.NewPCG(0, 0))}
	p.surrogate.parameters = usualParameters(lo.SumBy(space, sidesOf))
	return p
}

// The first points are drawn at random, so many for each side of the cube. Each later one is the most promising
// of some variations on the leading points.
const (
	randomPerSide = 2
	variations    = 20
)

// propose takes the share of the search that has gone by.
func (p *proposer) propose(population int, progress float64) [][]float64 {
	sides := lo.SumBy(p.space, sidesOf)
	return lo.Times(population, func(int) []float64 {
		if len(p.ranking) < randomPerSide*sides {
			return snapped(p.space, lo.Times(sides, func(int) float64 { return p.random.Float64() }))
		}
		points := lo.Times(variations, func(int) []float64 { return p.variation(progress) })
		p.imposeAChoice(points)
		return p.bestOf(points)
	})
}

// imposeAChoice gives all the points one choice, at random. A choice that did badly among the first, poor points
// would otherwise never be tried among good ones.
func (p *proposer) imposeAChoice(points [][]float64) {
	sides := sidesOfChoices(p.space)
	if len(sides) == 0 {
		return
	}
	side := sides[p.random.IntN(len(sides))]
	place := p.random.Float64()
	for i := range points {
		points[i][side] = place
		points[i] = snapped(p.space, points[i])
	}
}

// bestOf goes by an upper confidence bound, which favours what is little known.
func (p *proposer) bestOf(points [][]float64) []float64 {
	bounds := lo.Map(points, func(point []float64, _ int) float64 {
		mean, deviation := p.surrogate.predict(point)
		return mean + 2*deviation
	})
	return points[slices.Index(bounds, slices.Max(bounds))]
}

// variation moves one of the best fifth of the points, by less and less as the search goes on.
func (p *proposer) variation(progress float64) []float64 {
	const firstSpread, lastSpread = 0.35, 0.15
	spread := firstSpread + progress*(lastSpread-firstSpread)
	parent := p.ranking[p.random.IntN(len(p.ranking)/5+1)]
	point := slices.Clone(p.surrogate.points[parent])
	for side := range point {
		point[side] += spread * p.random.NormFloat64()
	}
	return snapped(p.space, point)
}

// learn takes a new generation's points, and the scores of all the points so far.
func (p *proposer) learn(points [][]float64, scores []float64) {
	s := &p.surrogate
	s.generations = append(s.generations, slices.Repeat([]int{len(s.points)}, len(points))...)
	s.points = append(s.points, points...)
	s.fit(scores)
	means := lo.Map(s.points, func(point []float64, _ int) float64 {
		mean, _ := s.predict(point)
		return mean
	})
	p.ranking = lo.Range(len(means))
	slices.SortStableFunc(p.ranking, func(a, b int) int { return cmp.Compare(means[b], means[a]) })
}
