package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// constants are whole vectors in memory, which leaves the registers to the row.
type constants struct {
	bits, masked, negligible, log2e, ln2High, ln2Low Mem
	taylor                                           []Mem // 1/n!, highest n first
}

func constant(name string, lane func(i int) uint32) Mem {
	address := GLOBL(name, RODATA|NOPTR)
	for i := range lanes {
		DATA(4*i, U32(lane(i)))
	}
	return address
}

func splat(name string, value float64) Mem {
	return constant(name, func(int) uint32 { return math.Float32bits(float32(value)) })
}

func softmaxes() {
	const ln2High = 0.693359375 // few bits, so that its multiples are exact
	c := constants{
		bits:       constant("laneBits", func(i int) uint32 { return 1 << i }),
		masked:     splat("masked", -1e30),
		negligible: splat("negligible", -40), // as in kernels.go
		log2e:      splat("log2e", math.Log2E),
		ln2High:    splat("ln2High", ln2High),
		ln2Low:     splat("ln2Low", math.Ln2-ln2High),
	}
	for n := 7; n >= 0; n-- {
		c.taylor = append(c.taylor, splat(fmt.Sprint("taylor", n), 1/math.Gamma(float64(n+1))))
	}
	for vectors := 1; vectors <= 8; vectors++ {
		c.shift(vectors)
		normalise(vectors)
	}
	overflowing := splat("overflowing", 88)
	c.exps(1, overflowing)
	c.exps(4, overflowing)
}

// exps takes several vectors at a time, so that their long chains of steps overlap.
func (c constants) exps(together int, overflowing Mem) {
	function(fmt.Sprint("exps", together*lanes), "func(dst, src *float32, count int)",
		"is Exp, for count times so many values.")
	dst := pointer("dst")
	src := pointer("src")
	l := avx2.row(together)
	repeat(argument("count"), func() {
		all := l.registers()
		for v, z := range all {
			VMOVUPS(overflowing, z)
			VMINPS(src.Offset(l.offset(v)), z, z)
		}
		for v, e := range c.exp(all) {
			VMOVUPS(e, dst.Offset(l.offset(v)))
		}
		advance(together*vectorBytes, dst, src)
	})
	finish()
}

func (c constants) shift(vectors int) {
	function(fmt.Sprint("shift", vectors*lanes), "func(logits *float32, legal *uint64, rows int, scale float32)",
		"scales rows of this width, masks their illegal columns, and takes off each row's maximum.")
	logits := pointer("logits")
	legal := pointer("legal")
	scale := avx2.broadcast("scale")
	zero := zeroed()
	repeat(argument("rows"), func() {
		row := vectorsOf(vectors)
		top := YMM()
		VMOVUPS(c.masked, top)
		for v, z := range row {
			illegal := YMM()
			VPBROADCASTB(legal.Offset(v), illegal)
			VPAND(c.bits, illegal, illegal)
			VPCMPEQD(zero, illegal, illegal)
			VMULPS(logits.Offset(v*vectorBytes), scale, z)
			VBLENDVPS(illegal, c.masked, z, z)
			VMAXPS(z, top, top)
		}
		across(VMAXPS, top)
		for v, z := range row {
			VSUBPS(top, z, z)
			VMOVUPS(z, logits.Offset(v*vectorBytes))
		}
		advance(vectors*vectorBytes, logits)
		advance(8, legal)
	})
	finish()
}

func normalise(vectors int) {
	function(fmt.Sprint("normalise", vectors*lanes), "func(logits, probs, sums, means *float32, rows int)",
		"divides rows of exponentials of this width by their sums, and finds the mean logits.")
	logits := pointer("logits")
	probs := pointer("probs")
	sums := pointer("sums")
	means := pointer("means")
	repeat(argument("rows"), func() {
		row := vectorsOf(vectors)
		sum := zeroed()
		mean := zeroed()
		for v, e := range row {
			VMOVUPS(probs.Offset(v*vectorBytes), e)
			VADDPS(e, sum, sum)
			VFMADD231PS(logits.Offset(v*vectorBytes), e, mean)
		}
		across(VADDPS, sum)
		across(VADDPS, mean)
		for v, e := range row {
			VDIVPS(sum, e, e)
			VMOVUPS(e, probs.Offset(v*vectorBytes))
		}
		VDIVSS(sum.AsX(), mean.AsX(), mean.AsX())
		VMOVSS(sum.AsX(), sums)
		VMOVSS(mean.AsX(), means)
		advance(vectors*vectorBytes, logits, probs)
		advance(4, sums, means)
	})
	finish()
}

// exp writes each z as n·ln 2 + r, and returns 2ⁿ times the Taylor series of r. It
// gives 0 for a negligible z, and NaN for NaN.
func (c constants) exp(z []VecVirtual) []VecVirtual {
	const (
		nearest      = 0
		notLessThan  = 5
		mantissaBits = 23
	)
	r := vectorsOf(len(z))
	n := vectorsOf(len(z))
	series := vectorsOf(len(z))
	each := func(step func(i int)) {
		for i := range z {
			step(i)
		}
	}
	each(func(i int) { VMAXPS(c.negligible, z[i], r[i]) })
	each(func(i int) { VMULPS(c.log2e, r[i], n[i]) })
	each(func(i int) { VROUNDPS(U8(nearest), n[i], n[i]) })
	each(func(i int) { VFNMADD231PS(c.ln2High, n[i], r[i]) })
	each(func(i int) { VFNMADD231PS(c.ln2Low, n[i], r[i]) })
	each(func(i int) { VMOVUPS(c.taylor[0], series[i]) })
	for _, coefficient := range c.taylor[1:] {
		each(func(i int) { VFMADD213PS(coefficient, r[i], series[i]) })
	}
	each(func(i int) {
		VCVTPS2DQ(n[i], n[i])
		VPSLLD(U8(mantissaBits), n[i], n[i])
		VPADDD(n[i], series[i], series[i])
		VCMPPS(U8(notLessThan), c.negligible, z[i], n[i])
		VANDPS(n[i], series[i], series[i])
		VSUBPS(z[i], z[i], r[i]) // 0, or NaN for a z that is not finite
		VADDPS(r[i], series[i], series[i])
	})
	return series
}

// across combines all lanes of y, and leaves the result in each.
func across(combine func(...Op), y VecVirtual) {
	other := YMM()
	VPERM2F128(U8(1), y, y, other)
	combine(other, y, y)
	for _, shuffle := range []U8{0b01001110, 0b10110001} {
		VPERMILPS(shuffle, y, other)
		combine(other, y, y)
	}
}
