package network

import (
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/kernels"
)

// Inputs stores inputs of a network, so that any number of batches can run them without a copy.
type Inputs struct {
	bias int32 // The first layer's bias is an input that is always 1.
	ones []int32
	// masks hold the legal outputs of a network that has over 64.
	masks []uint64
}

// Input is one of the stored inputs, with a bit for each output that is legal there.
type Input struct {
	ones  kernels.Span
	legal uint64 // or, with over 64 outputs, the place of its mask
}

// NewInputs returns an empty store.
func NewInputs(shape Shape) *Inputs { return &Inputs{bias: int32(shape[0].Rows)} }

// Reserve makes room for so many more inputs of usual size.
func (s *Inputs) Reserve(count int) {
	const usualOnes = 10
	s.ones = slices.Grow(s.ones, count*usualOnes)
}

// Add stores an input, given those of its entries that are 1.
func (s *Inputs) Add(ones []int32, legal uint64) Input {
	span := kernels.Span{First: int32(len(s.ones)), Count: int32(len(ones)) + 1}
	for _, one := range ones {
		if uint32(one) >= uint32(s.bias) { // The kernels would read out of bounds.
			panic("network: input out of range")
		}
	}
	s.ones = append(append(s.ones, ones...), s.bias)
	return Input{ones: span, legal: legal}
}

// AddWide is Add for a network that has over 64 outputs.
func (s *Inputs) AddWide(ones []int32, legal []uint64) Input {
	place := len(s.masks)
	s.masks = append(s.masks, legal...)
	return s.Add(ones, uint64(place))
}

// Reset forgets the inputs. No batch may hold one any more.
func (s *Inputs) Reset() {
	s.ones = s.ones[:0]
	s.masks = s.masks[:0]
}
