package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// philoxes keep a block in each 128 bits of a vector. One multiplication then makes both products
// of a round, and reversing their words puts each where the next round wants it.
func philoxes() {
	multipliers := constant("multipliers", func(i int) uint32 { return []uint32{0xD2511F53, 0, 0xCD9E8D57, 0}[i%4] })
	keySteps := constant("keySteps", func(i int) uint32 { return []uint32{0x9E3779B9, 0, 0xBB67AE85, 0}[i%4] })
	avx2.philox(multipliers, keySteps)
	avx512.philox(multipliers, keySteps)
}

func (u unit) philox(multipliers, keySteps Mem) {
	const (
		rounds   = 10
		reversed = 0b00011011
	)
	function("philox"+u.row(1).name(), "func(blocks *[4]uint32, vectors int, key uint64)",
		"is Philox, for as many blocks as fill so many vectors.")
	xor, repeated := VPXOR, VBROADCASTI128
	if u.masks {
		xor = func(a, b, to Op) { VPXORD(a, b, to) }
		repeated = func(from, to Op) { VBROADCASTI32X4(from, to) }
	}
	blocks := pointer("blocks")
	factors := u.register()
	step := u.register()
	repeated(multipliers, factors)
	keys := u.vectors(rounds)
	u.clear(step)
	VMOVQ(argument("key"), keys[0].AsX())
	VPBROADCASTQ(keys[0].AsX(), keys[0])
	VPUNPCKLDQ(step, keys[0], keys[0])
	repeated(keySteps, step)
	for round := 1; round < rounds; round++ {
		VPADDD(step, keys[round-1], keys[round])
	}
	repeat(argument("vectors"), func() {
		words := u.register()
		products := u.register()
		VMOVUPS(blocks, words)
		for _, key := range keys {
			VPMULUDQ(factors, words, products)
			VPSRLQ(U8(32), words, words)
			xor(key, words, words)
			VPSHUFD(U8(reversed), products, products)
			xor(products, words, words)
		}
		VMOVUPS(words, blocks)
		advance(u.bytes(), blocks)
	})
	finish()
}

// locate counts the cumulative probabilities that do not pass a draw.
func locate() {
	const lessOrEqual = 2
	const (
		row       = 0
		draw      = 4
		output    = 8
		pickBytes = 12
	) // the layout of a Pick
	function("locate", "func(picks *int32, count int, cumulative *float32, first, vectors int)", "is Locate.")
	picks := pointer("picks")
	cumulative := argument("cumulative")
	first := argument("first")
	stride := argument("vectors")
	IMUL3Q(U8(vectorBytes), stride, stride)
	repeat(argument("count"), func() {
		values := Mem{Base: GP64()}
		limit := YMM()
		total := GP32()
		MOVLQSX(picks.Offset(row), values.Base)
		SUBQ(first, values.Base)
		IMULQ(stride, values.Base)
		ADDQ(cumulative, values.Base)
		VBROADCASTSS(picks.Offset(draw), limit)
		XORL(total, total)
		repeat(argument("vectors"), func() {
			passed := YMM()
			count := GP32()
			VMOVUPS(values, passed)
			VCMPPS(U8(lessOrEqual), limit, passed, passed)
			VMOVMSKPS(passed, count)
			POPCNTL(count, count)
			ADDL(count, total)
			advance(vectorBytes, values)
		})
		MOVL(total, picks.Offset(output))
		advance(pickBytes, picks)
	})
	finish()
}

// accumulate sums within each half of a vector by shifts, then carries across halves
// and vectors.
func accumulate() {
	const (
		last      = 0xff
		lowToHigh = 0x08
	)
	function("accumulate", "func(dst, src *float32, rows, vectors int)", "is Accumulate.")
	dst := pointer("dst")
	src := pointer("src")
	repeat(argument("rows"), func() {
		carry := zeroed()
		repeat(argument("vectors"), func() {
			sums := YMM()
			other := YMM()
			VMOVUPS(src, sums)
			for _, bytes := range []U8{4, 8} {
				VPSLLDQ(bytes, sums, other)
				VADDPS(other, sums, sums)
			}
			VPERMILPS(U8(last), sums, other)
			VPERM2F128(U8(lowToHigh), other, other, other)
			VADDPS(other, sums, sums)
			VADDPS(carry, sums, sums)
			VMOVUPS(sums, dst)
			VBROADCASTSS(dst.Offset(vectorBytes-4), carry)
			advance(vectorBytes, dst, src)
		})
	})
	finish()
}
