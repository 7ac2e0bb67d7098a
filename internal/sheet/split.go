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

// HoldOut picks a share of the rows in each stratum. A stratum of two or more has rows on both sides,
// unless the share is 0. The choice goes by what the rows have in some columns, and not by
// their order, their spelling or the order of the columns.
func HoldOut(columns []*Column, strata []int, share float64) ([]bool, error) {
	hashes, err := hashRows(columns)
	if err != nil {
		return nil, err
	}
	heldOut := make([]bool, len(hashes))
	for _, rows := range lo.GroupBy(lo.Range(len(hashes)), func(row int) int { return strata[row] }) {
		slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(hashes[a], hashes[b]) })
		count := int(math.Round(share * float64(len(rows))))
		if share > 0 {
			count = min(max(count, 1), len(rows)-1)
		}
		for _, row := range rows[:count] {
			heldOut[row] = true
		}
	}
	return heldOut, nil
}

// hashRows gives equal rows different hashes, since they are different cases.
func hashRows(columns []*Column) ([]uint64, error) {
	hashes := make([]uint64, len(columns[0].codes))
	for _, column := range columns {
		ofCells, err := Map(column, func(cell Cell) (uint64, error) { return hash(Fold(column.Name), cell.Key), nil })
		if err != nil {
			return nil, err
		}
		for row, ofCell := range ofCells {
			hashes[row] += ofCell
		}
	}
	earlier := map[uint64]int{}
	for row, content := range hashes {
		hashes[row] = hash(content, earlier[content])
		earlier[content]++
	}
	return hashes, nil
}

func hash(first, second any) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%v\n%v", first, second))
	return binary.BigEndian.Uint64(sum[:])
}
