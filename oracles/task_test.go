package oracles_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles"
)

// unsolved passes a small environment off as too large.
type unsolved struct{ *envs.AskCommit }

func (unsolved) TooLarge() error { return errors.New("too large to solve") }

func TestATaskWithoutAnOracleHasTheSameBeliefsAndValues(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		env, _ := envtest.RandomOfEither(t, dir)
		if rapid.Bool().Draw(t, "yes or no") {
			env, _ = envtest.Random(t)
		}
		oracle, err := oracles.New(env)
		require.NoError(t, err)
		task, err := oracles.NewTask(unsolved{env})
		require.NoError(t, err)
		_, err = task.Oracle()
		require.ErrorIs(t, err, oracles.ErrNoOracle)

		asksAll := func(s envs.InfoState) int { return slices.Max(slices.Collect(env.Legal(s).All())) }
		require.NoError(t, oracle.Walk(asksAll, func(_ float64, step *envs.Transition) {
			assert.InDeltaSlice(t, oracle.Posterior(step.From), task.Posterior(step.From), 1e-9)
			assert.InDelta(t, oracle.Entropy(step.From), task.Entropy(step.From), 1e-9)
			assert.InDelta(t, oracle.BestUtility(step.From), task.BestUtility(step.From), 1e-9)
		}))
		want, err := oracle.Evaluate(oracle.Action, 0)
		require.NoError(t, err)
		got, err := task.Evaluate(oracle.Action, 0)
		require.NoError(t, err)
		require.Len(t, got, len(want))
		for risk, metrics := range got {
			assert.InDelta(t, want[risk].Share, metrics.Share, 1e-9)
			assert.InDelta(t, want[risk].Value, metrics.Value, 1e-9)
			assert.InDeltaSlice(t, want[risk].AskShares, metrics.AskShares, 1e-9)
			assert.True(t, math.IsNaN(metrics.Regret) && math.IsNaN(metrics.PrematureRate))
		}
	})
}

func TestASampleStandsForRulesOfManyFindings(t *testing.T) {
	names := lo.Times(30, func(f int) string { return fmt.Sprint("f", f) })
	env, err := envs.Parse("many.yaml", fmt.Appendf(nil, `
name: many
max_turns: 12
findings: [{prevalence: 0.05, name: %s}]
actions: [{name: wait}]
states: [{name: well, group: low, utility: [1]}, {name: ill, group: high, utility: [0]}]
families: [{name: all, noise: 0.1, rules: [{when: %s, state: ill}, {state: well}]}]
`, strings.Join(names, "}, {prevalence: 0.05, name: "), strings.Join(names, " or ")))
	require.NoError(t, err)
	require.Len(t, env.Spec().Warnings, 1)
	task, err := oracles.NewTask(env)
	require.NoError(t, err)
	assert.InDelta(t, math.Pow(0.95, 30), task.Share(envs.Low), 0.005)

	reportsOne := envs.InfoState{Turn: 1, Evidence: envs.Evidence{Asked: 1, Present: 1}}
	assert.InDelta(t, math.Pow(0.95, 30)*0.1/(0.95*0.1+0.05*0.9), task.Posterior(reportsOne)[0], 0.012)
}
