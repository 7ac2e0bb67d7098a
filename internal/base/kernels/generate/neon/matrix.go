package main

import "fmt"

// tile keeps a block of C in registers while it runs through the depth. Every element is summed in
// the order of the depth, so a row's result does not depend on the tile it falls in.
func tile(rows, vectors int) {
	function(fmt.Sprintf("tile%dx%d", rows, vectors*lanes),
		"multiplies count blocks of rows, one below the other. Strides are in bytes.",
		"a *float32", "rowStride int", "depthStride int", "b *float32", "c *float32", "bias *float32",
		"gate *float32", "stride int", "depth int", "count int", "floor float32")
	a := argument("a")
	c := argument("c")
	bias := argument("bias")
	gate := argument("gate")
	rowStride := argument("rowStride")
	depthStride := argument("depthStride")
	stride := argument("stride")
	columns := newVectors(vectors)
	factors := newVectors(2)
	repeat(argument("count"), func() {
		var sums [][]vector
		var starts []general // of the rows of A
		for r := range rows {
			sums = append(sums, newVectors(vectors))
			load(bias, sums[r]...)
			starts = append(starts, copyOf(a))
			add(rowStride, a)
		}
		b := argument("b")
		along := newGeneral()
		emit("MOVD ZR, %v", along)
		repeat(argument("depth"), func() {
			load(b, columns...)
			for r, row := range sums {
				emit("FMOVS (%v)(%v), F%d", starts[r], along, factors[r%2])
				for v, sum := range row {
					addScaled(sum, columns[v], factors[r%2])
				}
			}
			add(stride, b)
			add(depthStride, along)
		})
		applyGate(sums, gate, stride, columns)
		floor := broadcast(factors[0], "floor")
		for _, row := range sums {
			storeAbove(floor, row, c)
			add(stride, c)
		}
	})
	emit("RET")
}

func applyGate(sums [][]vector, gate, stride general, open []vector) {
	skip := label("ungated")
	emit("CBZ %v, %s", gate, skip)
	for _, row := range sums {
		load(gate, open...)
		for v, sum := range row {
			positive(open[v], open[v])
			and(sum, sum, open[v])
		}
		add(stride, gate)
	}
	place(skip)
}

func storeAbove(floor vector, row []vector, to general) {
	for _, sum := range row {
		maximum(sum, sum, floor)
	}
	store(to, row...)
}

var sparseParameters = []string{
	"dense *float32", "spans *int32", "indices *int32", "table *float32", "stride int", "rows int",
}

// eachSparseRow emits the loops over a sparse matrix: before and after run for each row, and each
// runs for the row of `table` that each of its indices names.
func eachSparseRow(dense general, before func(), each func(row general), after func()) {
	spans := argument("spans")
	indices := argument("indices")
	table := argument("table")
	stride := argument("stride")
	next := newGeneral()
	count := newGeneral()
	row := newGeneral()
	repeat(argument("rows"), func() {
		emit("MOVW.P 4(%v), %v", spans, next)
		emit("MOVW.P 4(%v), %v", spans, count)
		emit("ADD %v<<2, %v, %[1]v", next, indices)
		before()
		repeat(count, func() {
			emit("MOVW.P 4(%v), %v", next, row)
			emit("MUL %v, %v", stride, row)
			add(table, row)
			each(row)
		})
		after()
		add(stride, dense)
	})
	emit("RET")
}

func gather(vectors int) {
	function(fmt.Sprint("gather", vectors*lanes), "sets each dense row to the sum of the table rows that it names.",
		append(sparseParameters, "floor float32")...)
	dense := argument("dense")
	floor := broadcast(newVector(), "floor")
	sums := newVectors(vectors)
	loaded := newVectors(4)
	eachSparseRow(dense, func() { zero(sums...) }, func(row general) {
		for v, sum := range sums {
			emit("FMOVQ %d(%v), F%d", v*vectorBytes, row, loaded[v%4])
			plus(sum, sum, loaded[v%4])
		}
	}, func() { storeAbove(floor, sums, dense) })
}

func scatter(vectors int) {
	function(fmt.Sprint("scatter", vectors*lanes), "adds each dense row to the table rows that it names.",
		sparseParameters...)
	dense := argument("dense")
	values := newVectors(vectors)
	sums := newVectors(vectors)
	eachSparseRow(dense, func() { load(dense, values...) }, func(row general) {
		load(row, sums...)
		for v, sum := range sums {
			plus(sum, sum, values[v])
		}
		store(row, sums...)
	}, func() {})
}

// transpose exchanges single floats, and then pairs, in each quarter of the block.
func transpose() {
	function("transpose8x8", "transposes one block. Strides are in bytes.",
		"dst *float32", "src *float32", "dstStride int", "srcStride int")
	dst := argument("dst")
	src := argument("src")
	dstStride := argument("dstStride")
	srcStride := argument("srcStride")
	var rows [2 * lanes][]vector
	for r := range rows {
		rows[r] = newVectors(2)
		load(src, rows[r]...)
		add(srcStride, src)
	}
	mixed := newVectors(lanes)
	for half := range 2 {
		for first := 0; first < len(rows); first += lanes {
			for i := range lanes {
				pair := first + i/2*2
				emit("VTRN%d %v.S4, %v.S4, %v.S4", 1+i%2, rows[pair+1][half], rows[pair][half], mixed[i])
			}
			for i := range lanes {
				emit("VTRN%d %v.D2, %v.D2, %v.D2", 1+i/2, mixed[i%2+2], mixed[i%2], rows[first+i][half])
			}
		}
		for i := range lanes {
			store(dst, rows[i][half], rows[lanes+i][half])
			add(dstStride, dst)
		}
	}
	emit("RET")
}
