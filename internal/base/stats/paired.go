package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Paired is the differences between two conditions, one for each of their one
// or more common seeds.
type Paired interface {
	// Difference estimates the mean difference.
	Difference() Estimate
	// P is the two-sided p-value of there being none.
	P() float64

	values() []float64
	// below is the one-sided p-value of the mean being at least null.
	below(null float64) float64
	// deviationAt is the standard deviation that the test assumes under null.
	deviationAt(null float64) float64
	negated() Paired
}

// Scores are differences of a number. They get a sign-flip test.
type Scores []float64

// Difference has Student's t interval.
func (s Scores) Difference() Estimate { return Mean(s) }

// P implements [Paired].
func (s Scores) P() float64 {
	if floats.Sum(s) > 0 {
		return min(2*s.negated().below(0), 1)
	}
	return min(2*s.below(0), 1)
}

func (s Scores) values() []float64 { return s }
func (s Scores) negated() Paired   { return Scores(from(0, s)) }

func (s Scores) below(null float64) float64 { return signFlip(from(null, s)) }

func (s Scores) deviationAt(null float64) float64 {
	return floats.Norm(from(null, s), 2) / math.Sqrt(float64(len(s)))
}

// from subtracts each value from origin.
func from(origin float64, values []float64) []float64 {
	distances := make([]float64, len(values))
	for i, value := range values {
		distances[i] = origin - value
	}
	return distances
}

// Flags are differences of a flag: 1, 0 or -1.
type Flags []float64

func (f Flags) discordant() (gained, lost float64) {
	changed := floats.Norm(f, 1)
	net := floats.Sum(f)
	return (changed + net) / 2, (changed - net) / 2
}

// P is McNemar's mid-p (Fagerland, Lydersen and Laake, 2013).
func (f Flags) P() float64 {
	gained, lost := f.discordant()
	if gained == lost {
		return 1
	}
	coins := distuv.Binomial{N: gained + lost, P: 0.5}
	fewer := min(gained, lost)
	return 2*coins.CDF(fewer) - coins.Prob(fewer)
}

// Difference has Tango's (1998) score interval, the paired form of Wilson's.
func (f Flags) Difference() Estimate {
	if len(f) == 1 {
		return Estimate{N: 1, Mean: f[0], Note: OneSeed}
	}
	return Estimate{
		N:      len(f),
		Mean:   stat.Mean(f, nil),
		CILow:  new(-upperEnd(f.negated())),
		CIHigh: new(upperEnd(f)),
	}
}

// upperEnd bisects for the largest mean that a one-sided test does not reject.
func upperEnd(p Paired) float64 {
	low := stat.Mean(p.values(), nil)
	high := 1.0
	for high-low > rounding {
		middle := (low + high) / 2
		if p.below(middle) > Alpha/2 {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

func (f Flags) values() []float64 { return f }
func (f Flags) negated() Paired   { return Flags(from(0, f)) }

func (f Flags) below(null float64) float64 {
	return distuv.UnitNormal.CDF((stat.Mean(f, nil) - null) * math.Sqrt(float64(len(f))) / f.deviationAt(null))
}

// deviationAt uses the likeliest chance of losing the flag, given the mean null.
func (f Flags) deviationAt(null float64) float64 {
	gained, lost := f.discordant()
	n := float64(len(f))
	a := 2 * n
	b := (2*n-gained+lost)*null - gained - lost
	c := -lost * null * (1 - null)
	losing := (math.Sqrt(max(b*b-4*a*c, 0)) - b) / (2 * a)
	return math.Sqrt(max(2*losing+null*(1-null), rounding*rounding))
}

// Holm adjusts p-values so that the chance of any false rejection stays at Alpha.
func Holm(p []float64) []float64 {
	sorted := slices.Clone(p)
	order := make([]int, len(p))
	floats.ArgsortStable(sorted, order)
	adjusted := make([]float64, len(p))
	highest := 0.0
	for rank, i := range order {
		highest = max(highest, min(float64(len(p)-rank)*p[i], 1))
		adjusted[i] = highest
	}
	return adjusted
}
