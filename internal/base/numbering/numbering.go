// Package numbering gives each state of evidence its rank among all those that some number of
// questions can lead to. Findings may have any number of values. The CUDA kernels mirror it.
//
// A state is a word with a digit for each finding: not asked, or else its value. Words with too
// many questions are left out, and the rest are counted in dictionary order. A question raises
// a digit, so it always leads to a higher rank.
package numbering

import (
	"math/bits"
	"slices"
	"sort"
)

// MaxRanks is the most states that a numbering can count.
const MaxRanks = 1 << 62

// Digits says what the states of one family tell apart. The fields are sets of findings, in the
// order of their digits.
type Digits struct {
	// Known are seen from the start, and take no question.
	Known uint64
	// Tracked count by their answers.
	Tracked uint64
	// Noise are classes of interchangeable findings. One digit counts how many of a class were asked.
	Noise []uint64
}

// Family is the numbering of one family's states.
type Family struct {
	Digits
	First uint64 // the lowest rank
	// Later[finding*(Questions+1)+left] is how many words the digits after that finding's can
	// form, with so many questions left.
	Later []uint64

	// It has at most one of these shortcuts.
	groups []groupTable
	places *placeTables
}

// Numbering ranks the states of one family after another. Its fields are for reading.
type Numbering struct {
	Packing   Packing
	Questions int // the most that an episode can ask
	Families  []Family
	// Size counts the states. If it is over [MaxRanks], the numbering is of no use.
	Size float64
}

// State is some evidence. Its answers are 0 for the findings that are neither known nor asked.
type State struct {
	Family int
	Asked  uint64
	Answers
}

// New numbers the states that up to so many questions lead to.
func New(packing Packing, questions int, families []Digits) *Numbering {
	n := &Numbering{Packing: packing, Questions: min(questions, len(packing))}
	var first uint64
	for _, digits := range families {
		later, size := countWords[uint64](n, digits)
		_, roughSize := countWords[float64](n, digits) // This one cannot overflow.
		n.Families = append(n.Families, Family{Digits: digits, First: first, Later: later})
		n.Size += roughSize
		first += size
	}
	n.addShortcuts()
	return n
}

// countWords returns [Family.Later] and the family's size. It begins with the last digit.
func countWords[Count uint64 | float64](n *Numbering, digits Digits) (later []Count, size Count) {
	width := n.Questions + 1
	later = make([]Count, len(n.Packing)*width)
	words := slices.Repeat([]Count{1}, width) // by the questions left
	for _, class := range slices.Backward(digits.Noise) {
		for _, f := range members(class) {
			copy(later[f*width:], words)
		}
		for left := n.Questions; left > 0; left-- {
			for asked := 1; asked <= min(left, bits.OnesCount64(class)); asked++ {
				words[left] += words[left-asked]
			}
		}
	}
	for _, f := range slices.Backward(members(digits.Tracked)) {
		copy(later[f*width:], words)
		for left := n.Questions; left > 0; left-- {
			words[left] += Count(n.Packing[f].Values) * words[left-1]
		}
	}
	size = words[n.Questions]
	for _, f := range slices.Backward(members(digits.Known)) {
		later[f*width+n.Questions] = size
		size *= Count(n.Packing[f].Values)
	}
	return later, size
}

func members(set uint64) (all []int) {
	for ; set != 0; set &= set - 1 {
		all = append(all, bits.TrailingZeros64(set))
	}
	return all
}

// Rank counts the words before a state's.
func (n *Numbering) Rank(s State) uint64 {
	family := &n.Families[s.Family]
	if family.places != nil {
		return family.First + family.places.sum(s.Asked) + family.places.sum(s.Asked&s.Low)
	}
	width := n.Questions + 1
	left := n.Questions
	rank := family.First
	for rest := family.Known; rest != 0; rest &= rest - 1 {
		f := bits.TrailingZeros64(rest)
		rank += uint64(n.Packing.Value(s.Answers, f)) * family.Later[f*width+left]
	}
	var part uint64
	if family.groups != nil {
		part, left = n.rankByGroups(family.groups, s.Asked&family.Tracked, s.Low)
	} else {
		part, left = n.rankTracked(family, s.Asked&family.Tracked, s.Answers, left)
	}
	rank += part
	if s.Asked&^family.Tracked == 0 {
		return rank
	}
	for _, class := range family.Noise {
		for rest := s.Asked & class; rest != 0; rest &= rest - 1 {
			rank += family.Later[bits.TrailingZeros64(rest)*width+left]
			left--
		}
	}
	return rank
}

// rankTracked returns what some tracked findings add to a rank, and the questions left after them.
func (n *Numbering) rankTracked(family *Family, asked uint64, answers Answers, left int) (rank uint64, _ int) {
	for ; asked != 0; asked &= asked - 1 {
		f := bits.TrailingZeros64(asked)
		at := f*(n.Questions+1) + left
		// The words that do not ask for this finding come first, and then those with a lower value.
		rank += family.Later[at] + uint64(n.Packing.Value(answers, f))*family.Later[at-1]
		left--
	}
	return rank, left
}

// State returns the state of a rank. Of each class of noise it has asked for the first
// findings, with the answer 0.
func (n *Numbering) State(rank uint64) State {
	s := State{Family: sort.Search(len(n.Families), func(i int) bool { return n.Families[i].First > rank }) - 1}
	family := &n.Families[s.Family]
	width := n.Questions + 1
	left := n.Questions
	rank -= family.First
	readValue := func(f int) {
		value := 0
		for later := family.Later[f*width+left]; rank >= later; rank -= later {
			value++
		}
		s.Answers = n.Packing.With(s.Answers, f, value)
	}
	readAsked := func(f int) bool {
		unasked := family.Later[f*width+left]
		if rank < unasked {
			return false
		}
		rank -= unasked
		left--
		s.Asked |= 1 << f
		return true
	}
	for rest := family.Known; rest != 0; rest &= rest - 1 {
		readValue(bits.TrailingZeros64(rest))
	}
	for rest := family.Tracked; rest != 0 && rank > 0; rest &= rest - 1 {
		if f := bits.TrailingZeros64(rest); readAsked(f) {
			readValue(f)
		}
	}
	for _, class := range family.Noise {
		for class != 0 && readAsked(bits.TrailingZeros64(class)) {
			class &= class - 1
		}
	}
	return s
}

// Numbered is a graph whose nodes go by a numbering.
type Numbered interface {
	// Ranks also returns the rank of each node, in ascending order. That is nil if every rank is a node.
	Ranks() (*Numbering, []uint64)
}
