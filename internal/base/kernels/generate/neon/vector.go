package main

func scaleRows() {
	function("scaleRows", "is ScaleRows.", "dst *float32", "src *float32", "scales *float32", "rows int", "vectors int")
	dst := argument("dst")
	src := argument("src")
	scales := argument("scales")
	scale := newVector()
	value := newVector()
	repeat(argument("rows"), func() {
		emit("FMOVS.P 4(%v), F%d", scales, scale)
		spread(scale)
		repeat(quarters(), func() {
			load(src, value)
			times(value, value, scale)
			store(dst, value)
			advance(vectorBytes, dst, src)
		})
	})
	emit("RET")
}

func sumSquares() {
	function("sumSquares", "is SumSquares.", "x *float32", "vectors int", "ret float64")
	x := argument("x")
	values := newVectors(2)
	wide := newVectors(4)
	sums := newVectors(4)
	zero(sums...)
	repeat(argument("vectors"), func() {
		load(x, values...)
		for i, value := range values {
			widenLow(wide[2*i], value)
			widenHigh(wide[2*i+1], value)
		}
		for i, sum := range sums {
			addProductDoubles(sum, wide[i], wide[i])
		}
		advance(2*vectorBytes, x)
	})
	for _, sum := range sums[1:] {
		plusDoubles(sums[0], sums[0], sum)
	}
	pairSumsDoubles(sums[0], sums[0], sums[0])
	emit("FMOVD F%d, ret+%d(FP)", sums[0], offsets["ret"])
	emit("RET")
}

func adam() {
	function("adam8", "is Adam; step points at the fields of an AdamStep.",
		"weights *float32", "gradient *float32", "first *float32", "second *float32", "vectors int", "step *float32")
	weights := argument("weights")
	gradient := argument("gradient")
	first := argument("first")
	second := argument("second")
	step := argument("step")
	nextField := func() vector {
		field := newVector()
		emit("FMOVS.P 4(%v), F%d", step, field)
		spread(field)
		return field
	}
	scale := nextField()
	beta1 := nextField()
	rest1 := nextField()
	beta2 := nextField()
	rest2 := nextField()
	rate := nextField()
	unbias2 := nextField()
	epsilon := nextField()
	w, g, m, v := newVector(), newVector(), newVector(), newVector()
	repeat(quarters(), func() {
		load(weights, w)
		load(gradient, g)
		load(first, m)
		load(second, v)
		times(g, g, scale)
		times(m, m, beta1)
		addProduct(m, g, rest1)
		store(first, m)
		times(g, g, g)
		times(v, v, beta2)
		addProduct(v, g, rest2)
		store(second, v)
		times(v, v, unbias2)
		squareRoot(v, v)
		plus(v, v, epsilon)
		over(m, m, v)
		subtractProduct(w, rate, m)
		store(weights, w)
		advance(vectorBytes, weights, gradient, first, second)
	})
	emit("RET")
}

// locate counts the cumulative probabilities that do not pass a draw.
func locate() {
	const (
		row       = 0
		draw      = 4
		output    = 8
		pickBytes = 12
	) // the layout of a Pick
	function("locate", "is Locate.", "picks *int32", "count int", "cumulative *float32", "first int", "vectors int")
	picks := argument("picks")
	cumulative := argument("cumulative")
	first := argument("first")
	vectors := argument("vectors")
	values := newGeneral()
	limit := newVector()
	total := newVector()
	passed := newVectors(2)
	repeat(argument("count"), func() {
		emit("MOVW %d(%v), %v", row, picks, values)
		emit("SUB %v, %v", first, values)
		emit("MUL %v, %v", vectors, values)
		emit("ADD %v<<5, %v, %[1]v", values, cumulative)
		emit("FMOVS %d(%v), F%d", draw, picks, limit)
		spread(limit)
		zero(total)
		repeat(copyOf(vectors), func() {
			load(values, passed...)
			for _, value := range passed {
				atLeast(value, limit, value)
				minusIntegers(total, total, value) // A comparison that holds gives -1.
			}
			advance(2*vectorBytes, values)
		})
		emit("VADDV %v.S4, %[1]v", total)
		emit("FMOVS F%d, %d(%v)", total, output, picks)
		advance(pickBytes, picks)
	})
	emit("RET")
}
