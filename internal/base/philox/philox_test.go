package philox

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The known answers published with the generator.
func TestKnownAnswers(t *testing.T) {
	assert.Equal(t, [4]uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}, block(Address{}, 0))
	address := Address{
		Seed:       0x299f31d0_a4093822,
		Update:     0x243f6a88,
		Case:       0x85a308d3,
		Generation: 0x13198a2e,
		Stream:     3,
	}
	assert.Equal(t, [4]uint32{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}, block(address, 0x707344))
}

func block(a Address, n int) [4]uint32 {
	var blocks [1][4]uint32
	a.Fill(blocks[:], n)
	return blocks[0]
}

func TestEveryPartOfAnAddressMatters(t *testing.T) {
	seen := map[[4]uint32]bool{block(Address{}, 1): true}
	for _, a := range []Address{{}, {Seed: 1}, {Seed: 1 << 32}, {Stream: 1}, {Update: 1}, {Case: 1}, {Generation: 1}} {
		assert.False(t, seen[block(a, 0)], "%+v", a)
		seen[block(a, 0)] = true
	}
}

func TestSourceReadsBlocksInOrder(t *testing.T) {
	address := Address{Seed: 7, Case: 3}
	source := new(Source).Seek(address)
	for n := range 20 {
		words := block(address, n)
		assert.Equal(t, uint64(words[0])<<32|uint64(words[1]), source.Uint64())
		assert.Equal(t, uint64(words[2])<<32|uint64(words[3]), source.Uint64())
	}
	assert.Equal(t, new(Source).Seek(address).Uint64(), source.Seek(address).Uint64())
}

func TestRangesExcludeTheirEnd(t *testing.T) {
	assert.Less(t, Unit(^uint32(0)), float32(1))
	assert.Equal(t, 9, Below(^uint32(0), 10))
}
