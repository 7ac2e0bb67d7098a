package sheet

import (
	"hash/maphash"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// dependenceTree models some rows as Chow and Liu (1968) do: each column depends on at most one other.
type dependenceTree struct {
	counts []float64 // of each distinct row
	total  float64
	// These are by column. A value is numbered from 0.
	values [][]int32   // of each distinct row
	shares [][]float64 // of each value
}

// newDependenceTree takes the rows in sets of equal ones.
func newDependenceTree(columns []*Column, equal [][]int) *dependenceTree {
	t := &dependenceTree{counts: lo.Map(equal, func(rows []int, _ int) float64 { return float64(len(rows)) })}
	t.total = lo.Sum(t.counts)
	// The order of the columns must not decide between dependences that are equally strong.
	for _, column := range slices.SortedFunc(slices.Values(columns), byName) {
		cells := column.read()
		keyOf := func(i int) string { return cells[column.codes[equal[i][0]]].Key }
		t.values = append(t.values, numbered(len(equal), keyOf))
	}
	t.values = joinIndicators(t.values)
	for _, values := range t.values {
		shares := make([]float64, countValues(values))
		for i, value := range values {
			shares[value] += t.counts[i] / t.total
		}
		t.shares = append(t.shares, shares)
	}
	return t
}

// numbered gives each of some rows the number of its key, in the order in which the keys first come.
func numbered[Key comparable](rows int, key func(row int) Key) []int32 {
	numbers := map[Key]int32{}
	return lo.Times(rows, func(row int) int32 {
		own := key(row)
		if !lo.HasKey(numbers, own) {
			numbers[own] = int32(len(numbers))
		}
		return numbers[own]
	})
}

func countValues(values []int32) int { return int(slices.Max(values)) + 1 }

// joinIndicators makes one column of those that spell a single answer in ones and zeros, as one-hot
// columns do. Each such column tells apart only one more value.
func joinIndicators(columns [][]int32) [][]int32 {
	indicators, others := lo.FilterReject(columns, func(values []int32, _ int) bool { return countValues(values) == 2 })
	var answers [][]int32
	for _, indicator := range indicators {
		answer, at, found := lo.FindIndexOf(answers, func(answer []int32) bool { return splitsOne(answer, indicator) })
		if found {
			answers[at] = numbered(len(answer), func(row int) int32 { return 2*answer[row] + indicator[row] })
		} else {
			answers = append(answers, indicator)
		}
	}
	return append(others, answers...)
}

// splitsOne reports whether at most one value of an answer goes with both values of an indicator.
func splitsOne(answer, indicator []int32) bool {
	seen := map[int32][2]bool{}
	split := int32(-1)
	for row, value := range answer {
		with := seen[value]
		with[indicator[row]] = true
		seen[value] = with
		if with[0] && with[1] && split != value {
			if split >= 0 {
				return false
			}
			split = value
		}
	}
	return true
}

func byName(a, b *Column) int { return strings.Compare(Fold(a.Name), Fold(b.Name)) }

// isDense reports whether the rows show much of what the columns' values could make.
func (t *dependenceTree) isDense() bool {
	combinations := lo.ProductBy(t.shares, func(shares []float64) float64 { return float64(len(shares)) })
	return float64(len(t.counts)) >= denseShare*combinations
}

// neighbours returns for each distinct row the mean count of the patterns that differ from it in one column.
func (t *dependenceTree) neighbours() []float64 {
	seed := maphash.MakeSeed()
	hashOf := func(column, i int) uint64 {
		return maphash.Comparable(seed, [2]int32{int32(column), t.values[column][i]})
	}
	whole := make([]uint64, len(t.counts))
	for column := range t.values {
		for i := range whole {
			whole[i] += hashOf(column, i)
		}
	}
	possible := lo.SumBy(t.shares, func(shares []float64) float64 { return float64(len(shares) - 1) })
	means := make([]float64, len(t.counts))
	alike := make(map[uint64]float64, len(t.counts)) // by the hash of the other columns
	for column := range t.values {
		clear(alike)
		for i, count := range t.counts {
			alike[whole[i]-hashOf(column, i)] += count
		}
		for i, count := range t.counts {
			means[i] += (alike[whole[i]-hashOf(column, i)] - count) / possible
		}
	}
	return means
}

// chances returns the probability of each distinct row.
func (t *dependenceTree) chances() []float64 {
	chances := slices.Repeat([]float64{1}, len(t.counts))
	for column, values := range t.values {
		for i, value := range values {
			chances[i] *= t.shares[column][value]
		}
	}
	for _, pair := range t.dependences() {
		for i, lift := range t.lifts(pair[0], pair[1]) {
			chances[i] *= lift
		}
	}
	return chances
}

// dependences finds the tree by Prim's algorithm, and leaves out the pairs with too little evidence.
func (t *dependenceTree) dependences() (pairs [][2]int) {
	best := make([]float64, len(t.values))
	partner := make([]int, len(t.values))
	outside := lo.Range(len(t.values))[1:]
	for joined := 0; len(outside) > 0; {
		for _, column := range outside {
			if evidence := t.evidence(joined, column); evidence > best[column] {
				best[column] = evidence
				partner[column] = joined
			}
		}
		joined = lo.MaxBy(outside, func(a, b int) bool { return best[a] > best[b]+1e-9 })
		outside = lo.Without(outside, joined)
		if best[joined] > 0 {
			pairs = append(pairs, [2]int{partner[joined], joined})
		}
	}
	return pairs
}

// evidence is the gain in log-likelihood from letting two columns depend, less a charge for each
// parameter and for the choice of the pair. It counts each distinct row once, or copies would pass
// for proof of whatever their originals happen to share.
func (t *dependenceTree) evidence(a, b int) float64 {
	distinct := float64(len(t.counts))
	parameters := float64(len(t.shares[a])-1) * float64(len(t.shares[b])-1)
	if parameters == 0 || parameters > distinct {
		return 0
	}
	information := 0.0
	for i, lift := range t.lifts(a, b) {
		information += t.counts[i] / t.total * math.Log(lift)
	}
	return distinct*information - parameters/2*math.Log(distinct) - math.Log(float64(len(t.values)))
}

// lifts says for each distinct row how many times as common its values in two columns are together
// as they would be if the columns were independent.
func (t *dependenceTree) lifts(a, b int) []float64 {
	width := len(t.shares[b])
	cell := func(i int) int { return int(t.values[a][i])*width + int(t.values[b][i]) }
	joint := make([]float64, len(t.shares[a])*width)
	for i, count := range t.counts {
		joint[cell(i)] += count / t.total
	}
	return lo.Times(len(t.counts), func(i int) float64 {
		return joint[cell(i)] / t.shares[a][t.values[a][i]] / t.shares[b][t.values[b][i]]
	})
}
