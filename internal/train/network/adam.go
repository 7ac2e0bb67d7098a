package network

import (
	"math"

	"github.com/rewardlab/rewardlab/internal/base/kernels"
)

// PyTorch's defaults, and the gradient norm of the Transformers trainer.
const (
	beta1   = 0.9
	beta2   = 0.999
	epsilon = 1e-8
	maxNorm = 1
)

// Adam is the optimiser of Kingma and Ba (2015), with the gradient's norm clipped.
type Adam struct {
	first, second  []float32
	decay1, decay2 float64 // each beta to the number of steps taken
	step           kernels.AdamStep
}

// NewAdam returns an optimiser that has taken no step.
func NewAdam(shape Shape) *Adam {
	return &Adam{
		first:  make([]float32, shape.Size()),
		second: make([]float32, shape.Size()),
		decay1: 1,
		decay2: 1,
	}
}

// Step moves the weights against a gradient, and returns its norm before clipping.
func (a *Adam) Step(n Network, g *Gradient, rate float64) (float64, error) {
	norm := math.Sqrt(kernels.SumSquares(g.Values))
	if math.IsNaN(norm) || math.IsInf(norm, 0) {
		return 0, ErrDiverged
	}
	a.decay1 *= beta1
	a.decay2 *= beta2
	a.step = kernels.AdamStep{
		GradientScale: float32(min(1, maxNorm/(norm+1e-6))),
		Beta1:         beta1,
		Rest1:         1 - beta1,
		Beta2:         beta2,
		Rest2:         1 - beta2,
		Rate:          float32(rate / (1 - a.decay1)),
		Unbias2:       float32(1 / (1 - a.decay2)),
		Epsilon:       epsilon,
	}
	kernels.Adam(n.Weights, g.Values, a.first, a.second, &a.step)
	return norm, nil
}
