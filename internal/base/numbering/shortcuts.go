package numbering

import (
	"math"
	"math/bits"
	"slices"
)

// Training ranks a state at almost every step. Going through its findings one by one is a loop of
// unpredictable length. So where all are yes or no, tables give the sum for several findings at a time.

const (
	groupSize = 4
	groupMask = 1<<groupSize - 1
)

// groupTable has a part of a rank for each set of a group's findings that were asked, and then
// each set that was present.
type groupTable [1 << (2 * groupSize)]uint32

// placeTables serve a family without noise, whose findings can all be asked. Its words are then plain
// numbers in base 3. Each table has the sums of the place values of the findings in one byte of a set.
type placeTables [3][256]uint32

// addShortcuts gives each family its tables, if every finding is asked for, and is yes or no.
func (n *Numbering) addShortcuts() {
	isNamed := func(field Field) bool { return field.Values != 2 }
	knowsSome := func(family Family) bool { return family.Known != 0 }
	isLarge := n.Size > math.MaxUint32
	if isLarge || slices.ContainsFunc(n.Packing, isNamed) || slices.ContainsFunc(n.Families, knowsSome) {
		return
	}
	for i := range n.Families {
		family := &n.Families[i]
		isPlain := len(family.Noise) == 0 && bits.OnesCount64(family.Tracked) <= n.Questions
		if isPlain && bits.Len64(family.Tracked) <= 8*len(placeTables{}) {
			family.places = n.placeTables(family)
		} else {
			family.groups = n.groupTables(family)
		}
	}
}

func (n *Numbering) placeTables(family *Family) *placeTables {
	tables := new(placeTables)
	for i := range tables {
		for set := range uint64(256) {
			part, _ := n.rankTracked(family, set<<(8*i)&family.Tracked, Answers{}, n.Questions)
			tables[i][set] = uint32(part)
		}
	}
	return tables
}

func (t *placeTables) sum(findings uint64) uint64 {
	return uint64(t[0][uint8(findings)] + t[1][uint8(findings>>8)] + t[2][uint8(findings>>16)])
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
