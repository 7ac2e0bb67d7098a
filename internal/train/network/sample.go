package network

import (
	"math/bits"

	"github.com/rewardlab/rewardlab/internal/base/kernels"
)

// Sample gives each pick the first output whose cumulative probability passes its
// draw, or the most likely one if rounding leaves it on none that is possible. The
// picks' rows are from first on.
func (b *Batch) Sample(first int, picks []kernels.Pick) {
	probs := b.probs[first*b.width : b.Rows()*b.width]
	odds := kernels.Odds{First: first, Cols: b.width, Probs: probs, Cumulative: b.cumulative[:len(probs)]}
	kernels.Accumulate(odds.Cumulative, probs, b.width)
	for {
		picks = picks[kernels.Locate(picks, &odds):]
		if len(picks) == 0 {
			return
		}
		picks[0].Action = int32(b.Greedy(int(picks[0].Row)))
		picks = picks[1:]
	}
}

// Greedy returns the most likely legal output; the first, if several are.
func (b *Batch) Greedy(row int) int {
	logits := b.Logits(row)
	best := -1
	for word, legal := range b.legal[row*b.words:][:b.words] {
		for rest := legal; rest != 0; rest &= rest - 1 {
			output := 64*word + bits.TrailingZeros64(rest)
			if best < 0 || logits[output] > logits[best] {
				best = output
			}
		}
	}
	return best
}
