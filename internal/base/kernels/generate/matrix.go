package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// tile keeps a block of C in registers while it runs through the depth. Every
// element is summed in the order of the depth, so a row's result does not depend
// on the tile it falls in.
func tile(rows int, l layout) {
	function(fmt.Sprintf("tile%dx%s", rows, l.name()),
		"func(a *float32, rowStride, depthStride int, b, c, bias, gate *float32, stride, depth, count int, "+
			"floor float32)",
		"multiplies count blocks of rows, one below the other. Strides are in bytes.")
	a := argument("a")
	c := pointer("c")
	gate := pointer("gate")
	rowStride := argument("rowStride")
	depthStride := argument("depthStride")
	stride := argument("stride")
	repeat(argument("count"), func() {
		sums := l.startFromBias(rows)
		// An address reaches three rows, so the lower three get a pointer of their own.
		halves := []Register{copyOf(a)}
		b := pointer("b")
		if rows > 3 {
			halves = append(halves, GP64())
			LEAQ(Mem{Base: a, Index: rowStride, Scale: 2}, halves[1])
			ADDQ(rowStride, halves[1])
		}
		repeat(argument("depth"), func() {
			l.addProducts(sums, halves, rowStride, b)
			ADDQ(stride, b.Base)
			for _, half := range halves {
				ADDQ(depthStride, half)
			}
		})
		l.applyGate(sums, gate, stride)
		floor := l[0].broadcast("floor")
		for _, row := range sums {
			l.storeAbove(floor, row, c)
			ADDQ(stride, c.Base)
			ADDQ(rowStride, a)
		}
	})
	finish()
}

// startFromBias returns the registers of a block, with the bias in each row.
func (l layout) startFromBias(rows int) [][]VecVirtual {
	bias := pointer("bias")
	sums := make([][]VecVirtual, rows)
	for r := range sums {
		sums[r] = l.registers()
		l.load(bias, sums[r])
	}
	return sums
}

// addProducts makes one step in depth. It adds to each row its element of A times the row of B.
func (l layout) addProducts(sums [][]VecVirtual, halves []Register, rowStride Register, b Mem) {
	columns := l.registers()
	l.load(b, columns)
	for r := range sums {
		element := Mem{Base: halves[r/3]}
		factor := l[0].register()
		if r%3 > 0 {
			element = element.Idx(rowStride, uint8(r%3))
		}
		VBROADCASTSS(element, factor)
		for v, column := range columns {
			VFMADD231PS(column, l[v].narrow(factor), sums[r][v])
		}
	}
}

func (l layout) applyGate(sums [][]VecVirtual, gate Mem, stride Register) {
	const lessThan = 1
	skip := label("ungated")
	TESTQ(gate.Base, gate.Base)
	JZ(LabelRef(skip))
	zero := l[0].register()
	l[0].clear(zero)
	for _, row := range sums {
		for v, sum := range row {
			value := gate.Offset(l.offset(v))
			if l[0].masks {
				open := K()
				VCMPPS(U8(lessThan), value, l[v].narrow(zero), open)
				VMOVAPS_Z(sum, open, sum)
			} else {
				open := YMM()
				VCMPPS(U8(lessThan), value, zero, open)
				VANDPS(open, sum, sum)
			}
		}
		ADDQ(stride, gate.Base)
	}
	Label(skip)
}

// storeAbove stores max(floor, row). The order of the operands lets NaN through.
func (l layout) storeAbove(floor VecVirtual, row []VecVirtual, to Mem) {
	for v, sum := range row {
		VMAXPS(sum, l[v].narrow(floor), sum)
		VMOVUPS(sum, to.Offset(l.offset(v)))
	}
}

