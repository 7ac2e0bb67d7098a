// Package network owns the compact policy's arithmetic: a ReLU network from sparse
// binary inputs to a masked softmax or a number, with its gradient and its optimiser.
package network

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/kernels"
)

// Layer locates one layer in a flat slice of weights: Rows rows of Cols weights,
// then a row of biases. Rows and Cols pad Inputs and Outputs to whole vectors.
// The padding is zero, and training leaves it so.
type Layer struct {
	Inputs, Outputs int
	Rows, Cols      int
	Offset          int
}

func (l Layer) all(flat []float32) []float32    { return flat[l.Offset:][:(l.Rows+1)*l.Cols] }
func (l Layer) matrix(flat []float32) []float32 { return l.all(flat)[:l.Rows*l.Cols] }
func (l Layer) bias(flat []float32) []float32   { return l.all(flat)[l.Rows*l.Cols:] }

// Shape is the layers of a network, first to last.
type Shape []Layer

// NewShape lays out a network.
func NewShape(inputs int, hidden []int, outputs int) Shape {
	var shape Shape
	next := Layer{Inputs: inputs, Rows: inputs}
	for _, width := range slices.Concat(hidden, []int{outputs}) {
		next.Outputs = width
		next.Cols = kernels.Pad(width)
		shape = append(shape, next)
		next = Layer{Inputs: width, Rows: next.Cols, Offset: shape.Size()}
	}
	return shape
}

// Size returns the length of the flat slice of weights.
func (s Shape) Size() int {
	last := s[len(s)-1]
	return last.Offset + (last.Rows+1)*last.Cols
}

// Width returns the padded number of outputs.
func (s Shape) Width() int { return s[len(s)-1].Cols }

// Network is a shape with its weights.
type Network struct {
	Shape   Shape
	Weights []float32
}

// New draws He-normal hidden weights, and output weights so small that the first
// policy is nearly uniform. Biases are 0.
func New(shape Shape, source rand.Source) Network {
	n := Network{Shape: shape, Weights: make([]float32, shape.Size())}
	random := rand.New(source)
	for l, layer := range shape {
		deviation := math.Sqrt(2 / float64(layer.Inputs))
		if l == len(shape)-1 {
			deviation = 0.01
		}
		for i := range layer.Inputs {
			for j := range layer.Outputs {
				n.Weights[layer.Offset+i*layer.Cols+j] = float32(deviation * random.NormFloat64())
			}
		}
	}
	return n
}

// Clone returns a copy with weights of its own.
func (n Network) Clone() Network { return Network{Shape: n.Shape, Weights: slices.Clone(n.Weights)} }

// Linear returns layer l without padding, as PyTorch's Linear holds it: an
// outputs x inputs matrix, and a bias.
func (n Network) Linear(l int) (matrix, bias []float32) {
	layer := n.Shape[l]
	matrix = make([]float32, layer.Outputs*layer.Inputs)
	for i := range layer.Inputs {
		for j, weight := range layer.matrix(n.Weights)[i*layer.Cols:][:layer.Outputs] {
			matrix[j*layer.Inputs+i] = weight
		}
	}
	return matrix, slices.Clone(layer.bias(n.Weights)[:layer.Outputs])
}

// SetLinear is the inverse of Linear. It reports whether the lengths fit the layer.
func (n Network) SetLinear(l int, matrix, bias []float32) bool {
	layer := n.Shape[l]
	if len(matrix) != layer.Outputs*layer.Inputs || len(bias) != layer.Outputs {
		return false
	}
	for i, weight := range matrix {
		layer.matrix(n.Weights)[i%layer.Inputs*layer.Cols+i/layer.Inputs] = weight
	}
	copy(layer.bias(n.Weights), bias)
	return true
}
