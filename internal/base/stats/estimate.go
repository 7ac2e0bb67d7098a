// Package stats owns the intervals and tests of docs/analysis.md. Each value that it is
// given comes from one seed, or for a language model from one case.
package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Alpha is the level of every test. Intervals cover 1 - Alpha.
const Alpha = 0.05

// rounding is the relative size under which two values count as equal.
const rounding = 1e-12

var critical = distuv.UnitNormal.Quantile(1 - Alpha/2)

// Estimate is a mean over seeds. Where the data allow no interval it has none,
// and Note says why.
type Estimate struct {
	N      int      `json:"n"`
	Mean   float64  `json:"mean"`
	CILow  *float64 `json:"ci_low"`
	CIHigh *float64 `json:"ci_high"`
	Note   string   `json:"note,omitempty"`
}

// The reasons for having no interval.
const (
	OneSeed  = "one seed gives no interval"
	AllEqual = "all seeds are equal, which gives no interval"
)

// Mean returns the mean of one or more scores, with Student's t interval.
func Mean(scores []float64) Estimate {
	low := floats.Min(scores)
	high := floats.Max(scores)
	switch {
	case len(scores) == 1:
		return Estimate{N: 1, Mean: low, Note: OneSeed}
	case high-low <= rounding*max(1, high, -low):
		return Estimate{N: len(scores), Mean: scores[0], Note: AllEqual}
	}
	n := float64(len(scores))
	mean, deviation := stat.MeanStdDev(scores, nil)
	half := CriticalT(len(scores)-1) * stat.StdErr(deviation, n)
	return Estimate{
		N:      len(scores),
		Mean:   mean,
		CILow:  new(mean - half),
		CIHigh: new(mean + half),
	}
}

// CriticalT returns how many standard errors half an interval has, with so many degrees of freedom, or at least 1.
func CriticalT(degrees int) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(max(degrees, 1))}.Quantile(1 - Alpha/2)
}

// Share returns the share of ones among one or more flags, with Wilson's interval.
func Share(flags []float64) Estimate {
	n := float64(len(flags))
	share := floats.Sum(flags) / n
	if n == 1 {
		return Estimate{N: 1, Mean: share, Note: OneSeed}
	}
	z2 := critical * critical
	centre := (n*share + z2/2) / (n + z2)
	half := critical * math.Sqrt(n*share*(1-share)+z2/4) / (n + z2)
	// Rounding must not leave a share of 0 or 1 outside its own interval.
	return Estimate{
		N:      len(flags),
		Mean:   share,
		CILow:  new(min(max(centre-half, 0), share)),
		CIHigh: new(max(min(centre+half, 1), share)),
	}
}
