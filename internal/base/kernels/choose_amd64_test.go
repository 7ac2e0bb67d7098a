//go:build !noasm

package kernels

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAVX512RoundsAsAVX2Does(t *testing.T) {
	if !useAVX512 {
		t.Skip("no AVX-512 on this CPU")
	}
	defer func() { useAVX512 = true }()
	for seed := range uint64(100) {
		var memory [2][][]float32
		for i := range memory {
			o := &operands{Rand: rand.New(rand.NewPCG(seed, 0))}
			useAVX512 = i == 0
			MatMul(o.product())
			cols := Lanes * (1 + o.IntN(18))
			Gather(o.floats(5*cols), o.sparse(5, 9), o.floats(9*cols), cols, true)
			Scatter(o.floats(7*cols), o.sparse(5, 7), o.floats(5*cols), cols)
			second := o.floats(cols)
			Exp(second, second)
			step := AdamStep{0.7, 0.9, 0.1, 0.99, 0.01, 0.3, 1.7, 1}
			Adam(o.floats(cols), o.floats(cols), o.floats(cols), second, &step)
			memory[i] = o.buffers
		}
		require.Equal(t, memory[0], memory[1], "seed %d", seed)
	}
	useAVX512 = true
	require.Equal(t, 384, Saturate(1))
}

// halfZeroProduct has the width at which zeros are skipped, and rows and depth of up to three blocks.
func (o *operands) halfZeroProduct() *Product {
	p := o.productOf(1+o.IntN(3*block), 1+o.IntN(3*block), block)
	p.A = append(p.A, o.floats(marked*max(p.Rows, Lanes)+Lanes)...) // These are read, and must not count.
	for i := range p.Rows * p.Depth {
		if o.IntN(2) == 0 {
			p.A[i] = 0
		}
	}
	return p
}

func TestSkippingZerosChangesNoBit(t *testing.T) {
	if !useVectors {
		t.Skip("no assembly on this CPU")
	}
	for seed := range uint64(200) {
		var memory [2][][]float32
		for i, multiply := range []func(*Product){matMulSkipping, matMulTiled} {
			o := &operands{Rand: rand.New(rand.NewPCG(seed, 0))}
			p := o.halfZeroProduct()
			require.Equal(t, !useAVX512, skipsZeros(p))
			multiply(p)
			memory[i] = o.buffers
		}
		require.Equal(t, memory[0], memory[1], "seed %d", seed)
	}
}

func TestZerosAreNotSkippedWhereThatWouldReadPastA(t *testing.T) {
	byRow := &Product{Rows: 2, Depth: 24, Cols: block, RowStride: 24, DepthStride: 1, A: make([]float32, 2*24)}
	byDepth := &Product{Rows: 24, Depth: 2, Cols: block, RowStride: 1, DepthStride: 24, A: make([]float32, 2*24)}
	require.False(t, skipsZeros(byRow))
	require.False(t, skipsZeros(byDepth))
}
