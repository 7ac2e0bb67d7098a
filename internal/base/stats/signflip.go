package stats

import (
	"math"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"
)

const (
	// maxEnumerated is the most differences whose sign patterns are counted one by one.
	maxEnumerated = 28
	// The grid has this many steps to a standard deviation of the sum, and ends so
	// many deviations out, past which lies under 1e-21 of any sum of random signs.
	gridSteps      = 2048
	gridDeviations = 10
)

// signFlip returns the share of all sign patterns under which the differences
// sum to at least their actual sum. It draws nothing at random, so a p-value is
// the same every time, and can be small enough to survive Holm's correction.
func signFlip(differences []float64) float64 {
	differences = slices.DeleteFunc(slices.Clone(differences), func(d float64) bool { return math.Abs(d) <= rounding })
	if len(differences) <= maxEnumerated {
		return enumerate(differences)
	}
	return convolve(differences)
}

// enumerate pairs the sums of one half of the differences with those of the other.
func enumerate(differences []float64) float64 {
	left := signedSums(differences[:len(differences)/2])
	right := signedSums(differences[len(differences)/2:])
	least := floats.Sum(differences) - rounding*floats.Norm(differences, 1)
	count := 0
	enough := len(right) // The sums from right[enough] on reach the least.
	for _, sum := range left {
		for enough > 0 && sum+right[enough-1] >= least {
			enough--
		}
		count += len(right) - enough
	}
	return math.Ldexp(float64(count), -len(differences))
}

// signedSums returns the sum under each choice of signs, in rising order. It keeps them so, by merging.
func signedSums(values []float64) []float64 {
	sums := make([]float64, 1, 1<<len(values))
	next := make([]float64, 0, cap(sums))
	for _, value := range values {
		size := math.Abs(value)
		next = next[:0]
		raised := 0
		for _, sum := range sums {
			for ; sums[raised]+size < sum-size; raised++ {
				next = append(next, sums[raised]+size)
			}
			next = append(next, sum-size)
		}
		for _, sum := range sums[raised:] {
			next = append(next, sum+size)
		}
		sums, next = next, sums
	}
	return sums
}

// convolve is the exact test of the differences rounded to a fine grid.
func convolve(differences []float64) float64 {
	sizes, actual := onGrid(differences)
	edge := int(min(floats.Sum(sizes), gridDeviations*floats.Norm(sizes, 2)))
	margin := int(floats.Max(sizes))
	centre := edge + margin
	chance := make([]float64, 2*centre+1) // of each sum
	next := make([]float64, 2*centre+1)
	chance[centre] = 1
	reach := 0
	beyond := 0.0
	for _, size := range sizes {
		step := int(size)
		reach += step
		if reach > edge { // What leaves the grid counts as extreme.
			reach = edge
			beyond += floats.Sum(chance[centre+edge-step+1:])
		}
		from := centre - reach
		to := centre + reach + 1
		floats.AddTo(next[from:to], chance[from-step:to-step], chance[from+step:to+step])
		floats.Scale(0.5, next[from:to])
		chance, next = next, chance
	}
	tail := chance[lo.Clamp(centre+actual, 0, len(chance)):]
	return min(floats.Sum(tail)+beyond, 1)
}

// onGrid returns the size of each difference in whole steps, and their signed sum.
func onGrid(differences []float64) (sizes []float64, sum int) {
	sizes = make([]float64, len(differences))
	for i, d := range differences {
		sizes[i] = math.Abs(d)
	}
	step := floats.Norm(sizes, 2) / gridSteps
	least := floats.Min(sizes)
	if least > step {
		// A step that divides the least size keeps the ties of a counted metric, such as support.
		step = least / math.Ceil(least/step)
	}
	for i, d := range differences {
		sizes[i] = max(math.Round(sizes[i]/step), 1)
		sum += int(math.Copysign(sizes[i], d))
	}
	return sizes, sum
}
