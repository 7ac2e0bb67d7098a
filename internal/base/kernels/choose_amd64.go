//go:build !noasm

package kernels

import (
	"github.com/samber/lo"
	"golang.org/x/sys/cpu"
)

// This file chooses between the kernels for AVX2 and those for AVX-512.

var (
	useVectors = cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasPOPCNT && cpu.X86.HasBMI1
	useAVX512  = useVectors && cpu.X86.HasAVX512F && cpu.X86.HasAVX512VL
)

// wideTiles are those of AVX-512.
var wideTiles = [...][]tile{
	3: {tile1x24Wide, tile2x24Wide, tile3x24Wide, tile4x24Wide, tile5x24Wide, tile6x24Wide},
	4: {tile1x32Wide, tile2x32Wide, tile3x32Wide, tile4x32Wide, tile5x32Wide, tile6x32Wide},
	8: {tile1x64Wide, tile2x64Wide, tile3x64Wide, tile4x64Wide, tile5x64Wide, tile6x64Wide},
}

func widestTiles(vectors int) ([]tile, int) {
	switch {
	case useAVX512 && vectors >= 8:
		return wideTiles[8], 8
	case useAVX512 && vectors >= 3:
		return wideTiles[min(vectors, 4)], min(vectors, 4)
	default:
		return narrowTiles(vectors)
	}
}

func fastestMatMul(p *Product) {
	if skipsZeros(p) {
		matMulSkipping(p)
		return
	}
	matMulTiled(p)
}

func widestGather() gatherer { return lo.Ternary(useAVX512, gather64Wide, gather64) }

func widestScatter() scatterer { return lo.Ternary(useAVX512, scatter64Wide, scatter64) }

// adamWidest moves as many weights as fill whole vectors of AVX-512, and returns their number.
func adamWidest(weights, gradient, first, second []float32, step *AdamStep) int {
	vectors := len(weights) / (2 * Lanes)
	if !useAVX512 || vectors == 0 {
		return 0
	}
	adam16Wide(&weights[0], &gradient[0], &first[0], &second[0], vectors, &step.GradientScale)
	return vectors * 2 * Lanes
}

// These go by the vectors in a row, less 1.
var (
	shifts = [...]func(logits *float32, legal *uint64, rows int, scale float32){
		shift8, shift16, shift24, shift32, shift40, shift48, shift56, shift64,
	}
	normalisers = [...]func(logits, probs, sums, means *float32, rows int){
		normalise8, normalise16, normalise24, normalise32, normalise40, normalise48, normalise56, normalise64,
	}
	locators = [...]func(picks *int32, count int, cumulative, probs *float32, first, rows int) (left int){
		locate8, locate16, locate24, locate32, locate40, locate48, locate56, locate64,
	}
)

// softmaxRows makes three passes, since the steps of one row would wait on each other.
func softmaxRows(d *Distributions, scale float32) {
	rows := len(d.Legal)
	shifts[d.Cols/Lanes-1](&d.Logits[0], &d.Legal[0], rows, scale)
	expVector(d.Probs, d.Logits[:rows*d.Cols])
	normalisers[d.Cols/Lanes-1](&d.Logits[0], &d.Probs[0], &d.Sums[0], &d.Means[0], rows)
}

func expVector(dst, src []float32) {
	const many = 4 * Lanes
	dst = dst[:len(src)]
	done := len(src) / many * many
	if done > 0 {
		exps32(&dst[0], &src[0], done/many)
	}
	if done < len(src) {
		exps8(&dst[done], &src[done], (len(src)-done)/Lanes)
	}
}

func logVector(dst, src []float32) {
	dst = dst[:len(src)]
	done := len(src) / 4 * 4
	if done > 0 {
		logs(&dst[0], &src[0], done/4)
	}
	logPortable(dst[done:], src[done:])
}

func addEntropySlopesVector(dst []float32, d *Distributions, scales []float32) {
	rows := len(scales)
	if rows == 0 {
		return
	}
	size := rows * d.Cols
	addEntropySlopes(&dst[:size][0], &d.Logits[:size][0], &d.Probs[:size][0], &d.Means[:rows][0], &scales[0],
		rows, d.Cols/Lanes)
}

func accumulateVector(dst, src []float32, cols int) {
	if len(src) >= cols {
		accumulate(&dst[:len(src)][0], &src[0], len(src)/cols, cols/Lanes)
	}
}

// locateVector also stops at a row that is out of range.
func locateVector(picks []Pick, odds *Odds) int {
	if len(picks) == 0 {
		return 0
	}
	rows := len(odds.Probs) / odds.Cols
	cumulative := odds.Cumulative[:len(odds.Probs)]
	locate := locators[odds.Cols/Lanes-1]
	return len(picks) - locate(&picks[0].Row, len(picks), &cumulative[0], &odds.Probs[0], odds.First, rows)
}

func philoxVector(blocks [][4]uint32, key uint64) {
	if useAVX512 && len(blocks) >= 12 {
		philox48Wide(&blocks[0], len(blocks)/12, key)
		blocks = blocks[len(blocks)/12*12:]
	}
	if len(blocks) >= 6 {
		philox24(&blocks[0], len(blocks)/6, key)
		blocks = blocks[len(blocks)/6*6:]
	}
	if len(blocks) >= 2 {
		philox8(&blocks[0], len(blocks)/2, key)
	}
	philoxPortable(blocks[len(blocks)&^1:], key)
}

// Saturate keeps a core's arithmetic units as busy as they can be, for so many
// rounds, and returns the float32 operations done. Benchmarks measure the peak by it.
func Saturate(rounds int) int {
	switch {
	case useAVX512:
		peak16(rounds, 0)
		return rounds * 12 * 2 * 16
	case useVectors:
		peak8(rounds, 0)
		return rounds * 12 * 2 * 8
	default:
		return 0
	}
}
