// Package philox gives every random draw of a run an address, so that none
// depends on an earlier draw, on the arm, on the worker or on the device.
//
// The generator is Philox4x32-10 (Salmon et al., "Parallel random numbers: as
// easy as 1, 2, 3", 2011). The CUDA kernels use the same addresses.
package philox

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
)

// Address names a sequence of draws.
type Address struct {
	Seed       int64
	Stream     Stream
	Update     int
	Case       int
	Generation int
}

// Block returns words 4n to 4n+3 of the sequence.
func (a Address) Block(n int) [4]uint32 {
	counter := [4]uint32{uint32(a.Update), uint32(a.Case), uint32(a.Generation), uint32(a.Stream)<<24 | uint32(n)}
	return generate(counter, uint32(a.Seed), uint32(a.Seed>>32))
}

func generate(counter [4]uint32, k0, k1 uint32) [4]uint32 {
	c0, c1, c2, c3 := counter[0], counter[1], counter[2], counter[3]
	for range 10 {
		p, q := uint64(c0)*0xD2511F53, uint64(c2)*0xCD9E8D57
		c0, c1, c2, c3 = uint32(q>>32)^c1^k0, uint32(q), uint32(p>>32)^c3^k1, uint32(p)
		k0, k1 = k0+0x9E3779B9, k1+0xBB67AE85
	}
	return [4]uint32{c0, c1, c2, c3}
}

// Unit maps a word to [0, 1), exactly.
func Unit(word uint32) float32 { return float32(word>>8) / (1 << 24) }

// Below maps a word to [0, n).
func Below(word uint32, n int) int { return int(uint64(word) * uint64(n) >> 32) }

// Source reads one sequence in order. It is a math/rand/v2 Source.
type Source struct {
	address Address
	block   [4]uint32
	next    int
}

// Seek moves the source to the first draw at an address, and returns it.
func (s *Source) Seek(a Address) *Source {
	s.address, s.next = a, 0
	return s
}

// Uint64 returns the next two words, the first in the high half.
func (s *Source) Uint64() uint64 {
	i := s.next % 4
	if i == 0 {
		s.block = s.address.Block(s.next / 4)
	}
	s.next += 2
	return uint64(s.block[i])<<32 | uint64(s.block[i+1])
}
