package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// Equivalence returns the p-value of two one-sided tests that the difference is
// within the margin. It is doubled, so that each is made at the level of one side
// of a two-sided test.
func Equivalence(p Paired, margin float64) float64 {
	worst := 0.0
	for _, side := range []Paired{p, p.negated()} {
		// A sign-flip test takes the differences as symmetric, and so makes light of
		// one collapsed seed among steady ones. The second test assumes no shape.
		worst = max(worst, side.below(margin), empiricalLikelihood(from(margin, side.values())))
	}
	return min(2*worst, 1)
}

// empiricalLikelihood is Owen's (1988) one-sided test of a mean of 0 against one
// above it. It asks how unevenly the seeds must be weighted to give a mean of 0.
func empiricalLikelihood(values []float64) float64 {
	least := floats.Min(values)
	if least >= 0 {
		return 0 // No weights give a mean of 0, so this test has no objection.
	}
	// A value's weight is 1 / (1 + tilt * value). Bisect for the tilt.
	low := 0.0
	high := -1 / least
	for range 60 {
		tilt := (low + high) / 2
		mean := 0.0
		for _, value := range values {
			mean += value / (1 + tilt*value)
		}
		if mean > 0 {
			low = tilt
		} else {
			high = tilt
		}
	}
	logRatio := 0.0
	for _, value := range values {
		logRatio += math.Log1p(low * value)
	}
	return distuv.UnitNormal.CDF(-math.Sqrt(max(2*logRatio, 0)))
}

// Outside reports whether the interval lies wholly outside the margin. Equal
// differences have no interval, and are tested against the margin instead.
func Outside(p Paired, margin float64) bool {
	d := p.Difference()
	if d.CILow != nil {
		return *d.CILow > margin || *d.CIHigh < -margin
	}
	return 2*min(p.below(-margin), p.negated().below(-margin)) <= Alpha
}
