package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// philoxes keep a block in each 128 bits of a vector. One multiplication then makes both products
// of a round, and reversing their words puts each where the next round wants it.
func philoxes() {
	multipliers := constant("multipliers", func(i int) uint32 { return []uint32{0xD2511F53, 0, 0xCD9E8D57, 0}[i%4] })
	keySteps := constant("keySteps", func(i int) uint32 { return []uint32{0x9E3779B9, 0, 0xBB67AE85, 0}[i%4] })
	for _, l := range []layout{avx2.row(1), avx2.row(3), avx512.row(3)} {
		philox(l, multipliers, keySteps)
	}
}

// philox takes the vectors of a layout together, so that their long chains of steps overlap.
func philox(l layout, multipliers, keySteps Mem) {
	const (
		rounds   = 10
		reversed = 0b00011011
	)
	function("philox"+l.name(), "func(blocks *[4]uint32, count int, key uint64)",
		"is Philox, for count times as many blocks as have so many words.")
	u := l[0]
	xor, repeated := VPXOR, VBROADCASTI128
	if u.masks {
		xor = func(a, b, to Op) { VPXORD(a, b, to) }
		repeated = func(from, to Op) { VBROADCASTI32X4(from, to) }
	}
	blocks := pointer("blocks")
	factors := u.register()
	step := u.register()
	firstKey := u.register()
	repeated(multipliers, factors)
	u.clear(step)
	VMOVQ(argument("key"), firstKey.AsX())
	VPBROADCASTQ(firstKey.AsX(), firstKey)
	VPUNPCKLDQ(step, firstKey, firstKey)
	repeated(keySteps, step)
	repeat(argument("count"), func() {
		all := l.registers()
		l.load(blocks, all)
		key := u.register()
		VMOVUPS(firstKey, key)
		for range rounds {
			for _, words := range all {
				products := u.register()
				VPMULUDQ(factors, words, products)
				VPSRLQ(U8(32), words, words)
				xor(key, words, words)
				VPSHUFD(U8(reversed), products, products)
				xor(products, words, words)
			}
			VPADDD(step, key, key)
		}
		for v, words := range all {
			VMOVUPS(words, blocks.Offset(l.offset(v)))
		}
		advance(l.offset(len(l)), blocks)
	})
	finish()
}

// locate counts the cumulative probabilities that do not pass a draw, in rows of so many vectors.
func locate(vectors int) {
	const lessOrEqual = 2
	const (
		row       = 0
		draw      = 4
		action    = 8
		pickBytes = 12
	) // the layout of a Pick
	function(fmt.Sprint("locate", vectors*lanes),
		"func(picks *int32, count int, cumulative, probs *float32, first, rows int) (left int)",
		"is Locate for rows of this width. It returns how many picks are left.")
	picks := pointer("picks")
	left := argument("count")
	cumulative := argument("cumulative")
	probs := argument("probs")
	first := argument("first")
	rows := argument("rows")
	stop := label("stop")
	repeat(left, func() {
		at := GP64()
		MOVLQSX(picks.Offset(row), at)
		SUBQ(first, at)
		CMPQ(at, rows)
		JCC(LabelRef(stop))
		IMUL3Q(U8(vectors*lanes), at, at)
		limit := YMM()
		VBROADCASTSS(picks.Offset(draw), limit)
		total := GP64()
		XORQ(total, total)
		for v := range vectors {
			passed := YMM()
			count := GP32()
			VMOVUPS(Mem{Base: cumulative, Index: at, Scale: 4, Disp: v * vectorBytes}, passed)
			VCMPPS(U8(lessOrEqual), limit, passed, passed)
			VMOVMSKPS(passed, count)
			POPCNTL(count, count)
			ADDL(count, total.As32())
		}
		CMPQ(total, U8(vectors*lanes))
		JEQ(LabelRef(stop))
		ADDQ(total, at)
		CMPL(Mem{Base: probs, Index: at, Scale: 4}, U8(0))
		JEQ(LabelRef(stop))
		MOVL(total.As32(), picks.Offset(action))
		advance(pickBytes, picks)
	})
	Label(stop)
	Store(left, ReturnIndex(0))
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
