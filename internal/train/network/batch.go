package network

import (
	"errors"
	"math"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/kernels"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

// ErrDiverged means that the network's outputs or gradient are no longer finite.
var ErrDiverged = errors.New("the network diverged; try a lower learning rate")

// forwardRows is how many rows go through all layers together, so that they
// stay in the first-level cache. It is a multiple of every tile's height.
const forwardRows = 48

// Batch is a list of inputs and what a network makes of them. It allocates only
// when it outgrows its capacity.
type Batch struct {
	shape  Shape
	width  int
	inputs *Inputs
	ones   []kernels.Span // by row
	legal  []uint64
	words  int // of legal, for each row

	capacity             int
	outputs              [][]float32 // by layer
	logits               []float32   // the last layer's outputs, scaled, less their maximum
	probs                []float32
	cumulative           []float32 // of the rows last sampled
	sums, logSums, means []float32
	scale                float32 // 1 / temperature
}

// NewBatch returns an empty batch with room for some rows, which it takes from a store.
func NewBatch(shape Shape, inputs *Inputs, capacity int) *Batch {
	b := &Batch{
		shape:   shape,
		width:   shape.Width(),
		words:   kernels.Words(shape.Width()),
		inputs:  inputs,
		ones:    make([]kernels.Span, 0, capacity),
		legal:   make([]uint64, 0, capacity),
		outputs: make([][]float32, len(shape)),
	}
	b.reserve(capacity)
	return b
}

// Reset empties the batch.
func (b *Batch) Reset() {
	b.ones = b.ones[:0]
	b.legal = b.legal[:0]
}

// Rows returns the number of inputs added.
func (b *Batch) Rows() int { return len(b.ones) }

// Add appends a row for an input of the batch's store.
func (b *Batch) Add(input Input) {
	b.ones = append(b.ones, input.ones)
	if b.words == 1 {
		b.legal = append(b.legal, input.legal)
	} else {
		b.legal = append(b.legal, b.inputs.masks[input.legal:][:b.words]...)
	}
}

func (b *Batch) sparse(first, end int) kernels.Sparse {
	return kernels.Sparse{Rows: b.ones[first:end], Indices: b.inputs.ones}
}

func (b *Batch) reserve(rows int) {
	for l, layer := range b.shape {
		b.outputs[l] = resize(b.outputs[l], rows*layer.Cols)
	}
	b.logits = b.outputs[len(b.shape)-1]
	b.probs = resize(b.probs, rows*b.width)
	b.sums = resize(b.sums, rows)
	b.means = resize(b.means, rows)
	b.cumulative = resize(b.cumulative, rows*b.width)
	b.logSums = resize(b.logSums, rows)
	b.capacity = rows
}

func resize(values []float32, n int) []float32 {
	return slices.Grow(values, max(n-len(values), 0))[:n]
}

// Forward runs the network on the rows from first on.
func (b *Batch) Forward(n Network, first int, temperature float64) error {
	if b.Rows() > b.capacity {
		b.reserve(2 * b.Rows())
	}
	b.scale = float32(1 / temperature)
	for row := first; row < b.Rows(); row += forwardRows {
		end := min(row+forwardRows, b.Rows())
		b.runLayers(n.Weights, row, end)
		kernels.Softmax(new(b.distributions(row, end)), b.scale)
	}
	for _, sum := range b.sums[first:b.Rows()] {
		if math.IsNaN(float64(sum)) {
			return ErrDiverged
		}
	}
	return nil
}

// Regress runs the network on every row, with no softmax. It sets each row's first output.
func (b *Batch) Regress(outputs []float32, n Network) {
	if b.Rows() > b.capacity {
		b.reserve(2 * b.Rows())
	}
	for row := 0; row < b.Rows(); row += forwardRows {
		b.runLayers(n.Weights, row, min(row+forwardRows, b.Rows()))
	}
	for row := range b.Rows() {
		outputs[row] = b.Logits(row)[0]
	}
}

func (b *Batch) runLayers(weights []float32, first, end int) {
	last := len(b.shape) - 1
	input := b.shape[0]
	kernels.Gather(b.outputs[0][first*input.Cols:], b.sparse(first, end), input.all(weights), input.Cols, last > 0)
	for l := 1; l <= last; l++ {
		layer := b.shape[l]
		kernels.MatMul(&kernels.Product{
			Rows:        end - first,
			Depth:       layer.Rows,
			Cols:        layer.Cols,
			A:           b.outputs[l-1][first*layer.Rows:],
			RowStride:   layer.Rows,
			DepthStride: 1,
			B:           layer.matrix(weights),
			Bias:        layer.bias(weights),
			ReLU:        l < last,
			C:           b.outputs[l][first*layer.Cols:],
		})
	}
}

func (b *Batch) distributions(first, end int) kernels.Distributions {
	return kernels.Distributions{
		Cols:   b.width,
		Legal:  b.legal[first*b.words : end*b.words],
		Logits: b.logits[first*b.width:],
		Probs:  b.probs[first*b.width:],
		Sums:   b.sums[first:],
		Means:  b.means[first:],
	}
}

// Logits returns a row's log probabilities plus its entry in [Batch.LogSums].
func (b *Batch) Logits(row int) []float32 { return b.logits[row*b.width:][:b.width] }

// LogSums works out the log of each row's normaliser.
func (b *Batch) LogSums() []float32 {
	logSums := b.logSums[:b.Rows()]
	kernels.Log(logSums, b.sums[:len(logSums)])
	return logSums
}

// Assess sets the log probability of each choice, and the entropy of its row.
func (b *Batch) Assess(choices []agent.Choice, logProbs, entropies []float32) {
	logSums := b.LogSums()
	means := b.means[:len(logSums)]
	logits := b.logits
	width := b.width
	logProbs = logProbs[:len(choices)]
	entropies = entropies[:len(choices)]
	for i, choice := range choices {
		logSum := logSums[choice.Row]
		logProbs[i] = logits[int(choice.Row)*width+int(choice.Action)] - logSum
		entropies[i] = logSum - means[choice.Row]
	}
}
