package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	power    = 0.8
	maxSeeds = 1_000_000 // the most runs that a study may have
)

// SeedsNeeded estimates how many seeds in all would bring a verdict four times in
// five, if the observed mean and spread are the true ones and the test is one of
// several. The margin is 0 in a test of a difference. It returns 0 if there is no
// spread to go by, or no study could be large enough.
func SeedsNeeded(p Paired, margin float64, tests int) int {
	if len(p.values()) < 2 {
		return 0
	}
	mean, deviation := stat.MeanStdDev(p.values(), nil)
	null := math.Copysign(margin, mean)
	alpha := Alpha / float64(tests) // Holm's strictest level
	if margin > 0 && math.Abs(mean) > margin {
		alpha = Alpha // the interval decides, and it is not adjusted
	}
	z := distuv.UnitNormal.Quantile
	// Held-out rows take up part of the distance, however many seeds there are.
	taken := (z(1-alpha/2) + z(power)) * math.Sqrt(floorOf(p))
	left := math.Sqrt(max((mean-null)*(mean-null)-taken*taken, 0))
	root := (z(1-alpha/2)*p.deviationAt(null) + z(power)*deviation) / left
	fewest := 1 - math.Log2(alpha) // With n signs, no p is under 2^(1-n).
	seeds := math.Ceil(max(root*root, fewest))
	if seeds <= maxSeeds {
		return max(int(seeds), len(p.values())+1)
	}
	return 0
}

// LeastP returns the smallest p-value that a test of so many seeds can give: that of data
// which all agree. The margin is 0 in a test of a difference.
func LeastP(seeds int, isFlag bool, margin float64) float64 {
	switch {
	case !isFlag:
		return math.Ldexp(1, 1-seeds)
	case margin == 0:
		return math.Ldexp(1, -seeds)
	default:
		// This is Tango's test, when no seed differs.
		return 2 * distuv.UnitNormal.CDF(-math.Sqrt(float64(seeds)*margin/(1-margin)))
	}
}

// UnseenRate returns the highest rate of an event that so many seeds, none of which had it,
// do not rule out at the level Alpha.
func UnseenRate(seeds int) float64 { return 1 - math.Pow(Alpha, 1/float64(seeds)) }
