// Package philox gives every random draw of a run an address, so that none
// depends on an earlier draw, on the arm, on the worker or on the device.
//
// The generator is Philox4x32-10 (Salmon et al., "Parallel random numbers: as
// easy as 1, 2, 3", 2011). The CUDA kernels use the same addresses.
package philox

import "github.com/rewardlab/rewardlab/internal/base/kernels"

// Stream separates draws that serve different ends. Stored results depend on
// these numbers.
type Stream uint32

// The streams of a run.
const (
	Weights Stream = iota
	TrainCases
	TrainActions
	PoolPicks
	EvalCases
	EvalActions
	NoviceCases
	NoviceActions
	NoviceBatches
	OracleCases
	OracleActions
	OracleBatches
	ScreenActions
	ValidationCases
	ValidationActions
	ModelGroups
	ModelCases
	CriticWeights
	SortedCases
	// Verdicts, added to a stream of actions, is that of a noisy rubric on those episodes.
	Verdicts Stream = 128
)

// Address names a sequence of draws.
type Address struct {
	Seed       int64
	Stream     Stream
	Update     int
	Case       int
	Generation int
}

// Count sets a block to the counter of words 4n to 4n+3 of the sequence. Many
// counters are made first, since [Generate] is fastest on many.
func (a *Address) Count(block *[4]uint32, n int) { a.CountGeneration(block, a.Generation, n) }

// CountGeneration does so for the address that differs from this one in its generation.
func (a *Address) CountGeneration(block *[4]uint32, generation, n int) {
	block[0] = uint32(a.Update)
	block[1] = uint32(a.Case)
	block[2] = uint32(generation)
	block[3] = uint32(a.Stream)<<24 | uint32(n)
}

// Generate replaces counters of one seed by their words.
func Generate(blocks [][4]uint32, seed int64) { kernels.Philox(blocks, uint64(seed)) }

// Fill sets blocks to the sequence's, from block first on.
func (a *Address) Fill(blocks [][4]uint32, first int) {
	for i := range blocks {
		a.Count(&blocks[i], first+i)
	}
	Generate(blocks, a.Seed)
}

// Unit maps a word to [0, 1), exactly.
func Unit(word uint32) float32 { return float32(int32(word>>8)) / (1 << 24) }

// Below maps a word to [0, n).
func Below(word uint32, n int) int { return int(uint64(word) * uint64(n) >> 32) }

// Source reads one sequence in order. It is a math/rand/v2 Source.
type Source struct {
	address Address
	blocks  [6][4]uint32 // enough for most cases
	next    uint         // in pairs of words
}

// Seek moves the source to the first draw at an address, and returns it.
func (s *Source) Seek(a Address) *Source {
	s.address = a
	s.next = 0
	return s
}

// Uint64 returns the next two words, the first in the high half.
func (s *Source) Uint64() uint64 {
	const pairs = 2 * uint(len(s.blocks))
	if s.next%pairs == 0 {
		s.address.Fill(s.blocks[:], int(s.next/2))
	}
	block := &s.blocks[s.next%pairs/2]
	i := 2 * (s.next & 1)
	s.next++
	return uint64(block[i])<<32 | uint64(block[i+1])
}
