package advice

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
)

// surrogate predicts the score of any point of the unit cube, from noisy scores of some. It is a Gaussian process with
// a Matérn 5/2 kernel (Rasmussen and Williams, 2006, chapters 2 and 5).
type surrogate struct {
	points [][]float64
	// generations has that of each point. The points of one were trained on the same seeds, and share their luck.
	generations []int
	scores      *mat.VecDense

	// parameters are logarithms: of three variances, and then of the length scale of each side of the cube.
	parameters []float64

	// These follow from the above.
	variances  [firstScale]float64
	scales     []float64
	covariance mat.Cholesky
	weights    *mat.VecDense
}

// These index a surrogate's parameters.
const (
	signal = iota
	sharedLuck
	noise
	firstScale
)

// usualParameters are the means of their normal priors, each of which has a deviation of 1.
func usualParameters(sides int) []float64 {
	variances := []float64{signal: math.Log(1), sharedLuck: math.Log(0.05), noise: math.Log(0.2)}
	return append(variances, slices.Repeat([]float64{math.Log(1)}, sides)...)
}

// fit takes the score of each point, and moves the parameters towards the most probable. A few steps are enough,
// since it goes on from the last fit.
func (s *surrogate) fit(scores []float64) {
	const steps = 8
	s.scores = mat.NewVecDense(len(scores), scores)
	start := slices.Clone(s.parameters)
	problem := optimize.Problem{Func: s.surprise, Grad: s.slopeOfSurprise}
	found, _ := optimize.Minimize(problem, start, &optimize.Settings{FuncEvaluations: steps}, &optimize.LBFGS{})
	if found == nil || !s.condition(found.X) {
		s.condition(usualParameters(len(s.scales)))
	}
}

// condition takes up some parameters. It reports whether they give a covariance that can be used.
func (s *surrogate) condition(parameters []float64) bool {
	s.parameters = slices.Clone(parameters)
	s.scales = nil
	for i, parameter := range parameters {
		if i < firstScale {
			s.variances[i] = math.Exp(parameter)
		} else {
			s.scales = append(s.scales, math.Exp(parameter))
		}
	}
	covariance := mat.NewSymDense(len(s.points), nil)
	s.forEachPair(func(i, j int, parts [firstScale]float64, _ float64) {
		covariance.SetSym(i, j, floats.Sum(parts[:]))
	})
	s.weights = new(mat.VecDense)
	return s.covariance.Factorize(covariance) && s.covariance.SolveVecTo(s.weights, s.scores) == nil
}

// forEachPair visits each with the part of its covariance that each variance gives, and the falloff of the first.
func (s *surrogate) forEachPair(visit func(i, j int, parts [firstScale]float64, falloff float64)) {
	for i := range s.points {
		for j := range i + 1 {
			var parts [firstScale]float64
			var falloff float64
			parts[signal], falloff = s.kernel(s.points[i], s.points[j])
			if s.generations[i] == s.generations[j] {
				parts[sharedLuck] = s.variances[sharedLuck]
			}
			if i == j {
				parts[noise] = s.variances[noise]
			}
			visit(i, j, parts, falloff)
		}
	}
}

// kernel returns the covariance of two points' true scores, and how fast it falls with half their squared distance.
func (s *surrogate) kernel(a, b []float64) (covariance, falloff float64) {
	squared := 0.0
	for side := range a {
		squared += s.squaredGap(a, b, side)
	}
	distance := math.Sqrt(5 * squared)
	decay := s.variances[signal] * math.Exp(-distance)
	return (1 + distance + distance*distance/3) * decay, 5.0 / 3 * (1 + distance) * decay
}

func (s *surrogate) squaredGap(a, b []float64, side int) float64 {
	gap := (a[side] - b[side]) / s.scales[side]
	return gap * gap
}

// surprise is minus the logarithm of the posterior density of some parameters, up to a constant.
func (s *surrogate) surprise(parameters []float64) float64 {
	if !s.condition(parameters) {
		return math.Inf(1)
	}
	fromUsual := floats.Distance(parameters, usualParameters(len(s.scales)), 2)
	return (mat.Dot(s.scores, s.weights) + s.covariance.LogDet() + fromUsual*fromUsual) / 2
}

// slopeOfSurprise is its gradient. The optimiser asks for that straight after the surprise itself.
func (s *surrogate) slopeOfSurprise(slope, parameters []float64) {
	floats.SubTo(slope, parameters, usualParameters(len(s.scales)))
	var inverse mat.SymDense
	if s.weights.IsEmpty() || s.covariance.InverseTo(&inverse) != nil {
		return
	}
	s.forEachPair(func(i, j int, parts [firstScale]float64, falloff float64) {
		pull := inverse.At(i, j) - s.weights.AtVec(i)*s.weights.AtVec(j)
		if i == j {
			pull /= 2 // Any other pair stands for two entries.
		}
		floats.AddScaled(slope[:firstScale], pull, parts[:])
		for side := range s.scales {
			slope[firstScale+side] += pull * falloff * s.squaredGap(s.points[i], s.points[j], side)
		}
	})
}

// predict returns the mean and the deviation of a point's true score.
func (s *surrogate) predict(point []float64) (mean, deviation float64) {
	alike := mat.NewVecDense(len(s.points), nil)
	for i, known := range s.points {
		covariance, _ := s.kernel(point, known)
		alike.SetVec(i, covariance)
	}
	var solved mat.VecDense
	_ = s.covariance.SolveVecTo(&solved, alike) // It has been solved for the scores.
	return mat.Dot(alike, s.weights), math.Sqrt(max(s.variances[signal]-mat.Dot(alike, &solved), 0))
}
