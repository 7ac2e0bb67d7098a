package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const guard = 12345

// operands makes random slices with guard values around them. Two made from the
// same seed give the same numbers, one to a kernel and one to its twin.
type operands struct {
	*rand.Rand
	buffers [][]float32
}

func (o *operands) floats(n int) []float32 {
	buffer := slices.Repeat([]float32{guard}, n+2*Lanes+1)
	inner := buffer[Lanes+1:][:n:n] // not aligned
	for i := range inner {
		inner[i] = float32(o.NormFloat64())
	}
	o.buffers = append(o.buffers, buffer)
	return inner
}

func (o *operands) sparse(rows, cols int) Sparse {
	x := Sparse{Indices: []int32{-1}} // Some indices are in no row.
	for range rows {
		span := Span{First: int32(len(x.Indices)), Count: 1 + o.Int32N(int32(cols))}
		for _, i := range o.Perm(cols)[:span.Count] {
			x.Indices = append(x.Indices, int32(i))
		}
		x.Rows = append(x.Rows, span)
	}
	slices.Reverse(x.Rows)
	return x
}

// twins calls a kernel and its twin on equal operands, and compares all their memory.
func twins[Kernel any](t *testing.T, kernel, twin Kernel, call func(*operands, Kernel)) {
	t.Helper()
	if !useVectors {
		t.Skip("no assembly on this CPU")
	}
	for seed := range uint64(300) {
		got := &operands{Rand: rand.New(rand.NewPCG(seed, 0))}
		want := &operands{Rand: rand.New(rand.NewPCG(seed, 0))}
		call(got, kernel)
		call(want, twin)
		for b, buffer := range want.buffers {
			for i, value := range buffer {
				if !(math.Abs(float64(got.buffers[b][i]-value)) <= 2e-5*(1+math.Abs(float64(value)))) {
					t.Fatalf("seed %d, operand %d, element %d: got %g, want %g",
						seed, b, i-Lanes-1, got.buffers[b][i], value)
				}
			}
		}
	}
}

func (o *operands) product() *Product {
	return o.productOf(o.IntN(20), 1+o.IntN(37), Lanes*(1+o.IntN(18)))
}

func (o *operands) productOf(rows, depth, cols int) *Product {
	p := Product{Rows: rows, Depth: depth, Cols: cols, ReLU: o.IntN(2) == 0}
	p.A = o.floats(p.Rows * p.Depth)
	p.B = o.floats(p.Depth * p.Cols)
	p.C = o.floats(p.Rows * p.Cols)
	p.RowStride = p.Depth
	p.DepthStride = 1
	if o.IntN(2) == 0 {
		p.RowStride = 1
		p.DepthStride = p.Rows
	}
	if o.IntN(2) == 0 {
		p.Bias = o.floats(p.Cols)
	}
	if o.IntN(2) == 0 {
		p.Gate = o.floats(p.Rows * p.Cols)
		clear(p.Gate[:len(p.Gate)/3])
	}
	return &p
}

func TestMatMulMatchesTwin(t *testing.T) {
	twins(t, MatMul, matMulPortable, func(o *operands, multiply func(*Product)) { multiply(o.product()) })
}

func TestGatherMatchesTwin(t *testing.T) {
	twins(t, Gather, gatherPortable, func(o *operands, gather func([]float32, Sparse, []float32, int, bool)) {
		rows := o.IntN(9)
		cols := Lanes * (1 + o.IntN(18))
		gather(o.floats(rows*cols), o.sparse(rows, 7), o.floats(7*cols), cols, o.IntN(2) == 0)
	})
}

func TestScatterMatchesTwin(t *testing.T) {
	twins(t, Scatter, scatterPortable, func(o *operands, scatter func([]float32, Sparse, []float32, int)) {
		rows := o.IntN(9)
		cols := Lanes * (1 + o.IntN(18))
		scatter(o.floats(7*cols), o.sparse(rows, 7), o.floats(rows*cols), cols)
	})
}

func TestTransposeMatchesTwin(t *testing.T) {
	twins(t, Transpose, transposePortable, func(o *operands, transpose func([]float32, []float32, int, int)) {
		rows := Lanes * (1 + o.IntN(4))
		cols := Lanes * (1 + o.IntN(4))
		transpose(o.floats(rows*cols), o.floats(rows*cols), rows, cols)
	})
}

func (o *operands) distributions(rows, cols int) *Distributions {
	d := &Distributions{
		Cols:   cols,
		Logits: o.floats(rows * cols),
		Probs:  o.floats(rows * cols),
		Sums:   o.floats(rows),
		Means:  o.floats(rows),
	}
	for range rows {
		d.Legal = append(d.Legal, o.Uint64()>>max(64-cols, 0)|1<<o.IntN(cols))
	}
	return d
}

func TestSoftmaxMatchesTwin(t *testing.T) {
	twins(t, Softmax, softmaxPortable, func(o *operands, softmax func(*Distributions, float32)) {
		softmax(o.distributions(o.IntN(6), Lanes*(1+o.IntN(8))), []float32{0.8, 1, 30}[o.IntN(3)])
	})
}

func TestScaleRowsMatchesTwin(t *testing.T) {
	twins(t, ScaleRows, scaleRowsPortable, func(o *operands, scale func([]float32, []float32, []float32, int)) {
		rows := o.IntN(6)
		cols := Lanes * (1 + o.IntN(4))
		scale(o.floats(rows*cols), o.floats(rows*cols), o.floats(rows), cols)
	})
}

