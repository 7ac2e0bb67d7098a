package main

import (
	"fmt"
	"log"
	"math"
)

const (
	lanes       = 4
	vectorBytes = 16
)

// vector is a vector register. Its lowest lane is the floating-point register of the same number.
type vector uint32

func (v vector) String() string { return fmt.Sprint("V", uint32(v)) }

func newVector() vector {
	if vectorsIn == 32 {
		log.Fatal("out of vector registers")
	}
	vectorsIn++
	return vector(vectorsIn - 1)
}

func newVectors(count int) (all []vector) {
	for range count {
		all = append(all, newVector())
	}
	return all
}

// binary and unary are instructions by their encodings, since Go's assembler has no names for most of
// them. Unless it says otherwise, each works on four float32s. The result comes first, as in Arm's manual.
func binary(name string, code uint32) func(result, a, b vector) {
	return func(result, a, b vector) {
		emit("WORD $0x%08x // %s %v, %v, %v", code|uint32(b<<16|a<<5|result), name, result, a, b)
	}
}

func unary(name string, code uint32) func(result, a vector) {
	return func(result, a vector) {
		emit("WORD $0x%08x // %s %v, %v", code|uint32(a<<5|result), name, result, a)
	}
}

var (
	plus            = binary("fadd", 0x4e20d400)
	minus           = binary("fsub", 0x4ea0d400)
	times           = binary("fmul", 0x6e20dc00)
	over            = binary("fdiv", 0x6e20fc00)
	maximum         = binary("fmax", 0x4e20f400) // These two let NaN through.
	minimum         = binary("fmin", 0x4ea0f400)
	addProduct      = binary("fmla", 0x4e20cc00)
	subtractProduct = binary("fmls", 0x4ea0cc00)
	addScaled       = binary("fmla by lane 0", 0x4f801000)
	pairSums        = binary("faddp", 0x6e20d400)
	pairMaxima      = binary("fmaxp", 0x6e20f400)
	squareRoot      = unary("fsqrt", 0x6ea1f800)
	nearest         = unary("frintn", 0x4e218800)
	toInteger       = unary("fcvtzs", 0x4ea1b800)

	// A comparison sets all the bits of a lane where it holds.
	above      = binary("fcmgt", 0x6ea0e400)
	atLeast    = binary("fcmge", 0x6e20e400)
	positive   = unary("fcmgt with 0", 0x4ea0c800)
	shareABit  = binary("cmtst", 0x4ea08c00)
	and        = binary("and", 0x4e201c00)
	andNot     = binary("bic", 0x4e601c00)
	or         = binary("orr", 0x4ea01c00)
	xor        = binary("eor", 0x6e201c00)
	takeUnless = binary("bif", 0x6ee01c00) // keeps the result's lanes where b is set, and else takes a's

	plusIntegers  = binary("add", 0x4ea08400)
	minusIntegers = binary("sub", 0x6ea08400)

	// These work on two float64s.
	widenLow          = unary("fcvtl", 0x0e617800)
	widenHigh         = unary("fcvtl2", 0x4e617800)
	plusDoubles       = binary("fadd.2d", 0x4e60d400)
	addProductDoubles = binary("fmla.2d", 0x4e60cc00)
	pairSumsDoubles   = binary("faddp.2d", 0x6e60d400)
)

func zero(vectors ...vector) {
	for _, v := range vectors {
		xor(v, v, v)
	}
}

func move(to, from vector) { or(to, from, from) }

// load fills some vectors from neighbouring places.
func load(from general, vectors ...vector) {
	for i, v := range vectors {
		emit("FMOVQ %d(%v), F%d", i*vectorBytes, from, v)
	}
}

func store(to general, vectors ...vector) {
	for i, v := range vectors {
		emit("FMOVQ F%d, %d(%v)", v, i*vectorBytes, to)
	}
}

// spread copies a vector's lowest lane to the others.
func spread(v vector) { emit("VDUP %v.S[0], %[1]v.S4", v) }

// broadcast fills a vector with a float32 argument.
func broadcast(v vector, name string) vector {
	emit("FMOVS %s+%d(FP), F%d", name, offsets[name], v)
	spread(v)
	return v
}

// constant returns a vector with a number in each lane, by way of a general register.
func constant(value float64, through general) vector {
	v := newVector()
	emit("MOVW $0x%x, %v // %g", math.Float32bits(float32(value)), through, value)
	emit("VDUP %v, %v.S4", through, v)
	return v
}

// across combines all lanes of a vector by pairs, and leaves the result in each.
func across(pairs func(result, a, b vector), v vector) {
	pairs(v, v, v)
	pairs(v, v, v)
}
