//go:build !noasm

package kernels

import (
	"github.com/samber/lo"
	"golang.org/x/sys/cpu"
)

// This file chooses between the kernels for AVX2 and those for AVX-512.

var (
	useVectors = cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasPOPCNT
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

var softmaxes = [...]func(logits, probs, sums, means *float32, legal *uint64, rows int, scale float32){
	softmax8, softmax16, softmax24, softmax32, softmax40, softmax48, softmax56, softmax64,
}

func softmaxRows(d *Distributions, scale float32) {
	softmaxes[d.Cols/Lanes-1](&d.Logits[0], &d.Probs[0], &d.Sums[0], &d.Means[0], &d.Legal[0], len(d.Legal), scale)
}

func accumulateVector(dst, src []float32, cols int) {
	if len(src) >= cols {
		accumulate(&dst[:len(src)][0], &src[0], len(src)/cols, cols/Lanes)
	}
}

func philoxVector(blocks [][4]uint32, key uint64) {
	const many = 8 // For fewer, setting up the wider keys does not pay.
	if useAVX512 && len(blocks) >= many {
		philox16Wide(&blocks[0], len(blocks)/4, key)
		blocks = blocks[len(blocks)&^3:]
	}
	if len(blocks) > 1 {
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
