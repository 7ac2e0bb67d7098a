package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// logs writes x as 2ⁿ·m with m near 1, and sums n·ln 2 and the series of 2 atanh((m - 1) / (m + 1)).
// It works in float64, so that the result rounds as that of math.Log does.
func logs() {
	const (
		mantissaBits = 23
		terms        = 11
	)
	lowest := splat("lowestMantissa", math.Sqrt2/2)
	one := splatDouble("doubleOne", 1)
	ln2 := splatDouble("doubleLn2", math.Ln2)
	var coefficients []Mem // highest power first
	for power := 2*terms - 1; power > 0; power -= 2 {
		coefficients = append(coefficients, splatDouble(fmt.Sprint("atanh", power), 2/float64(power)))
	}

	function("logs", "func(dst, src *float32, count int)", "is Log, for count times 4 values.")
	dst := pointer("dst")
	src := pointer("src")
	repeat(argument("count"), func() {
		m := YMM()
		n := YMM()
		s := YMM()
		square := YMM()
		series := YMM()
		VMOVUPS(src, m.AsX())
		VPSUBD(lowest, m.AsX(), n.AsX())
		VPSRAD(U8(mantissaBits), n.AsX(), n.AsX())
		VPSLLD(U8(mantissaBits), n.AsX(), s.AsX())
		VPSUBD(s.AsX(), m.AsX(), m.AsX())
		VCVTPS2PD(m.AsX(), m)
		VCVTDQ2PD(n.AsX(), n)

		VSUBPD(one, m, s)
		VADDPD(one, m, m)
		VDIVPD(m, s, s)
		VMULPD(s, s, square)
		VMOVUPD(coefficients[0], series)
		for _, coefficient := range coefficients[1:] {
			VFMADD213PD(coefficient, square, series)
		}
		VMULPD(s, series, series)
		VFMADD231PD(ln2, n, series)
		VCVTPD2PSY(series, series.AsX())
		VMOVUPS(series.AsX(), dst)
		advance(vectorBytes/2, dst, src)
	})
	finish()
}

func splatDouble(name string, value float64) Mem {
	return constant(name, func(i int) uint32 { return uint32(math.Float64bits(value) >> (i % 2 * 32)) })
}
