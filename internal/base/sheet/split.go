package sheet

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"
)

// The cells of a column that splits the rows.
const (
	Train = "train"
	Test  = "test"
)

// ReadSplit reports for each row whether the column holds it out.
func ReadSplit(c *Column) ([]bool, error) {
	return Map(c, func(cell Cell) (bool, error) {
		if cell.Key == "" {
			return false, errors.New("every row needs train or test")
		}
		if cell.Key != Train && cell.Key != Test {
			return false, fmt.Errorf("expected train or test, found %q", cell.Text)
		}
		return cell.Key == Test, nil
	})
}

// Split says which rows are held out, and which are copies.
type Split struct {
	HeldOut []bool
	// Originals has for each row the first that it is a copy of, or else itself. It is nil unless
	// copies would otherwise lie on both sides.
	Originals []int
}

// IsCopy reports whether a row only repeats an earlier one.
func (s Split) IsCopy(row int) bool { return s.Originals != nil && s.Originals[row] != row }

// HoldOut picks a share of the rows in each stratum. A stratum of two or more has rows on both sides,
// unless the share is 0. The choice goes by what the rows have in some columns, and not by
// their order, their spelling or the order of the columns. Copies count once, and stay together.
func HoldOut(columns []*Column, strata []int, share float64) Split {
	contents := hashRows(columns)
	split := Split{}
	split.pick(contents, strata, share)
	if share == 0 {
		return split
	}
	originals := findOriginals(columns, contents, strata)
	for row, original := range originals {
		if split.HeldOut[row] != split.HeldOut[original] {
			split.Originals = originals
			split.pick(contents, strata, share)
			break
		}
	}
	return split
}

func (s *Split) pick(contents []uint64, strata []int, share float64) {
	rows := lo.Reject(lo.Range(len(contents)), func(row, _ int) bool { return s.IsCopy(row) })
	// Rows that are equal by chance are different cases, and get different places.
	places := make([]uint64, len(contents))
	earlier := map[uint64]int{}
	for _, row := range rows {
		places[row] = hash(contents[row], earlier[contents[row]])
		earlier[contents[row]]++
	}
	s.HeldOut = make([]bool, len(contents))
	for _, rows := range lo.GroupBy(rows, func(row int) int { return strata[row] }) {
		slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(places[a], places[b]) })
		count := int(math.Round(share * float64(len(rows))))
		if share > 0 {
			count = min(max(count, 1), len(rows)-1)
		}
		for _, row := range rows[:count] {
			s.HeldOut[row] = true
		}
	}
	for row, original := range s.Originals {
		s.HeldOut[row] = s.HeldOut[original]
	}
}

// hashRows gives equal rows equal hashes.
func hashRows(columns []*Column) []uint64 {
	hashes := make([]uint64, len(columns[0].codes))
	for _, column := range columns {
		ofCells := lo.Map(column.read(), func(cell Cell, _ int) uint64 {
			if cell.IsNumber && column.AreAmounts {
				return hash(Fold(column.Name), cell.shortest())
			}
			return hash(Fold(column.Name), cell.Key)
		})
		for row, code := range column.codes {
			hashes[row] += ofCells[code]
		}
	}
	return hashes
}

func hash(first, second any) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%v\n%v", first, second))
	return binary.BigEndian.Uint64(sum[:])
}