// peak does nothing but multiply and add, on enough registers to hide their latency.
func (u unit) peak() {
	function(
		fmt.Sprint("peak", u.lanes),
		"func(count int, zero float32)",
		"makes 12 fused multiply-adds of whole vectors, count times.",
	)
	zero := u.broadcast("zero")
	sums := u.vectors(12)
	for _, sum := range sums {
		VMOVAPS(zero, sum)
	}
	repeat(argument("count"), func() {
		for _, sum := range sums {
			VFMADD231PS(zero, zero, sum)
		}
	})
	finish()
}

// eachSparseRow emits the loops over a sparse matrix: before and after run for
// each row, and each runs for the row of `table` that each of its indices names.
func eachSparseRow(dense Mem, before func(), each func(row Mem), after func()) {
	spans := pointer("spans")
	indices := argument("indices")
	table := argument("table")
	stride := argument("stride")
	repeat(argument("rows"), func() {
		next := GP64()
		count := GP64()
		MOVLQSX(spans, next)
		MOVLQSX(spans.Offset(4), count)
		before()
		repeat(count, func() {
			row := GP64()
			MOVLQSX(Mem{Base: indices, Index: next, Scale: 4}, row)
			IMULQ(stride, row)
			ADDQ(table, row)
			each(Mem{Base: row})
			INCQ(next)
		})
		after()
		advance(8, spans)
		ADDQ(stride, dense.Base)
	})
	finish()
}

func gather(l layout) {
	function(
		"gather"+l.name(),
		"func(dense *float32, spans, indices *int32, table *float32, stride, rows int, floor float32)",
		"sets each dense row to the sum of the table rows that it names.",
	)
	dense := pointer("dense")
	floor := l[0].broadcast("floor")
	sums := l.registers()
	eachSparseRow(dense, func() {
		for v, sum := range sums {
			l[v].clear(sum)
		}
	}, func(row Mem) {
		for v, sum := range sums {
			VADDPS(row.Offset(l.offset(v)), sum, sum)
		}
	}, func() { l.storeAbove(floor, sums, dense) })
}

func scatter(l layout) {
	function(
		"scatter"+l.name(),
		"func(dense *float32, spans, indices *int32, table *float32, stride, rows int)",
		"adds each dense row to the table rows that it names.",
	)
	dense := pointer("dense")
	values := l.registers()
	eachSparseRow(dense, func() { l.load(dense, values) }, func(row Mem) {
		sums := l[:min(len(l), 4)].registers()
		for first := 0; first < len(l); first += len(sums) {
			for v, sum := range sums {
				VADDPS(row.Offset(l.offset(first+v)), values[first+v], sum)
			}
			for v, sum := range sums {
				VMOVUPS(sum, row.Offset(l.offset(first+v)))
			}
		}
	}, func() {})
}

// transpose interleaves single floats, then pairs, then halves.
func transpose() {
	function(
		"transpose8x8",
		"func(dst, src *float32, dstStride, srcStride int)",
		"transposes one block. Strides are in bytes.",
	)
	dst := pointer("dst")
	src := pointer("src")
	dstStride := argument("dstStride")
	srcStride := argument("srcStride")
	rows := vectorsOf(lanes)
	singles := vectorsOf(lanes)
	pairs := vectorsOf(lanes)
	for _, row := range rows {
		VMOVUPS(src, row)
		ADDQ(srcStride, src.Base)
	}
	for i := 0; i < lanes; i += 2 {
		VUNPCKLPS(rows[i+1], rows[i], singles[i])
		VUNPCKHPS(rows[i+1], rows[i], singles[i+1])
	}
	for i := 0; i < lanes; i += 2 {
		upper := i/4*4 + i%4/2
		VUNPCKLPD(singles[upper+2], singles[upper], pairs[i])
		VUNPCKHPD(singles[upper+2], singles[upper], pairs[i+1])
	}
	for i := range lanes {
		column := YMM()
		VPERM2F128(U8(0x20+0x11*(i/4)), pairs[i%4+4], pairs[i%4], column)
		VMOVUPS(column, dst)
		ADDQ(dstStride, dst.Base)
	}
	finish()
}
