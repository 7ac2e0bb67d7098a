package sheet

import (
	"math"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat/distuv"
)

// This file tells rows that were copied from rows that are equal by chance. A table that was repeated
// whole shows it in its counts. Otherwise each stratum's rows are set against a model of how its
// columns go together, which says how many twins a row should have.

const (
	// A pattern is surprising if its rows have so many times the twins that chance would give.
	surprisingExcess = 3
	// The larger excesses that are tried end here.
	mostExcess = 1e4
	// A pattern is rare if chance gives its rows fewer twins than this.
	rareTwins = 0.25
	// Where there are copies, a pattern with less than this excess is still put down to chance.
	copiedExcess = 1.5
	// significance is the chance of finding copies in a stratum that the model fits.
	significance = 1e-4
	// A stratum whose rows show this share of all the combinations of its values has few columns.
	denseShare = 0.25
	// The counts of so many patterns have a common factor by chance once in a million tables.
	leastPatterns = 20
)

// pattern is the rows of a stratum that are equal.
type pattern struct {
	rows  []int
	twins float64 // that chance would give each of them
}

func (p pattern) repeats() bool { return len(p.rows) > 1 }

func (p pattern) exceeds(factor float64) bool {
	return p.repeats() && float64(len(p.rows)-1) >= factor*p.twins
}

// findOriginals returns for each row the first that it is a copy of, or else itself.
func findOriginals(columns []*Column, contents []uint64, strata []int) []int {
	originals := lo.Range(len(contents))
	equal := lo.PartitionBy(originals, func(row int) uint64 { return contents[row] })
	times := timesRepeated(columns, equal)
	for _, rows := range equal {
		for i, row := range rows {
			originals[row] = rows[i%(len(rows)/times)]
		}
	}
	once := lo.Filter(originals, func(original, row int) bool { return original == row })
	byStratum := lo.PartitionBy(once, func(row int) int { return strata[row] })
	for _, p := range copiedPatterns(columns, contents, byStratum) {
		for _, row := range p.rows {
			originals[row] = p.rows[0]
		}
	}
	return lo.Map(originals, func(original, _ int) int { return originals[original] })
}

// timesRepeated returns the factor that the counts of all the sets of equal rows have in common.
// A design that has most combinations equally often is not taken for copies.
func timesRepeated(columns []*Column, equal [][]int) int {
	if len(equal) < leastPatterns {
		return 1
	}
	times := 0
	for _, rows := range equal {
		for rest := len(rows); rest > 0; {
			times, rest = rest, times%rest
		}
	}
	isEven := lo.EveryBy(equal, func(rows []int) bool { return len(rows) == times })
	if times > 1 && isEven && newDependenceTree(columns, equal).isDense() {
		return 1
	}
	return times
}

func copiedPatterns(columns []*Column, contents []uint64, strata [][]int) (copied []pattern) {
	byStratum := lo.Map(strata, func(rows []int, _ int) []pattern { return patternsOf(columns, contents, rows) })
	// A small stratum says little alone, and one that was oversampled is lost among the others.
	isWholeCopied := showCopies(slices.Concat(byStratum...))
	for _, patterns := range byStratum {
		if isWholeCopied || showCopies(patterns) {
			copied = append(copied, patterns...)
		}
	}
	return lo.Filter(copied, func(p pattern, _ int) bool { return p.exceeds(copiedExcess) })
}

// patternsOf returns none for a stratum in which no row repeats, or in which any row would.
func patternsOf(columns []*Column, contents []uint64, rows []int) []pattern {
	equal := lo.PartitionBy(rows, func(row int) uint64 { return contents[row] })
	if len(equal) == len(rows) {
		return nil
	}
	model := newDependenceTree(columns, equal)
	if model.isDense() {
		return nil
	}
	chances := model.chances()
	// Cases cluster in ways that the tree cannot see. A row in a cluster has neighbours, and a copy need not.
	neighbours := model.neighbours()
	return lo.Map(equal, func(own []int, i int) pattern {
		return pattern{rows: own, twins: max(float64(len(rows)-1)*chances[i], neighbours[i])}
	})
}

// showCopies tries ever larger excesses, since many copies of few rows are as many rows as would
// give a small excess by chance. It also tries the rare patterns alone, since common ones repeat anyway.
func showCopies(patterns []pattern) bool {
	rare := lo.Filter(patterns, func(p pattern, _ int) bool { return p.twins < rareTwins })
	for excess := float64(surprisingExcess); excess < mostExcess; excess *= 2 {
		if mostExceed(patterns, excess) || mostExceed(rare, excess) {
			return true
		}
	}
	return false
}

// mostExceed reports whether most of the patterns that repeat have such an excess, and far more do
// than chance would give it. The model is rough, so a few that it does not expect are no evidence.
func mostExceed(patterns []pattern, excess float64) bool {
	surprising := float64(lo.CountBy(patterns, func(p pattern) bool { return p.exceeds(excess) }))
	if 2*surprising <= float64(lo.CountBy(patterns, pattern.repeats)) {
		return false
	}
	expected := lo.SumBy(patterns, func(p pattern) float64 {
		least := max(math.Ceil(excess*p.twins), 1)
		return float64(len(p.rows)) * atLeast(least, p.twins) / (least + 1) // A pattern has several rows.
	})
	return surprising >= 3*expected && atLeast(surprising, expected) < significance
}

// atLeast returns the chance of such a count or more, under a Poisson distribution.
func atLeast(count, mean float64) float64 {
	return distuv.Poisson{Lambda: max(mean, 1e-300)}.Survival(count - 1)
}
