package compact

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/network"
)

func TestTheReferenceIsRightAfterTheCatalogueHasGrownAndBeenEmptied(t *testing.T) {
	env := envtest.Builtin(t, "workup")
	policy := New(env, network.New(Shape(env.Spec(), []int{8}, false), rand.NewPCG(1, 2)))
	random := rand.New(rand.NewPCG(3, 4))
	views := make([]agent.View, 5000)
	rows := make([]int32, len(views))
	choices := make([]agent.Choice, len(views))
	policy.Begin(agent.Plan{})
	firstEdition := policy.views.edition
	for range 10 {
		for i := range views {
			asked := envs.Set(random.Uint64N(1 << 18))
			views[i].State.Evidence = envs.Evidence{Asked: asked, Present: asked & envs.Set(random.Uint64())}
		}
		policy.Begin(agent.Plan{Episodes: len(views), Temperature: 1, Learning: true})
		require.NoError(t, policy.Predict(views, rows))
		for i, row := range rows {
			choices[i].Row = row
		}
		assessment, err := policy.Assess(choices)
		require.NoError(t, err)
		require.Equal(t, assessment.LogProbs, assessment.ReferenceLogProbs)
	}
	assert.Equal(t, firstEdition+1, policy.views.edition)
}

func TestAWorkflowsStatesShareARowOnlyIfTheirInputsAreEqual(t *testing.T) {
	workflow := envtest.Named(t, "disaster").(*envs.Workflow)
	graph, err := workflow.Graph(envs.Reads{})
	require.NoError(t, err)
	merged := 0
	for node := 0; node < graph.Len(); node += 97 {
		state, legal := graph.Visit(node)
		observed := workflow.Observed(state)
		require.Equal(t, legal, workflow.Legal(observed))
		require.Equal(t, workflow.Inputs(nil, state), workflow.Inputs(nil, observed))
		if legal.Len() > 1 {
			require.Equal(t, observed, workflow.ObservedByPolicy(state))
		} else {
			require.Equal(t, legal, workflow.Legal(workflow.ObservedByPolicy(state)))
		}
		if observed != state {
			merged++
		}
	}
	assert.Positive(t, merged)
}
