package oracles

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
)

// The general solver prunes nothing, and knows no blocks.
func requireSameAsTheGeneralSolver(t require.TestingT, env envs.Env) {
	oracle, err := New(env)
	require.NoError(t, err)
	general, err := Solve(env, envs.Reads{}, Value)
	require.NoError(t, err)
	for node := range general.graph.Len() {
		state, actions := general.graph.Visit(node)
		if actions == 0 {
			continue
		}
		look := general.lookAt(state, node)
		_, bestUtility := general.best(look, actions&^oracle.questions)
		look.release()
		want := [...]float64{float64(general.Action(state)), general.V(state), bestUtility}
		got := [...]float64{float64(oracle.Action(state)), oracle.V(state), oracle.BestUtility(state)}
		if got != want {
			require.InDeltaSlice(t, want[:], got[:], 1e-12, "%+v", state)
		}
	}
}

func TestSolvingInBlocksChangesNothing(t *testing.T) {
	requireSameAsTheGeneralSolver(t, envtest.Builtin(t, "refill"))
	dir := t.TempDir()
	for seed := range 60 {
		rapid.Custom(func(t *rapid.T) bool {
			env, _ := envtest.RandomOfEither(t, dir)
			requireSameAsTheGeneralSolver(t, env)
			return true
		}).Example(seed)
	}
}
