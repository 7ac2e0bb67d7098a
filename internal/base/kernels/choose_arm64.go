//go:build !noasm

package kernels

// Every arm64 processor has NEON, and its kernels come in one width.
const useVectors = true

func widestTiles(vectors int) ([]tile, int) { return narrowTiles(vectors) }

func fastestMatMul(p *Product) { matMulTiled(p) }

func widestGather() gatherer { return gather64 }

func widestScatter() scatterer { return scatter64 }

func adamWidest(_, _, _, _ []float32, _ *AdamStep) int { return 0 }

func softmaxRows(d *Distributions, scale float32) {
	softmax(&d.Logits[0], &d.Probs[0], &d.Sums[0], &d.Means[0], &d.Legal[0], len(d.Legal), d.Cols/Lanes, scale)
}

func expVector(dst, src []float32) {
	if len(src) > 0 {
		exps(&dst[:len(src)][0], &src[0], len(src)/Lanes)
	}
}

func locateVector(picks []Pick, odds *Odds) int {
	rows := uint(len(odds.Cumulative) / odds.Cols)
	for i := range picks {
		if uint(int(picks[i].Row)-odds.First) >= rows {
			panic("kernels: a pick's row is out of range")
		}
	}
	if len(picks) > 0 {
		locate(&picks[0].Row, len(picks), &odds.Cumulative[0], odds.First, odds.Cols/Lanes)
	}
	for i, pick := range picks {
		if !odds.isPossible(pick) {
			return i
		}
	}
	return len(picks)
}

// These two have no NEON kernel.

func logVector(dst, src []float32) { logPortable(dst, src) }

func addEntropySlopesVector(dst []float32, d *Distributions, scales []float32) {
	addEntropySlopesPortable(dst, d, scales)
}

// These two are chains of dependent steps, which vectors of four would hardly shorten.

func accumulateVector(dst, src []float32, cols int) { accumulatePortable(dst, src, cols) }

func philoxVector(blocks [][4]uint32, key uint64) { philoxPortable(blocks, key) }

// Saturate does nothing: the peak is measured only on x86-64.
func Saturate(int) int { return 0 }
