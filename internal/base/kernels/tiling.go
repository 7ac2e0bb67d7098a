//go:build (amd64 || arm64) && !noasm

package kernels

import (
	"math"
)

// These functions cut the work into the tiles that the assembly handles. They
// index the last element of each operand, since the assembly checks no bounds.

const floatBytes = 4

type tile func(
	a *float32, rowStride, depthStride int, b, c, bias, gate *float32, stride, depth, count int, floor float32,
)

// tiles[v][r-1] multiplies blocks of r rows by v*Lanes columns. The tallest of each width fills the registers.
var tiles = [...][]tile{
	1: {tile1x8, tile2x8, tile3x8, tile4x8, tile5x8, tile6x8},
	2: {tile1x16, tile2x16, tile3x16, tile4x16, tile5x16, tile6x16},
	3: {tile1x24, tile2x24, tile3x24, tile4x24},
}

// narrowTiles returns the tiles for the first of so many vectors, and how many they cover.
func narrowTiles(vectors int) ([]tile, int) {
	if vectors > 3 {
		return tiles[2], 2
	}
	return tiles[vectors], vectors
}

var noBias [8 * Lanes]float32

func floor(relu bool) float32 {
	if relu {
		return 0
	}
	return float32(math.Inf(-1))
}

func matMulVector(p *Product) {
	if p.Rows == 0 {
		return
	}
	_ = p.A[(p.Rows-1)*p.RowStride+(p.Depth-1)*p.DepthStride]
	_ = p.B[p.Depth*p.Cols-1]
	_ = p.C[p.Rows*p.Cols-1]
	fastestMatMul(p)
}

func matMulTiled(p *Product) {
	for col := 0; col < p.Cols; {
		byHeight, vectors := widestTiles((p.Cols - col) / Lanes)
		for row := 0; row < p.Rows; {
			height := min(len(byHeight), p.Rows-row)
			count := (p.Rows - row) / height
			byHeight[height-1](&p.A[row*p.RowStride], p.RowStride*floatBytes, p.DepthStride*floatBytes,
				&p.B[col], &p.C[row*p.Cols+col], p.biasAt(col), p.gateAt(row, col),
				p.Cols*floatBytes, p.Depth, count, floor(p.ReLU))
			row += height * count
		}
		col += vectors * Lanes
	}
}

func (p *Product) biasAt(col int) *float32 {
	if p.Bias == nil {
		return &noBias[0]
	}
	return &p.Bias[:p.Cols][col]
}

func (p *Product) gateAt(row, col int) *float32 {
	if p.Gate == nil {
		return nil
	}
	return &p.Gate[:p.Rows*p.Cols][row*p.Cols+col]
}

type (
	gatherer  = func(dense *float32, spans, indices *int32, table *float32, stride, rows int, floor float32)
	scatterer = func(dense *float32, spans, indices *int32, table *float32, stride, rows int)
)

// wide is the width of the sparse kernels' larger tile.
const wide = 8 * Lanes

func gatherVector(out []float32, x Sparse, weights []float32, cols int, relu bool) {
	rows := len(x.Rows)
	if rows == 0 {
		return
	}
	_ = out[rows*cols-1]
	for col := 0; col < cols; {
		gather, width := gather8, Lanes
		if col+wide <= cols {
			gather, width = widestGather(), wide
		}
		gather(&out[col], &x.Rows[0].First, &x.Indices[0], &weights[col], cols*floatBytes, rows, floor(relu))
		col += width
	}
}

func scatterVector(sums []float32, x Sparse, from []float32, cols int) {
	rows := len(x.Rows)
	if rows == 0 {
		return
	}
	_ = from[rows*cols-1]
	for col := 0; col < cols; {
		scatter, width := scatter8, Lanes
		if col+wide <= cols {
			scatter, width = widestScatter(), wide
		}
		scatter(&from[col], &x.Rows[0].First, &x.Indices[0], &sums[col], cols*floatBytes, rows)
		col += width
	}
}

func transposeVector(dst, src []float32, rows, cols int) {
	_ = dst[rows*cols-1]
	_ = src[rows*cols-1]
	for r := 0; r < rows; r += Lanes {
		for c := 0; c < cols; c += Lanes {
			transpose8x8(&dst[c*rows+r], &src[r*cols+c], rows*floatBytes, cols*floatBytes)
		}
	}
}

func softmaxVector(d *Distributions, scale float32) {
	rows := len(d.Legal)
	if rows == 0 {
		return
	}
	_ = d.Logits[rows*d.Cols-1]
	_ = d.Probs[rows*d.Cols-1]
	_ = d.Sums[rows-1]
	_ = d.Means[rows-1]
	softmaxRows(d, scale)
}

func scaleRowsVector(dst, src, scales []float32, cols int) {
	if len(scales) == 0 {
		return
	}
	_ = dst[len(scales)*cols-1]
	_ = src[len(scales)*cols-1]
	scaleRows(&dst[0], &src[0], &scales[0], len(scales), cols/Lanes)
}

func sumSquaresVector(x []float32) float64 { return sumSquares(&x[0], len(x)/Lanes) }

func adamVector(weights, gradient, first, second []float32, step *AdamStep) {
	last := len(weights) - 1
	_ = gradient[last]
	_ = first[last]
	_ = second[last]
	done := adamWidest(weights, gradient, first, second, step)
	if rest := (len(weights) - done) / Lanes; rest > 0 {
		adam8(&weights[done], &gradient[done], &first[done], &second[done], rest, &step.GradientScale)
	}
}
