package stats

import (
	"math"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Crossed is a score for each seed, or a difference, where all the seeds are measured on the same few
// rows. More seeds do not make up for those, so the rows' variance is added to the seeds'.
type Crossed struct {
	Scores
	// Parts has, for each seed, how far each block of the rows draws its score from where the others
	// would leave it. A seed's parts sum to 0, and a block without rows has only zeros.
	Parts [][]float64
}

// rowVariance returns what the rows add to the variance of the mean, and its degrees of freedom. As in
// a two-way analysis of variance, it leaves out what differs by seed, which the seeds' variance has.
func (c Crossed) rowVariance() (variance, degrees float64) {
	blocks := 0.0
	for block := range c.Parts[0] {
		parts := lo.Map(c.Parts, func(of []float64, _ int) float64 { return of[block] })
		if len(lo.Compact(parts)) == 0 {
			continue
		}
		mean, spread := stat.MeanVariance(parts, nil)
		variance += mean*mean - spread/float64(len(parts))
		blocks++
	}
	if blocks < 2 || !(variance > rounding*rounding) {
		return 0, 0
	}
	return variance * blocks / (blocks - 1), blocks - 1
}

// distribution returns that of the mean, on the degrees of freedom of Welch and Satterthwaite. It
// reports whether the rows add anything.
func (c Crossed) distribution() (t distuv.StudentsT, widened bool) {
	byRows, rowDegrees := c.rowVariance()
	if byRows == 0 {
		return t, false
	}
	seeds := float64(len(c.Scores))
	mean, spread := stat.MeanVariance(c.Scores, nil)
	bySeeds := spread / seeds
	total := byRows + bySeeds
	degrees := total * total / (byRows*byRows/rowDegrees + bySeeds*bySeeds/(seeds-1))
	return distuv.StudentsT{Mu: mean, Sigma: math.Sqrt(total), Nu: degrees}, true
}

// Difference is never narrower than the interval of the seeds alone.
func (c Crossed) Difference() Estimate {
	e := Mean(c.Scores)
	t, widened := c.distribution()
	if !widened {
		return e
	}
	half := max(t.Quantile(1-Alpha/2), lo.FromPtrOr(e.CIHigh, e.Mean)) - e.Mean
	return Estimate{N: e.N, Mean: e.Mean, CILow: new(e.Mean - half), CIHigh: new(e.Mean + half)}
}

// P is the larger of the seeds' sign-flip test and a t test that allows for the rows.
func (c Crossed) P() float64 { return min(2*min(c.below(0), c.negated().below(0)), 1) }

func (c Crossed) negated() Paired { return Crossed{Scores: from(0, c.Scores), Parts: c.Parts} }

func (c Crossed) below(null float64) float64 {
	p := c.Scores.below(null)
	if t, widened := c.distribution(); widened {
		p = max(p, t.Survival(null))
	}
	return p
}

// floorOf returns the variance that would remain of a mean with any number of seeds.
func floorOf(p Paired) (variance float64) {
	if crossed, ok := p.(Crossed); ok {
		variance, _ = crossed.rowVariance()
	}
	return variance
}
