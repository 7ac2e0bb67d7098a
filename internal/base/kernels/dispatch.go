package kernels

// MatMul computes a product whose Depth is at least 1.
func MatMul(p *Product) {
	if useVectors {
		matMulVector(p)
		return
	}
	matMulPortable(p)
}

// Gather sets out to x·weights, with ReLU if asked.
func Gather(out []float32, x Sparse, weights []float32, cols int, relu bool) {
	if useVectors {
		gatherVector(out, x, weights, cols, relu)
		return
	}
	gatherPortable(out, x, weights, cols, relu)
}

// Scatter adds xᵀ·rows to sums.
func Scatter(sums []float32, x Sparse, rows []float32, cols int) {
	if useVectors {
		scatterVector(sums, x, rows, cols)
		return
	}
	scatterPortable(sums, x, rows, cols)
}

// Transpose sets dst to srcᵀ. Both rows and cols are multiples of Lanes.
func Transpose(dst, src []float32, rows, cols int) {
	if useVectors {
		transposeVector(dst, src, rows, cols)
		return
	}
	transposePortable(dst, src, rows, cols)
}

// Softmax turns each row of logits, times scale, into probabilities over its
// legal columns. A row with a legal NaN gets a NaN sum.
func Softmax(d *Distributions, scale float32) {
	if useVectors && Words(d.Cols) == 1 {
		softmaxVector(d, scale)
		return
	}
	softmaxPortable(d, scale)
}

// ScaleRows sets each row of dst to that of src times its scale.
func ScaleRows(dst, src, scales []float32, cols int) {
	if useVectors {
		scaleRowsVector(dst, src, scales, cols)
		return
	}
	scaleRowsPortable(dst, src, scales, cols)
}

// AddEntropySlopes adds to each row of dst its scale times the slopes of that row's entropy in its
// logits, which are p(j) (mean logit - logit(j)).
func AddEntropySlopes(dst []float32, d *Distributions, scales []float32) {
	if useVectors {
		addEntropySlopesVector(dst, d, scales)
		return
	}
	addEntropySlopesPortable(dst, d, scales)
}

// Log sets dst to the natural logarithms of src, which are finite and at least 1.
func Log(dst, src []float32) {
	if useVectors {
		logVector(dst, src)
		return
	}
	logPortable(dst, src)
}

// SumSquares returns x·x, summed in float64.
func SumSquares(x []float32) float64 {
	if useVectors {
		return sumSquaresVector(x)
	}
	return sumSquaresPortable(x)
}

// Adam moves the weights, and the gradient's first and second moments, by one step.
func Adam(weights, gradient, first, second []float32, step *AdamStep) {
	if useVectors {
		adamVector(weights, gradient, first, second, step)
		return
	}
	adamPortable(weights, gradient, first, second, step)
}

// Exp sets dst to the exponentials of src: 0 under -40, and over 88 that of 88.
func Exp(dst, src []float32) {
	if useVectors {
		expVector(dst, src)
		return
	}
	expPortable(dst, src)
}

// Accumulate sets each row of dst to the running sums of that of src.
func Accumulate(dst, src []float32, cols int) {
	if useVectors {
		accumulateVector(dst, src, cols)
		return
	}
	accumulatePortable(dst, src, cols)
}

// Locate sets each pick's Action to the number of its row's cumulative probabilities that are
// at most its Draw. It stops at a pick for which that is no column, or one of probability 0, and
// returns how many came before it. The actions from there on mean nothing.
func Locate(picks []Pick, odds *Odds) int {
	if useVectors && Words(odds.Cols) == 1 {
		return locateVector(picks, odds)
	}
	return locatePortable(picks, odds)
}

// Philox replaces each counter by its block of Philox4x32-10.
func Philox(blocks [][4]uint32, key uint64) {
	if useVectors {
		philoxVector(blocks, key)
		return
	}
	philoxPortable(blocks, key)
}
