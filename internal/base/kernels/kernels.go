// Package kernels holds the float32 arithmetic of the policy network.
//
// Each kernel has a plain Go twin, in portable.go, that defines what it does.
// On arm64, and on x86-64 with AVX2 and FMA, generated assembly runs instead, unless the
// build tag is noasm. The three round differently. With AVX-512, some kernels use
// wider vectors, which round exactly as those of AVX2 do.
//
// Matrices are row-major, and every row's length is a multiple of [Lanes].
package kernels

//go:generate go run -C generate . -out ../vector_amd64.s -stubs ../vector_amd64.go -pkg kernels
//go:generate go run -C generate ./neon ../vector_arm64

// Lanes divides the length of every matrix row.
const Lanes = 8

// Pad rounds a length up to a multiple of Lanes.
func Pad(n int) int { return roundUp(n, Lanes) }

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// Product describes C = A·B + Bias.
type Product struct {
	Rows, Depth, Cols int
	A                 []float32 // element (r, k) is A[r*RowStride + k*DepthStride]
	RowStride         int
	DepthStride       int
	B                 []float32 // Depth x Cols
	C                 []float32 // Rows x Cols
	Bias              []float32 // Cols, or nil
	ReLU              bool
	Gate              []float32 // Rows x Cols, or nil: C is 0 wherever Gate is not above 0
}

// Sparse is a matrix of zeros and ones. A row has its ones in the columns that its span of Indices
// lists. No row is empty, and every index is a row of the matrix that it multiplies.
type Sparse struct {
	Rows    []Span
	Indices []int32
}

// Span is a part of a list.
type Span struct{ First, Count int32 }

func (x Sparse) ones(row int) []int32 { return x.Indices[x.Rows[row].First:][:x.Rows[row].Count] }

// Words returns how many hold a bit for each of so many columns. Vector code takes only masks of one.
func Words(cols int) int { return (cols + 63) / 64 }

// Distributions are rows of logits, and what [Softmax] makes of them.
type Distributions struct {
	Cols   int
	Legal  []uint64  // a bit for each column that may be chosen; [Words] a row
	Logits []float32 // replaced by the scaled logits less their maximum
	Probs  []float32
	Sums   []float32 // of exp(Logits), by row: a log probability is Logits - log(Sums)
	Means  []float32 // of Logits under Probs, by row: the entropy is log(Sums) - Means
}

const (
	// masked stands for the logit of an illegal column. It is finite, so that
	// multiplying it by its probability gives 0.
	masked = -1e30
	// negligible is the logit, less the maximum, under which a probability is 0.
	// No draw could choose it, and denormal gradients are slow.
	negligible = -40
	// overflowing is near the largest number whose exponential is a float32.
	overflowing = 88
)

// AdamStep holds the coefficients of one step of Adam (Kingma and Ba, 2015).
type AdamStep struct {
	GradientScale float32
	Beta1, Rest1  float32 // Rest is 1 - Beta
	Beta2, Rest2  float32
	Rate          float32 // the learning rate over the first moment's bias correction
	Unbias2       float32 // 1 over the second moment's bias correction
	Epsilon       float32
}

// Odds are the probabilities of the rows from First on, and their running sums.
type Odds struct {
	First, Cols       int
	Probs, Cumulative []float32
}

// isPossible reports whether a pick's Action is a column whose probability is above 0.
func (o *Odds) isPossible(pick Pick) bool {
	return int(pick.Action) < o.Cols && o.Probs[(int(pick.Row)-o.First)*o.Cols+int(pick.Action)] != 0
}

// Pick is a draw from [0, 1) for a row of probabilities, and the column that it falls on.
type Pick struct {
	Row    int32
	Draw   float32
	Action int32
}
