package live

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"
)

// This file turns any observation into facts, each of which holds or does not. A fact is the digest of a
// field's path and of something that the field has: a word, a value, or a range of values.

// isDetail is the bit of a fact that says that it only narrows a range down. Such facts are not remembered,
// since they would be most of the inputs.
const isDetail digest = 1

// reading is an observation taken apart.
type reading struct {
	facts   []digest
	numbers []number
	floats  []float64 // room for a packed array
}

type number struct {
	field digest
	value float64
}

func (r *reading) reset() {
	r.facts = r.facts[:0]
	r.numbers = r.numbers[:0]
}

func (r *reading) add(field digest, part gjson.Result) {
	switch {
	case part.Type == gjson.Number:
		r.numbers = append(r.numbers, number{field, part.Num})
	case part.Type == gjson.String:
		r.addText(field, part.Str)
	case part.IsObject():
		r.addRecord(field, part)
	case part.IsArray():
		r.addList(field, part)
	default:
		r.facts = append(r.facts, field.withText(part.Raw))
	}
}

// addRecord also takes a packed array, as it would the same numbers in a list.
func (r *reading) addRecord(field digest, record gjson.Result) {
	var bits int
	r.floats, bits = unpack(r.floats[:0], record.Raw)
	for place, value := range r.floats {
		switch {
		case math.IsNaN(value) || math.IsInf(value, 0):
			r.addText(field.with(uint64(place)), fmt.Sprint(value))
		case value != 0:
			r.numbers = append(r.numbers, number{field.with(uint64(place)), value})
		}
	}
	if bits > 0 {
		return
	}
	for key, item := range record.ForEach {
		r.add(field.withText(key.Str), item)
	}
}

// addList leaves out a 0, as most entries of a grid or a one-hot code are. A text also counts wherever it stands.
func (r *reading) addList(field digest, list gjson.Result) {
	place := uint64(0)
	for _, item := range list.ForEach {
		switch {
		case item.Type == gjson.String:
			r.addText(field, item.Str)
			r.facts = append(r.facts, field.with(place).withText(item.Str))
		case item.Type != gjson.Number || item.Num != 0:
			r.add(field.with(place), item)
		}
		place++
	}
}

// addText takes the whole text, each word, and each pair of neighbours. A number in it is also a field,
// named by the word before.
func (r *reading) addText(field digest, text string) {
	r.facts = append(r.facts, field.with(0).withText(text))
	isGap := func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '.' && c != '-' }
	before := field
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isGap) {
		word = strings.TrimRight(word, ".-")
		fact := field.withText(word)
		r.facts = append(r.facts, fact, before.with(1).withText(word))
		if strings.ContainsAny(word, "0123456789") {
			if value, err := strconv.ParseFloat(word, 64); err == nil {
				r.numbers = append(r.numbers, number{before, value})
			}
		}
		before = fact
	}
}

// scale cuts the numbers of one field at the quantiles of a sample, so that their unit does not matter.
type scale struct {
	cuts      []float64 // one fewer than a power of 2
	low, high float64
	// isDiscrete is set if each value that it takes should be told from every other.
	isDiscrete bool
}

const maxRanges = 32

func newScale(values []float64) *scale {
	slices.Sort(values)
	distinct := slices.Compact(slices.Clone(values))
	s := &scale{low: values[0], high: values[len(values)-1]}
	areWhole := lo.EveryBy(distinct, func(value float64) bool { return value == math.Trunc(value) })
	s.isDiscrete = areWhole || (len(distinct) <= maxRanges && len(distinct) < len(values))
	ranges := 1
	for 4*ranges <= len(distinct) && ranges < maxRanges {
		ranges *= 2
	}
	for i := 1; i < ranges; i++ {
		s.cuts = append(s.cuts, distinct[i*len(distinct)/ranges])
	}
	return s
}

// appendFacts says which half of the sample a number lies in, which quarter, and so on. Near numbers thus
// share most of their facts. Only the half and the eighth are no details.
// Outside the sample's range it also says how far, by doublings.
func (s *scale) appendFacts(facts []digest, n number) []digest {
	if s.isDiscrete {
		facts = append(facts, n.field.with(math.Float64bits(n.value+0))&^isDetail)
	}
	below, isCut := slices.BinarySearch(s.cuts, n.value)
	finest := uint64(len(s.cuts) + 1 + below + lo.Ternary(isCut, 1, 0))
	for node := finest; node > 1; node /= 2 {
		isEighth := node/8 == 1 || (node == finest && node < 8)
		facts = append(facts, n.field.with(node)&^isDetail|lo.Ternary(isEighth || node/2 == 1, 0, isDetail))
	}
	if beyond := max(s.low-n.value, n.value-s.high); beyond > 0 {
		const finestStep = 8 // of the range
		_, doublings := math.Frexp(1 + finestStep*beyond/cmp.Or(s.high-s.low, 1))
		side := n.field.with(lo.Ternary[uint64](n.value > s.high, 0, 1))
		facts = append(facts, side|isDetail, side.with(uint64(doublings))&^isDetail)
	}
	return facts
}

// unmet is the scale of a field that the sample lacks.
var unmet = &scale{isDiscrete: true}
