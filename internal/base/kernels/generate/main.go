// Command generate writes the x86-64 kernels. It is a module of its own, so that
// users do not download the assembler. Run it with `make generate`.
package main

import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	lanes       = 8
	vectorBytes = 32
)

// unit is a kind of vector register.
type unit struct {
	lanes    int
	register func() VecVirtual
	masks    bool // whether a comparison goes to a mask register
}

var (
	avx2   = unit{lanes, YMM, false}
	avx512 = unit{2 * lanes, ZMM, true}
)

func (u unit) bytes() int { return 4 * u.lanes }

// narrow returns as much of a register as is of this kind.
func (u unit) narrow(wide VecVirtual) Register {
	if u.masks {
		return wide.AsZ()
	}
	return wide.AsY()
}

// layout lists the vectors that hold a row, the widest first.
type layout []unit

func (u unit) row(vectors int) layout { return slices.Repeat(layout{u}, vectors) }

// offset returns where a vector begins, in bytes.
func (l layout) offset(vector int) (bytes int) {
	for _, u := range l[:vector] {
		bytes += u.bytes()
	}
	return bytes
}

// name is the row's width, marked if it takes AVX-512.
func (l layout) name() string {
	width := l.offset(len(l)) / 4
	if l[0].masks {
		return fmt.Sprint(width, "Wide")
	}
	return fmt.Sprint(width)
}

func (l layout) registers() []VecVirtual {
	all := make([]VecVirtual, len(l))
	for v, u := range l {
		all[v] = u.register()
	}
	return all
}

func (l layout) load(from Mem, row []VecVirtual) {
	for v, vector := range row {
		VMOVUPS(from.Offset(l.offset(v)), vector)
	}
}

func (u unit) clear(vector VecVirtual) {
	if u.masks {
		VPXORD(vector, vector, vector)
	} else {
		VXORPS(vector, vector, vector)
	}
}

func main() {
	ConstraintExpr("!noasm")
	for vectors := 1; vectors <= 3; vectors++ {
		for rows := 1; rows <= min(6, 12/vectors); rows++ {
			tile(rows, avx2.row(vectors))
		}
	}
	for rows := 1; rows <= 6; rows++ {
		tile(rows, avx512.row(4))
		tile(rows, avx512.row(2))
		tile(rows, layout{avx512, avx2})
	}
	markNonzero()
	transposeMarks()
	skippingTile()
	avx2.peak()
	avx512.peak()
	for _, row := range []layout{avx2.row(1), avx2.row(8), avx512.row(4)} {
		gather(row)
		scatter(row)
	}
	transpose()
	softmaxes()
	logs()
	scaleRows()
	addEntropySlopes()
	sumSquares()
	avx2.adam()
	avx512.adam()
	philoxes()
	accumulate()
	for vectors := 1; vectors <= 8; vectors++ {
		locate(vectors)
	}
	Generate()
}

func function(name, signature, doc string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
	Doc(name + " " + doc)
	// A kernel starts on a cache line, so that its speed does not depend on where the linker puts it.
	Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []Op{U8(64)}})
}

func finish() {
	VZEROUPPER()
	RET()
}

func argument(name string) Register { return Load(Param(name), GP64()) }

func pointer(name string) Mem { return Mem{Base: argument(name)} }

// broadcast fills a vector with a float32 argument.
func (u unit) broadcast(name string) VecVirtual {
	address, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	y := u.register()
	VBROADCASTSS(address.Addr, y)
	return y
}

func vectorsOf(n int) []VecVirtual { return avx2.vectors(n) }

func (u unit) vectors(n int) []VecVirtual {
	all := make([]VecVirtual, n)
	for i := range all {
		all[i] = u.register()
	}
	return all
}

func zeroed() VecVirtual {
	y := YMM()
	VXORPS(y, y, y)
	return y
}

func copyOf(r Register) Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

var labels int

func label(name string) string {
	labels++
	return fmt.Sprint(name, labels)
}

// repeat emits a loop that runs count times, at least once, and uses count up.
func repeat(count Register, body func()) {
	top := label("loop")
	Label(top)
	body()
	DECQ(count)
	JNZ(LabelRef(top))
}

// advance moves each pointer on by some bytes.
func advance(bytes int, pointers ...Mem) {
	for _, p := range pointers {
		ADDQ(U32(bytes), p.Base)
	}
}
