package sheet

import (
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
		numbers := map[string]int32{}
		var values []int32
		var shares []float64
		for i, rows := range equal {
			key := cells[column.codes[rows[0]]].Key
			if !lo.HasKey(numbers, key) {
				numbers[key] = int32(len(shares))
				shares = append(shares, 0)
			}
			values = append(values, numbers[key])
			shares[numbers[key]] += t.counts[i] / t.total
		}
		t.values = append(t.values, values)
		t.shares = append(t.shares, shares)
	}
	return t
}

func byName(a, b *Column) int { return strings.Compare(Fold(a.Name), Fold(b.Name)) }

// combinations counts the rows that the columns' values could make.
func (t *dependenceTree) combinations() float64 {
	return lo.ProductBy(t.shares, func(shares []float64) float64 { return float64(len(shares)) })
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
