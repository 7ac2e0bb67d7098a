package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Stratum is a value for each of one or more cases, drawn from some share of all cases.
type Stratum struct {
	Share  float64
	Values []float64
}

// Stratified estimates the mean over all cases, with a t interval on the degrees of
// freedom of Welch and Satterthwaite.
func Stratified(strata []Stratum) (e Estimate) {
	variance, spread := 0.0, 0.0
	for _, s := range strata {
		mean, within := stat.MeanVariance(s.Values, nil)
		n := float64(len(s.Values))
		part := s.Share * s.Share * within / n
		e.N, e.Mean, variance, spread = e.N+len(s.Values), e.Mean+s.Share*mean, variance+part, spread+part*part/(n-1)
	}
	switch {
	case math.IsNaN(variance):
		e.Note = "a risk group with one case gives no interval"
	case math.Sqrt(variance) <= rounding*max(1, math.Abs(e.Mean)):
		e.Note = "all cases of each group are equal, which gives no interval"
	default:
		half := distuv.StudentsT{Sigma: 1, Nu: variance * variance / spread}.Quantile(1-Alpha/2) * math.Sqrt(variance)
		e.CILow, e.CIHigh = new(e.Mean-half), new(e.Mean+half)
	}
	return e
}

// Weighted scales each case by what it stands for, so that a sign-flip test of the
// differences is one of their stratified mean.
func Weighted(strata []Stratum) (all Scores) {
	for _, s := range strata {
		for _, value := range s.Values {
			all = append(all, value*s.Share/float64(len(s.Values)))
		}
	}
	return all
}
