package advice

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
)

// strategy proposes points of the unit cube, a generation at a time, and moves towards those
// that are ranked best. It is gonum's CMA-ES (Hansen and Ostermeier, 2001), driven by hand so
// that a whole generation can be trained at once.
type strategy struct {
	proposals  chan optimize.Task
	answers    chan optimize.Task
	generation []optimize.Task
}

// firstSpread is the deviation of the first generation along each side of the cube.
const firstSpread = 0.3

// newStrategy starts at the middle of the cube. It must be closed.
func newStrategy(dimensions, population int) *strategy {
	var spread mat.Cholesky
	spread.Factorize(mat.NewDiagDense(dimensions, slices.Repeat([]float64{firstSpread * firstSpread}, dimensions)))
	method := &optimize.CmaEsChol{
		InitStepSize: 1,
		InitCholesky: &spread,
		Population:   population,
		StopLogDet:   math.NaN(), // It goes on for as long as it is asked.
		ForgetBest:   true,
		Src:          rand.NewPCG(0, 0),
	}
	tasks := make([]optimize.Task, method.Init(dimensions, population))
	for i := range tasks {
		tasks[i].Location = &optimize.Location{X: slices.Repeat([]float64{0.5}, dimensions)}
	}
	s := &strategy{
		proposals:  make(chan optimize.Task, population),
		answers:    make(chan optimize.Task, population),
		generation: make([]optimize.Task, population),
	}
	go method.Run(s.proposals, s.answers, tasks)
	return s
}

// propose returns the next generation. Its points may lie outside the cube.
func (s *strategy) propose() [][]float64 {
	points := make([][]float64, len(s.generation))
	for i := range s.generation {
		s.generation[i] = <-s.proposals
		points[i] = slices.Clone(s.generation[i].X)
	}
	return points
}

// learn takes the indices of the last generation's points, the best first. It reports whether
// the strategy can go on.
func (s *strategy) learn(ranking []int) bool {
	for rank, i := range ranking {
		s.generation[i].F = float64(rank)
	}
	for _, task := range s.generation {
		s.answers <- task
	}
	end := <-s.proposals
	if end.Op != optimize.MajorIteration {
		return false
	}
	s.answers <- end
	return true
}

func (s *strategy) close() {
	s.answers <- optimize.Task{Op: optimize.PostIteration}
	close(s.answers)
}