func TestAddEntropySlopesMatchesTwin(t *testing.T) {
	twins(t, AddEntropySlopes, addEntropySlopesPortable,
		func(o *operands, add func([]float32, *Distributions, []float32)) {
			rows := o.IntN(6)
			cols := Lanes * (1 + o.IntN(20))
			add(o.floats(rows*cols), o.distributions(rows, cols), o.floats(rows))
		})
}

// The sum of a softmax is from 1 to 64.
func TestLogRoundsAsItsTwinDoes(t *testing.T) {
	var sums []float32
	for bits := math.Float32bits(1); bits <= math.Float32bits(64); bits += 499 {
		sums = append(sums, math.Float32frombits(bits))
	}
	got := make([]float32, len(sums))
	want := make([]float32, len(sums))
	Log(got, sums)
	logPortable(want, sums)
	assert.True(t, slices.Equal(want, got))
}

func TestSumSquaresMatchesTwin(t *testing.T) {
	twins(t, SumSquares, sumSquaresPortable, func(o *operands, sum func([]float32) float64) {
		o.floats(1)[0] = float32(sum(o.floats(Lanes * (1 + o.IntN(40)))))
	})
}

func TestAdamMatchesTwin(t *testing.T) {
	twins(t, Adam, adamPortable, func(o *operands, adam func(w, g, m, v []float32, step *AdamStep)) {
		n := Lanes * (1 + o.IntN(9))
		second := o.floats(n)
		for i := range second {
			second[i] *= second[i]
		}
		adam(o.floats(n), o.floats(n), o.floats(n), second, &AdamStep{0.7, 0.9, 0.1, 0.99, 0.01, 0.3, 1.7, 1e-2})
	})
}

func TestExpMatchesTwin(t *testing.T) {
	twins(t, Exp, expPortable, func(o *operands, exp func(dst, src []float32)) {
		src := o.floats(Lanes * o.IntN(11))
		scaleRowsPortable(src, src, []float32{[]float32{1e-3, 1, 60}[o.IntN(3)]}, len(src))
		exp(o.floats(len(src)), src)
	})
}

func TestAccumulateMatchesTwin(t *testing.T) {
	twins(t, Accumulate, accumulatePortable, func(o *operands, accumulate func(dst, src []float32, cols int)) {
		rows := o.IntN(5)
		cols := Lanes * (1 + o.IntN(20))
		accumulate(o.floats(rows*cols), o.floats(rows*cols), cols)
	})
}

func TestLocateMatchesTwin(t *testing.T) {
	twins(t, Locate, locatePortable, func(o *operands, locate func([]Pick, *Odds) int) {
		cols := Lanes * (1 + o.IntN(8))
		odds := &Odds{First: 5, Cols: cols, Probs: o.floats(3 * cols), Cumulative: o.floats(3 * cols)}
		clear(odds.Probs[:cols/2])
		picks := make([]Pick, o.IntN(9))
		for i := range picks {
			picks[i] = Pick{Row: 5 + o.Int32N(3), Draw: odds.Cumulative[o.IntN(3*cols)]}
		}
		located := locate(picks, odds)
		o.floats(1)[0] = float32(located)
		for _, pick := range picks[:located] {
			o.floats(1)[0] = float32(pick.Action)
		}
	})
}

// The answers are those published with the generator.
func TestPhilox(t *testing.T) {
	for _, philox := range []func([][4]uint32, uint64){Philox, philoxPortable} {
		for n := range 34 {
			blocks := slices.Repeat([][4]uint32{{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}}, n+1)
			philox(blocks[:n], 0x299f31d0_a4093822)
			philox(blocks[n:n], 1)
			assert.Equal(t, slices.Repeat([][4]uint32{{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}, n), blocks[:n])
			assert.Equal(t, uint32(0x243f6a88), blocks[n][0])
		}
	}
}

func TestSoftmaxShowsDivergence(t *testing.T) {
	for _, softmax := range []func(*Distributions, float32){Softmax, softmaxPortable} {
		for _, bad := range []float64{math.NaN(), math.Inf(1)} {
			d := (&operands{Rand: rand.New(rand.NewPCG(1, 0))}).distributions(1, 16)
			d.Legal[0] = 0xff
			d.Logits[3] = float32(bad)
			softmax(d, 1)
			assert.True(t, math.IsNaN(float64(d.Sums[0])), "logit %v", bad)
		}
	}
}

// Merging equal states and caching the reference policy both rest on this.
func TestARowDoesNotDependOnItsBatch(t *testing.T) {
	o := &operands{Rand: rand.New(rand.NewPCG(1, 0))}
	all := Product{
		Rows:        17,
		Depth:       64,
		Cols:        40,
		RowStride:   64,
		DepthStride: 1,
		A:           o.floats(17 * 64),
		B:           o.floats(64 * 40),
		C:           o.floats(17 * 40),
	}
	MatMul(&all)
	for r := range all.Rows {
		one := all
		one.Rows = 1
		one.A = all.A[r*64:]
		one.C = o.floats(40)
		MatMul(&one)
		require.Equal(t, all.C[r*40:][:40], one.C)
	}
}

func BenchmarkMatMul(b *testing.B) {
	o := &operands{Rand: rand.New(rand.NewPCG(1, 0))}
	p := Product{
		Rows:        200,
		Depth:       64,
		Cols:        64,
		RowStride:   64,
		DepthStride: 1,
		A:           o.floats(200 * 64),
		B:           o.floats(64 * 64),
		C:           o.floats(200 * 64),
	}
	for name, multiply := range map[string]func(*Product){
		fmt.Sprint("vectors=", useVectors): MatMul,
		"portable":                         matMulPortable,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				multiply(&p)
			}
			b.ReportMetric(2*200*64*64*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}
