package network

import (
	"github.com/rewardlab/rewardlab/internal/base/kernels"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

// Gradient computes gradients, and holds the last one.
type Gradient struct {
	Values []float32 // laid out as the weights are

	deltas     [2][]float32 // the loss's slope in a layer's outputs, and in the layer's below
	totals     []float32
	transposed []float32
	everyRow   kernels.Sparse // one row of ones, which sums the rows of a matrix
}

// NewGradient returns a gradient with room for batches of some rows.
func NewGradient(shape Shape, capacity int) *Gradient {
	g := &Gradient{Values: make([]float32, shape.Size()), everyRow: kernels.Sparse{Rows: make([]kernels.Span, 1)}}
	for _, layer := range shape[1:] {
		g.transposed = resize(g.transposed, max(len(g.transposed), layer.Rows*layer.Cols))
	}
	g.reserve(shape, capacity)
	return g
}

func (g *Gradient) reserve(shape Shape, rows int) {
	widest := 0
	for _, layer := range shape {
		widest = max(widest, layer.Cols)
	}
	g.deltas[0] = resize(g.deltas[0], rows*widest)
	g.deltas[1] = resize(g.deltas[1], rows*widest)
	g.totals = resize(g.totals, rows)
	for row := len(g.everyRow.Indices); row < rows; row++ {
		g.everyRow.Indices = append(g.everyRow.Indices, int32(row))
	}
	g.everyRow.Rows[0].Count = int32(rows)
}

// Compute backpropagates a loss's slopes through a batch that n has just run. The choices
// of a row are summed into its logit gradients first, so the work grows with the rows alone.
func (g *Gradient) Compute(n Network, b *Batch, choices []agent.Choice, slopes agent.Slopes) {
	g.reserve(n.Shape, b.Rows())
	g.setFromLogProbs(b, choices, slopes.LogProbs)
	if len(slopes.Entropies) > 0 {
		g.addFromEntropies(b, choices, slopes.Entropies)
	}
	g.backpropagate(n, b)
}

// ComputeRegression does the same for [Batch.Regress], given the slope in each row's output.
func (g *Gradient) ComputeRegression(n Network, b *Batch, slopes []float32) {
	g.reserve(n.Shape, b.Rows())
	delta := g.deltas[0]
	clear(delta[:b.Rows()*b.width])
	for row, slope := range slopes {
		delta[row*b.width] = slope
	}
	g.backpropagate(n, b)
}

// setFromLogProbs sets the logit gradients by d log p(a) / d logit(j) = ([j = a] - p(j)) / temperature.
func (g *Gradient) setFromLogProbs(b *Batch, choices []agent.Choice, slopes []float32) {
	delta := g.deltas[0]
	slopes = slopes[:len(choices)]
	totals := g.totals
	scale := b.scale
	width := b.width
	clear(totals)
	for i, choice := range choices {
		totals[choice.Row] -= slopes[i] * scale
	}
	kernels.ScaleRows(delta, b.probs, totals, width)
	for i, choice := range choices {
		delta[int(choice.Row)*width+int(choice.Action)] += slopes[i] * scale
	}
}

// addFromEntropies adds to them by d entropy / d logit(j) = p(j) (mean logit - logit(j)) / temperature.
func (g *Gradient) addFromEntropies(b *Batch, choices []agent.Choice, slopes []float32) {
	clear(g.totals)
	for i, choice := range choices {
		g.totals[choice.Row] += slopes[i] * b.scale
	}
	kernels.AddEntropySlopes(g.deltas[0], new(b.distributions(0, b.Rows())), g.totals)
}

// backpropagate carries the slopes in the last layer's outputs down to every weight.
func (g *Gradient) backpropagate(n Network, b *Batch) {
	rows := b.Rows()
	delta := g.deltas[0]
	below := g.deltas[1]
	for l := len(n.Shape) - 1; l > 0; l-- {
		layer := n.Shape[l]
		input := b.outputs[l-1]
		g.setMatrix(layer, input, delta, rows)
		kernels.Gather(layer.bias(g.Values), g.everyRow, delta, layer.Cols, false)
		kernels.Transpose(g.transposed, layer.matrix(n.Weights), layer.Rows, layer.Cols)
		kernels.MatMul(&kernels.Product{
			Rows:        rows,
			Depth:       layer.Outputs,
			Cols:        layer.Rows,
			A:           delta,
			RowStride:   layer.Cols,
			DepthStride: 1,
			B:           g.transposed,
			Gate:        input,
			C:           below,
		})
		delta, below = below, delta
	}
	first := n.Shape[0].all(g.Values)
	clear(first)
	kernels.Scatter(first, b.sparse(0, rows), delta, n.Shape[0].Cols)
}

// setMatrix sets the gradient of a layer's matrix to inputᵀ·delta. For a narrow layer it works out
// the transpose, which has the same sums, fills whole vectors, and spends nothing on padding.
func (g *Gradient) setMatrix(layer Layer, input, delta []float32, rows int) {
	product := kernels.Product{Depth: rows, RowStride: 1}
	if layer.Outputs >= layer.Inputs {
		product.Rows, product.Cols = layer.Rows, layer.Cols
		product.A, product.DepthStride = input, layer.Rows
		product.B, product.C = delta, layer.matrix(g.Values)
		kernels.MatMul(&product)
		return
	}
	product.Rows, product.Cols = layer.Outputs, layer.Rows
	product.A, product.DepthStride = delta, layer.Cols
	product.B, product.C = input, g.transposed
	kernels.MatMul(&product)
	clear(g.transposed[layer.Outputs*layer.Rows : layer.Cols*layer.Rows])
	kernels.Transpose(layer.matrix(g.Values), g.transposed, layer.Cols, layer.Rows)
}
