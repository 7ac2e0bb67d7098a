package compact

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/network"
)

func newTestPolicy(t *testing.T) *Policy {
	t.Helper()
	env := envtest.Builtin(t, "titration")
	return New(env, network.New(Shape(env.Spec(), []int{3}, false), rand.NewPCG(1, 2)))
}

var firstAction = []agent.Choice{{Row: 0, Action: 0}}

// assess starts a batch of one decision, and returns what the policy makes of the first action.
func assess(t *testing.T, policy agent.Policy, temperature float64) (logProb, referenceLogProb float32) {
	t.Helper()
	policy.Begin(agent.Plan{Episodes: 1, Temperature: temperature, Learning: true})
	require.NoError(t, policy.Predict([]agent.View{{}}, make([]int32, 1)))
	assessment, err := policy.Assess(firstAction)
	require.NoError(t, err)
	return assessment.LogProbs[0], assessment.ReferenceLogProbs[0]
}

func TestEqualViewsShareARow(t *testing.T) {
	policy := newTestPolicy(t)
	policy.Begin(agent.Plan{Episodes: 3, Temperature: 1})
	rows := make([]int32, 3)
	require.NoError(t, policy.Predict([]agent.View{{}, {Phase: agent.Exploiting}, {}}, rows))
	assert.Equal(t, []int32{0, 1, 0}, rows)
}

func TestLearningMovesThePolicyButNotItsReferenceOrItsClones(t *testing.T) {
	policy := newTestPolicy(t)
	earlier := policy.Clone()
	before, _ := assess(t, policy, 1)
	_, err := policy.Learn(firstAction, agent.Slopes{LogProbs: []float32{-1}}, 0.1)
	require.NoError(t, err)

	assessment, err := policy.Assess(firstAction)
	require.NoError(t, err)
	assert.Greater(t, assessment.LogProbs[0], before)
	assert.Equal(t, before, assessment.ReferenceLogProbs[0])

	unchanged, _ := assess(t, earlier, 1)
	assert.Equal(t, before, unchanged)
	later, reference := assess(t, policy.Clone(), 1)
	assert.Equal(t, assessment.LogProbs[0], later)
	assert.Equal(t, before, reference)
}

func TestTheReferenceFollowsTheTemperature(t *testing.T) {
	policy := newTestPolicy(t)
	cold, _ := assess(t, policy, 0.01)
	hot, reference := assess(t, policy, 2)
	assert.NotEqual(t, cold, hot)
	assert.Equal(t, hot, reference)
}

func TestStoredWeightsAreThePolicy(t *testing.T) {
	policy := newTestPolicy(t)
	own := policy.Network()
	tensors := policy.Weights()
	require.Len(t, tensors, 4)
	assert.Equal(t, "layers.1.weight", tensors[2].Name)
	assert.Equal(t, []int{9, 3}, tensors[2].Shape)
	last := own.Shape[1]
	for input := range 3 {
		assert.Equal(t, own.Weights[last.Offset+input*last.Cols+8], tensors[2].Values[8*3+input])
	}

	restored, err := FromWeights(own.Shape, tensors)
	require.NoError(t, err)
	assert.Equal(t, own, restored)
	_, err = FromWeights(own.Shape, slices.Delete(tensors, 3, 4))
	assert.ErrorContains(t, err, "layer 1")
}

func TestAPolicyLearnsNothingFromTheOneWhoseMemoryItGets(t *testing.T) {
	first := newTestPolicy(t)
	shape := first.Network().Shape
	for seed := range uint64(5) { // A pool may drop what it is given, so this tries several times.
		start := network.New(shape, rand.NewPCG(seed, 3))
		want, _ := assess(t, New(first.env, start), 1)
		assess(t, first, 1)
		first.Release()

		got, reference := assess(t, New(first.env, start), 1)
		assert.Equal(t, want, got)
		assert.Equal(t, want, reference)
	}
}
