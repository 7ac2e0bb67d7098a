package numbering

import (
	"math"
	"math/bits"
	"slices"
)

// Training ranks a state at almost every step. Going through its findings one by one is a loop of
// unpredictable length, so where all are yes or no, tables give the sum for four findings at a time.

const (
	groupSize = 4
	groupMask = 1<<groupSize - 1
)

// groupTable has a part of a rank for each set of a group's findings that were asked, and then
// each set that was present.
type groupTable [1 << (2 * groupSize)]uint32

// hasShortcuts reports whether every finding is asked for, and is yes or no.
func (n *Numbering) hasShortcuts() bool {
	for _, family := range n.Families {
		if family.Known != 0 {
			return false
		}
	}
	return n.Size <= math.MaxUint32 && !slices.ContainsFunc(n.Packing, func(f Field) bool { return f.Values != 2 })
}

// groupTables returns those of a family, by group and then by the questions left.
func (n *Numbering) groupTables(family *Family) []groupTable {
	width := n.Questions + 1
	groups := (bits.Len64(family.Tracked) + groupSize - 1) / groupSize
	tables := make([]groupTable, groups*width)
	for i := range tables {
		first := i / width * groupSize
		left := i % width
		for asked := range uint64(1 << groupSize) {
			if asked<<first&^family.Tracked != 0 || bits.OnesCount64(asked) > left {
				continue
			}
			for present := range uint64(1 << groupSize) {
				part, _ := n.rankTracked(family, asked<<first, Answers{Low: present << first}, left)
				tables[i][asked<<groupSize|present] = uint32(part)
			}
		}
	}
	return tables
}

// rankByGroups is [Numbering.rankTracked] from the start, by a family's tables.
func (n *Numbering) rankByGroups(tables []groupTable, asked, present uint64) (rank uint64, left int) {
	left = n.Questions
	for first := 0; first < len(tables); first += n.Questions + 1 {
		rank += uint64(tables[first+left][asked&groupMask<<groupSize|present&groupMask])
		left -= bits.OnesCount64(asked & groupMask)
		asked >>= groupSize
		present >>= groupSize
	}
	return rank, left
}
