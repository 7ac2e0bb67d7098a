package network

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/internal/base/kernels"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

// Package experiments checks the gradient, through the whole of GRPO's loss.

func TestInitialWeights(t *testing.T) {
	n := New(NewShape(50, []int{203}, 61), rand.NewPCG(1, 2))
	for l, want := range []float64{math.Sqrt(2.0 / 50), 0.01} {
		matrix, bias := n.Linear(l)
		var wide []float64
		for _, weight := range matrix {
			wide = append(wide, float64(weight))
		}
		assert.InEpsilon(t, want, stat.StdDev(wide, nil), 0.03)
		assert.Equal(t, make([]float32, len(bias)), bias)
	}
	assert.Len(
		t,
		slices.DeleteFunc(n.Weights, func(w float32) bool { return w == 0 }),
		50*203+203*61,
		"the padding must be zero",
	)
}

func TestAdamClipsAndCorrectsItsBias(t *testing.T) {
	shape := NewShape(1, nil, 2)
	n := Network{shape, make([]float32, shape.Size())}
	adam := NewAdam(shape)
	g := NewGradient(shape, 1)

	g.Values[0] = 3
	g.Values[1] = -4 // clipped to 0.6 and -0.8
	norm, err := adam.Step(n, g, 0.1)
	require.NoError(t, err)
	assert.InDelta(t, 5, norm, 1e-12)
	assert.InDeltaSlice(t, []float32{-0.1, 0.1}, n.Weights[:2], 1e-7)

	g.Values[0] = 0.2
	g.Values[1] = 0
	_, err = adam.Step(n, g, 0.1)
	require.NoError(t, err)
	first := (0.9*0.1*0.6 + 0.1*0.2) / (1 - 0.9*0.9)
	second := (0.999*0.001*0.36 + 0.001*0.04) / (1 - 0.999*0.999)
	assert.InDelta(t, -0.1-0.1*first/math.Sqrt(second), n.Weights[0], 1e-6)

	g.Values[0] = float32(math.Inf(1))
	_, err = adam.Step(n, g, 0.1)
	assert.ErrorIs(t, err, ErrDiverged)
}

func TestChoicesAreLegalAndFollowTheProbabilities(t *testing.T) {
	shape := NewShape(1, nil, 4)
	n := Network{shape, make([]float32, shape.Size())}
	copy(n.Weights, []float32{9, 0, float32(2 * math.Log(3)), 9})
	inputs := NewInputs(shape)
	batch := NewBatch(shape, inputs, 1)
	for range 3 { // outgrows the capacity
		batch.Add(inputs.Add([]int32{0}, 0b0110))
	}
	require.NoError(t, batch.Forward(n, 0, 2))
	for u, want := range map[float32]int{0: 1, 0.249: 1, 0.251: 2, 1: 2} {
		picks := []kernels.Pick{{Row: 2, Draw: u}}
		batch.Sample(1, picks)
		assert.Equal(t, want, int(picks[0].Action))
	}
	assert.Equal(t, 2, batch.Greedy(2))
	var logProb, entropy [1]float32
	batch.Assess([]agent.Choice{{Row: 2, Action: 1}}, logProb[:], entropy[:])
	assert.InDelta(t, math.Log(0.25), logProb[0], 1e-6)
	assert.InDelta(t, -(0.25*math.Log(0.25) + 0.75*math.Log(0.75)), entropy[0], 1e-6)
}

func TestTheEntropysGradientHasItsWorkedValue(t *testing.T) {
	shape := NewShape(1, nil, 4)
	n := Network{shape, make([]float32, shape.Size())}
	for action, p := range []float64{0.5, 0.3, 0.2} {
		n.Weights[action] = float32(math.Log(p))
	}
	inputs := NewInputs(shape)
	batch := NewBatch(shape, inputs, 1)
	batch.Add(inputs.Add([]int32{0}, 0b0111))
	require.NoError(t, batch.Forward(n, 0, 1))
	assert.InDelta(t, 1.029653, batch.LogSums()[0]-batch.means[0], 1e-6)

	g := NewGradient(shape, 1)
	g.Compute(n, batch, []agent.Choice{{}}, agent.Slopes{LogProbs: []float32{0}, Entropies: []float32{-1}})
	assert.InDeltaSlice(t, []float32{0.168253, -0.052296, -0.115957, 0}, g.Values[:4], 1e-6)
}

func TestANetworkMayHaveOver64Outputs(t *testing.T) {
	shape := NewShape(2, []int{8}, 200)
	n := New(shape, rand.NewPCG(1, 2))
	inputs := NewInputs(shape)
	batch := NewBatch(shape, inputs, 2)
	batch.Add(inputs.AddWide([]int32{0}, []uint64{1 << 3, 0, 1 << 2, 0}))
	batch.Add(inputs.AddWide([]int32{1}, []uint64{0, 0, 0, 1 << 7}))
	gradient := NewGradient(shape, 2)
	adam := NewAdam(shape)
	for range 50 {
		require.NoError(t, batch.Forward(n, 0, 1))
		gradient.Compute(n, batch, []agent.Choice{{Row: 0, Action: 130}}, agent.Slopes{LogProbs: []float32{-1}})
		_, err := adam.Step(n, gradient, 0.01)
		require.NoError(t, err)
	}
	picks := []kernels.Pick{{Row: 0, Draw: 0}, {Row: 0, Draw: 0.1}, {Row: 1, Draw: 0.5}}
	batch.Sample(0, picks)
	assert.Equal(t, []int32{3, 130, 199}, []int32{picks[0].Action, picks[1].Action, picks[2].Action})
	assert.Equal(t, 130, batch.Greedy(0))
}
