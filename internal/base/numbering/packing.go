package numbering

import "math/bits"

// MaxDetailBits is the room for the values' higher bits. A finding of up to 2, 4 or 8 values
// takes 0, 1 or 2 bits of it, and so on.
const MaxDetailBits = 64

// Answers holds a value for each finding, counted from 0. The lowest bit of a value is the
// finding's own bit of Low, which for a yes-or-no finding means present. Its other bits are in High.
type Answers struct{ Low, High uint64 }

// Field says how many values a finding has, and where their higher bits are.
type Field struct {
	Values int
	Shift  uint
	Mask   uint64 // in place, so it is 0 for up to two values
}

// Packing has a field for each finding.
type Packing []Field

// Pack lays out findings that have so many values each. The packing is of no use if it takes
// over [MaxDetailBits].
func Pack(values []int) (packing Packing, detailBits int) {
	for _, count := range values {
		width := bits.Len(uint(count-1) >> 1)
		field := Field{Values: count}
		if width > 0 {
			field.Shift = uint(detailBits)
			field.Mask = (1<<width - 1) << detailBits
		}
		packing = append(packing, field)
		detailBits += width
	}
	return packing, detailBits
}

// Value returns that of one finding.
func (p Packing) Value(a Answers, finding int) int {
	field := &p[finding]
	return int(a.Low>>(uint(finding)&63)&1 | a.High&field.Mask>>(field.Shift&63)<<1)
}

// With returns the answers with another value for one finding.
func (p Packing) With(a Answers, finding, value int) Answers {
	field := &p[finding]
	place := uint(finding) & 63
	return Answers{
		Low:  a.Low&^(1<<place) | uint64(value&1)<<place,
		High: a.High&^field.Mask | uint64(value>>1)<<(field.Shift&63),
	}
}

// Only returns the answers to some findings. The others read as 0.
func (p Packing) Only(a Answers, findings uint64) Answers {
	var mask uint64
	for rest := findings; rest != 0; rest &= rest - 1 {
		mask |= p[bits.TrailingZeros64(rest)].Mask
	}
	return Answers{Low: a.Low & findings, High: a.High & mask}
}
