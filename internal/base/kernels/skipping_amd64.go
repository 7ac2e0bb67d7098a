//go:build !noasm

package kernels

import "github.com/samber/lo"

// In every product of the network, A holds outputs of a ReLU, or their slopes, or slopes in logits
// of which many are illegal. About half of it is 0. With AVX2 it pays to find those elements and
// skip them. The sums stay the same, bit for bit.

// block is the most rows and depth that are marked together, and the only number of columns that
// gains. With fewer the sums would wait on each other, and with more B would leave the cache.
const block = 64

// marked is how many vectors markNonzero reads at a time. Some may lie past the depth.
const marked = 4

// marks has 64 bits for each row of a block of A, one for each element that is not 0. Those past
// the depth mean nothing.
type marks [block][2]uint32

// skipsZeros reports whether a product suits matMulSkipping, and A is long enough to be marked.
func skipsZeros(p *Product) bool {
	switch {
	case useAVX512 || p.Cols != block:
		return false
	case p.DepthStride == 1:
		return (p.Rows-1)*p.RowStride+roundUp(p.Depth, marked*Lanes) <= len(p.A)
	default:
		return p.RowStride == 1 && (roundUp(p.Depth, marked)-1)*p.DepthStride+Pad(p.Rows) <= len(p.A)
	}
}

// matMulSkipping goes through the depth in blocks, and keeps the sums so far in C.
func matMulSkipping(p *Product) {
	var nonzero marks
	for k := 0; k < p.Depth; k += block {
		depth := min(block, p.Depth-k)
		isLast := k+depth == p.Depth
		for row := 0; row < p.Rows; row += block {
			rows := min(block, p.Rows-row)
			a := p.A[row*p.RowStride+k*p.DepthStride:]
			c := &p.C[row*block]
			if p.DepthStride == 1 {
				nonzero.setByRow(a, p.RowStride, rows, depth)
			} else {
				nonzero.setByDepth(a, p.DepthStride, rows, depth)
			}

			start := c
			startStride := block * floatBytes
			if k == 0 {
				start = p.biasAt(0)
				startStride = 0
			}
			gate := lo.Ternary(isLast, p.gateAt(row, 0), nil)
			skippingTile(&a[0], p.RowStride*floatBytes, p.DepthStride*floatBytes, &nonzero[0][0], 1<<depth-1,
				&p.B[k*block], c, start, startStride, gate, rows, floor(p.ReLU && isLast))
		}
	}
}

// setByRow reads a block whose rows lie a stride apart.
func (m *marks) setByRow(a []float32, stride, rows, depth int) {
	const markBytes = 8
	for half := 0; half*marked*Lanes < depth; half++ {
		markNonzero(&m[0][half], markBytes, &a[half*marked*Lanes], stride*floatBytes, rows, Lanes*floatBytes)
	}
}

// setByDepth reads a block that is stored transposed, so that a vector runs across its rows.
func (m *marks) setByDepth(a []float32, stride, rows, depth int) {
	for row := 0; row < rows; row += Lanes {
		markNonzero(&m[row][0], marked, &a[row], marked*stride*floatBytes, roundUp(depth, marked)/marked,
			stride*floatBytes)
	}
	transposeMarks(&m[0][0], Pad(rows)/Lanes)
}
