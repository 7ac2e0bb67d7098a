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
	// Rows, if above 0, counts the rows that the cases were drawn from. Those are a sample themselves.
	Rows int
}

// Stratified estimates the mean over all cases, with a t interval on the degrees of
// freedom of Welch and Satterthwaite. A stratum of one case has no variance of its own,
// and is given that of all the cases together.
func Stratified(strata []Stratum) Estimate {
	e, t := stratified(strata)
	if e.Note == "" {
		half := t.Quantile(1 - Alpha/2)
		e.CILow = new(e.Mean - half)
		e.CIHigh = new(e.Mean + half)
	}
	return e
}

// stratified returns the estimate without its interval and, unless it has a note, the distribution
// of its error.
func stratified(strata []Stratum) (e Estimate, t distuv.StudentsT) {
	var all []float64
	for _, s := range strata {
		all = append(all, s.Values...)
	}
	variance := 0.0
	spread := 0.0
	for _, s := range strata {
		source := s.Values
		if len(source) == 1 {
			source = all
		}
		part := s.Share * s.Share * stat.Variance(source, nil) / float64(len(s.Values))
		units := len(source)
		if s.Rows > 0 {
			part *= 1 + float64(len(s.Values))/float64(s.Rows)
			units = min(units, max(s.Rows, 2))
		}
		e.Mean += s.Share * stat.Mean(s.Values, nil)
		variance += part
		spread += part * part / float64(units-1)
	}
	e.N = len(all)
	switch {
	case e.N < 2:
		e.Note = "one case gives no interval"
	case math.Sqrt(variance) <= rounding*max(1, math.Abs(e.Mean)):
		e.Note = "all cases of each group are equal, which gives no interval"
	default:
		t = distuv.StudentsT{Sigma: math.Sqrt(variance), Nu: variance * variance / spread}
	}
	return e, t
}

// StratifiedP is the two-sided p-value of there being no difference, by a sign-flip test. For cases
// that are drawn from few rows, it is no less than that of the t interval.
func StratifiedP(strata []Stratum) float64 {
	p := Weighted(strata).P()
	e, t := stratified(strata)
	if strata[0].Rows > 0 && e.Note == "" {
		p = max(p, 2*t.Survival(math.Abs(e.Mean)))
	}
	return p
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
