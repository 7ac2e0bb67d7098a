package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func scaleRows() {
	function("scaleRows", "func(dst, src, scales *float32, rows, vectors int)", "is ScaleRows.")
	dst := pointer("dst")
	src := pointer("src")
	scales := pointer("scales")
	repeat(argument("rows"), func() {
		scale := YMM()
		product := YMM()
		VBROADCASTSS(scales, scale)
		repeat(argument("vectors"), func() {
			VMULPS(src, scale, product)
			VMOVUPS(product, dst)
			advance(vectorBytes, dst, src)
		})
		advance(4, scales)
	})
	finish()
}

func addEntropySlopes() {
	function("addEntropySlopes", "func(dst, logits, probs, means, scales *float32, rows, vectors int)",
		"is AddEntropySlopes.")
	dst := pointer("dst")
	logits := pointer("logits")
	probs := pointer("probs")
	means := pointer("means")
	scales := pointer("scales")
	repeat(argument("rows"), func() {
		mean := YMM()
		scale := YMM()
		VBROADCASTSS(means, mean)
		VBROADCASTSS(scales, scale)
		repeat(argument("vectors"), func() {
			slope := YMM()
			VSUBPS(logits, mean, slope)
			VMULPS(probs, slope, slope)
			VMULPS(scale, slope, slope)
			VADDPS(dst, slope, slope)
			VMOVUPS(slope, dst)
			advance(vectorBytes, dst, logits, probs)
		})
		advance(4, means, scales)
	})
	finish()
}

func sumSquares() {
	function("sumSquares", "func(x *float32, vectors int) float64", "is SumSquares.")
	x := pointer("x")
	low := zeroed()
	high := zeroed()
	repeat(argument("vectors"), func() {
		// A square is exact in float64. Adding it apart is quicker than a fused multiply-add, which
		// each sum would have to wait for.
		for half, sum := range []VecVirtual{low, high} {
			square := YMM()
			VCVTPS2PD(x.Offset(half*vectorBytes/2), square)
			VMULPD(square, square, square)
			VADDPD(square, sum, sum)
		}
		advance(vectorBytes, x)
	})
	VADDPD(high, low, low)
	VEXTRACTF128(U8(1), low, high.AsX())
	VADDPD(high.AsX(), low.AsX(), low.AsX())
	VHADDPD(low.AsX(), low.AsX(), low.AsX())
	VZEROUPPER()
	Store(low.AsX(), ReturnIndex(0))
	RET()
}

func (u unit) adam() {
	function("adam"+u.row(1).name(), "func(weights, gradient, first, second *float32, vectors int, step *float32)",
		"is Adam; step points at the fields of an AdamStep.")
	// The moments of dead units decay into denormals, which are slow: flush them.
	const flushToZero = 0x8040
	saved := AllocLocal(4)
	flushing := AllocLocal(4)
	control := GP32()
	VSTMXCSR(saved)
	MOVL(saved, control)
	ORL(U32(flushToZero), control)
	MOVL(control, flushing)
	VLDMXCSR(flushing)

	weights := pointer("weights")
	gradient := pointer("gradient")
	first := pointer("first")
	second := pointer("second")
	step := pointer("step")
	fields := u.vectors(8)
	for i, field := range fields {
		VBROADCASTSS(step.Offset(4*i), field)
	}
	scale := fields[0]
	beta1 := fields[1]
	rest1 := fields[2]
	beta2 := fields[3]
	rest2 := fields[4]
	rate := fields[5]
	unbias2 := fields[6]
	epsilon := fields[7]
	repeat(argument("vectors"), func() {
		g := u.register()
		m := u.register()
		v := u.register()
		w := u.register()
		VMULPS(gradient, scale, g)
		VMULPS(first, beta1, m)
		VMULPS(second, beta2, v)
		VMOVUPS(weights, w)
		VFMADD231PS(g, rest1, m)
		VMULPS(g, g, g)
		VFMADD231PS(g, rest2, v)
		VMOVUPS(m, first)
		VMOVUPS(v, second)
		VMULPS(unbias2, v, v)
		VSQRTPS(v, v)
		VADDPS(epsilon, v, v)
		VDIVPS(v, m, m)
		VFNMADD231PS(rate, m, w)
		VMOVUPS(w, weights)
		advance(u.bytes(), weights, gradient, first, second)
	})
	VLDMXCSR(saved)
	finish()
}
