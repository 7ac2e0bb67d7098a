package network

import (
	"math/bits"

	"github.com/rewardlab/rewardlab/internal/kernels"
)

// Sample gives each pick the first output whose cumulative probability passes its
// draw, or the most likely one if rounding leaves the total short of it. The
// picks' rows are from first on.
func (b *Batch) Sample(first int, picks []kernels.Pick) {
	probs := b.probs[first*b.width : b.Rows()*b.width]
	cumulative := b.cumulative[:len(probs)]
	for start := 0; start < len(probs); start += b.width {
		total := float32(0)
		for i := start; i < start+b.width; i += 4 {
			from, to := (*[4]float32)(probs[i:]), (*[4]float32)(cumulative[i:])
			to[0] = total + from[0]
			to[1] = to[0] + from[1]
			to[2] = to[1] + from[2]
			total = to[2] + from[3]
			to[3] = total
		}
	}
	kernels.Locate(picks, cumulative, first, b.width)
	for i := range picks {
		if pick := &picks[i]; int(pick.Output) == b.width {
			pick.Output = int32(b.Greedy(int(pick.Row)))
		}
	}
}

// Greedy returns the most likely legal output; the first, if several are.
func (b *Batch) Greedy(row int) int {
	logits, best := b.Logits(row), bits.TrailingZeros64(b.legal[row])
	for rest := b.legal[row]; rest != 0; rest &= rest - 1 {
		if output := bits.TrailingZeros64(rest); logits[output] > logits[best] {
			best = output
		}
	}
	return best
}
