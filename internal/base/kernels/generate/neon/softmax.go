package main

import "math"

// exponential holds the registers that exp needs.
type exponential struct {
	negligible, log2e, ln2High, ln2Low vector
	taylor                             []vector // 1/n!, highest n first
	reduced, power                     vector
	series                             [2]vector
}

func newExponential(scratch general) exponential {
	const ln2High = 0.693359375 // few bits, so that its multiples are exact
	e := exponential{
		negligible: constant(-40, scratch), // as in kernels.go
		log2e:      constant(math.Log2E, scratch),
		ln2High:    constant(ln2High, scratch),
		ln2Low:     constant(math.Ln2-ln2High, scratch),
		reduced:    newVector(),
		power:      newVector(),
		series:     [2]vector(newVectors(2)),
	}
	for n := 7; n >= 0; n-- {
		e.taylor = append(e.taylor, constant(1/math.Gamma(float64(n+1)), scratch))
	}
	return e
}

// exp writes z as n·ln 2 + r, and returns 2ⁿ times the Taylor series of r. It gives 0 for a
// negligible z, and NaN for NaN.
func (e exponential) exp(z vector) vector {
	const mantissaBits = 23
	maximum(e.reduced, z, e.negligible)
	times(e.power, e.reduced, e.log2e)
	nearest(e.power, e.power)
	subtractProduct(e.reduced, e.power, e.ln2High)
	subtractProduct(e.reduced, e.power, e.ln2Low)
	series := e.taylor[0]
	for i, coefficient := range e.taylor[1:] {
		move(e.series[i%2], coefficient)
		addProduct(e.series[i%2], series, e.reduced)
		series = e.series[i%2]
	}
	toInteger(e.power, e.power)
	emit("VSHL $%d, %v.S4, %[2]v.S4", mantissaBits, e.power)
	plusIntegers(series, series, e.power)
	above(e.power, e.negligible, z)
	andNot(series, series, e.power)
	return series
}

// quarters returns a count of vectors, given the argument that counts them in pairs.
func quarters() general {
	count := argument("vectors")
	add(count, count)
	return count
}

func exps() {
	function("exps", "is Exp.", "dst *float32", "src *float32", "vectors int")
	dst := argument("dst")
	src := argument("src")
	scratch := newGeneral()
	e := newExponential(scratch)
	overflowing := constant(88, scratch)
	z := newVector()
	repeat(quarters(), func() {
		load(src, z)
		minimum(z, z, overflowing)
		store(dst, e.exp(z))
		advance(vectorBytes, dst, src)
	})
	emit("RET")
}

// softmax goes through each row three times: for its maximum, for its sums, and to divide by them.
func softmax() {
	function("softmax", "is Softmax.", "logits *float32", "probs *float32", "sums *float32", "means *float32",
		"legal *uint64", "rows int", "vectors int", "scale float32")
	logits := argument("logits")
	probs := argument("probs")
	sums := argument("sums")
	means := argument("means")
	legal := argument("legal")
	scratch := newGeneral()
	e := newExponential(scratch)
	masked := constant(-1e30, scratch)
	scale := broadcast(newVector(), "scale")
	laneBits := newVector()
	emit("VMOVQ $0x200000001, $0x800000004, %v", laneBits)
	z, isLegal, top, sum, mean := newVector(), newVector(), newVector(), newVector(), newVector()

	repeat(argument("rows"), func() {
		emit("MOVD.P 8(%v), %v", legal, scratch)
		move(top, masked)
		logit := copyOf(logits)
		repeat(quarters(), func() {
			emit("VDUP %v, %v.S4", scratch, isLegal)
			emit("LSR $%d, %v", lanes, scratch)
			shareABit(isLegal, isLegal, laneBits)
			load(logit, z)
			times(z, z, scale)
			takeUnless(z, masked, isLegal)
			maximum(top, top, z)
			store(logit, z)
			advance(vectorBytes, logit)
		})
		across(pairMaxima, top)

		zero(sum, mean)
		prob := copyOf(probs)
		repeat(quarters(), func() {
			load(logits, z)
			minus(z, z, top)
			store(logits, z)
			weight := e.exp(z)
			plus(sum, sum, weight)
			addProduct(mean, weight, z)
			store(prob, weight)
			advance(vectorBytes, logits, prob)
		})
		across(pairSums, sum)
		across(pairSums, mean)

		repeat(quarters(), func() {
			load(probs, z)
			over(z, z, sum)
			store(probs, z)
			advance(vectorBytes, probs)
		})
		over(mean, mean, sum)
		emit("FMOVS.P F%d, 4(%v)", sum, sums)
		emit("FMOVS.P F%d, 4(%v)", mean, means)
	})
	emit("RET")
}
