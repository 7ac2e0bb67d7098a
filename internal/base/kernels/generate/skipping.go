package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These kernels make a product that skips the zeros of A. See skipping_amd64.go.

const blockSize = 64

// markNonzero narrows the comparisons of four vectors to bytes, and takes a bit of each.
func markNonzero() {
	const notEqual = 4 // which NaN is too
	// Narrowing works within each half of a vector, and this puts the parts back in order.
	order := constant("narrowedOrder", func(i int) uint32 { return uint32(i/2 + i%2*4) })
	function("markNonzero", "func(marks *uint32, markStep int, a *float32, step, count, apart int)",
		"sets 32 bits count times, one for each element of four vectors that is not 0. Distances are in bytes.")
	marks := pointer("marks")
	a := pointer("a")
	markStep := argument("markStep")
	step := argument("step")
	apart := argument("apart")
	thrice := GP64()
	LEAQ(Mem{Base: apart, Index: apart, Scale: 2}, thrice)
	zero := zeroed()
	places := YMM()
	VMOVUPS(order, places)
	repeat(argument("count"), func() {
		nonzero := vectorsOf(4)
		for v, vector := range []Mem{a, a.Idx(apart, 1), a.Idx(apart, 2), a.Idx(thrice, 1)} {
			VCMPPS(U8(notEqual), vector, zero, nonzero[v])
		}
		VPACKSSDW(nonzero[1], nonzero[0], nonzero[0])
		VPACKSSDW(nonzero[3], nonzero[2], nonzero[2])
		VPACKSSWB(nonzero[2], nonzero[0], nonzero[0])
		VPERMD(nonzero[0], places, nonzero[0])
		bits := GP32()
		VPMOVMSKB(nonzero[0], bits)
		MOVL(bits, marks)
		ADDQ(markStep, marks.Base)
		ADDQ(step, a.Base)
	})
	finish()
}

// transposeMarks takes the top bit of 64 bytes at a time, and then shifts the next bit up.
func transposeMarks() {
	function("transposeMarks", "func(marks *uint32, vectors int)",
		"turns each run of 64 bytes into 8 words, of which word i has bit i of every byte.")
	marks := pointer("marks")
	repeat(argument("vectors"), func() {
		halves := vectorsOf(2)
		avx2.row(2).load(marks, halves)
		for bit := lanes - 1; bit >= 0; bit-- {
			for h, half := range halves {
				bits := GP32()
				VPMOVMSKB(half, bits)
				MOVL(bits, marks.Offset(8*bit+4*h))
				VPADDB(half, half, half)
			}
		}
		advance(blockSize, marks)
	})
	finish()
}

// skippingTile keeps one row of C in registers, and sums in the order of the depth, as tile does.
func skippingTile() {
	function("skippingTile",
		"func(a *float32, rowStride, depthStride int, marks *uint32, inDepth uint64, b, c, start *float32, "+
			"startStride int, gate *float32, rows int, floor float32)",
		"adds to each row's start the rows of B that its mark names, each times its element of A.")
	l := avx2.row(blockSize / lanes)
	a := argument("a")
	b := argument("b")
	c := pointer("c")
	start := pointer("start")
	gate := pointer("gate")
	marks := pointer("marks")
	depthStride := argument("depthStride")
	floor := avx2.broadcast("floor")
	repeat(argument("rows"), func() {
		sums := l.registers()
		l.load(start, sums)
		left := argument("inDepth")
		ANDQ(marks, left)
		eachBit(left, func(k Register) {
			factor := YMM()
			element := copyOf(k)
			IMULQ(depthStride, element)
			VBROADCASTSS(Mem{Base: a, Index: element, Scale: 1}, factor)
			SHLQ(U8(8), k) // A row of B has 256 bytes.
			ADDQ(b, k)
			for v, sum := range sums {
				VFMADD231PS(Mem{Base: k, Disp: l.offset(v)}, factor, sum)
			}
		})
		rowBytes := GP64()
		MOVQ(U32(4*blockSize), rowBytes)
		l.applyGate([][]VecVirtual{sums}, gate, rowBytes)
		l.storeAbove(floor, sums, c)
		ADDQ(rowBytes, c.Base)
		ADDQ(argument("rowStride"), a)
		ADDQ(argument("startStride"), start.Base)
		advance(8, marks)
	})
	finish()
}

// eachBit emits a loop over the bits that are set, from the lowest, and uses them up.
func eachBit(bits Register, body func(index Register)) {
	top := label("bit")
	done := label("done")
	TESTQ(bits, bits)
	JZ(LabelRef(done))
	Label(top)
	index := GP64()
	TZCNTQ(bits, index)
	body(index)
	BLSRQ(bits, bits)
	JNZ(LabelRef(top))
	Label(done)
}
