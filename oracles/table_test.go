package oracles_test

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/oracles/conformance"
)

func TestOracleMatchesBruteForceOnTablesAndNamedValues(t *testing.T) {
	dir := t.TempDir()
	asking := 0
	rapid.Check(t, func(t *rapid.T) {
		env, worlds := envtest.RandomOfEither(t, dir)
		oracle, reports := solve(t, env)
		own := reports["oracle"][envs.All]
		require.InDelta(t, envtest.BruteForce(env, worlds, oracles.Value), own.Value, 1e-9)
		require.InDelta(t, own.Value, oracle.Earns(), 1e-9)
		if own.Asks > 0 {
			asking++
		}

		spec := env.Spec()
		hidden := rapid.IntRange(0, len(spec.Findings)-1).Draw(t, "hidden")
		reward := func(step *envs.Transition) float64 {
			return step.Value() + float64(spec.Value(step.Case, hidden)*(step.Action%2))/4
		}
		reads := envs.Reads{Seen: 1<<len(spec.Findings) - 1, Hidden: 1 << hidden}
		solution, err := oracles.Solve(env, reads, reward)
		require.NoError(t, err)
		require.InDelta(t, envtest.BruteForce(env, worlds, reward), solution.Earns(), 1e-9)
	})
	assert.Greater(t, asking, 15, "too few random environments reward a question")
}

// On held-out rows the oracle meets answers that no training row has, and other policies meet more.
func TestEveryFigureOfHeldOutRowsIsANumber(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		env, _ := envtest.RandomTable(t, dir)
		oracle, _ := solve(t, env)
		curious := func(s envs.InfoState) int {
			require.False(t, math.IsNaN(oracle.Entropy(s)))
			legal := env.Legal(s)
			for action := range legal.All() {
				require.LessOrEqual(t, oracle.Q(s, action), oracle.V(s)+1e-9)
			}
			return cmp.Or(legal&env.Spec().Questions(), legal).First()
		}
		report, err := oracle.HeldOut().Evaluate(curious, 0)
		require.NoError(t, err)
		assert.InDelta(t, min(env.Spec().MaxTurns-1, env.Spec().Questions().Len()), report[envs.All].Asks, 1e-9)
		assert.False(t, math.IsNaN(report[envs.All].Regret))
	})
}

const siteAndSize = `
name: small
ask_cost: 0.01
max_turns: 3
cases: {file: cases.csv, state: state, split: part%s}
findings: [{name: size, cost: 0.05}, {name: site}]
actions: [{name: wait}, {name: treat}]
states: [{name: well, group: low, utility: [1, 0]}, {name: ill, group: high, utility: [0, 1]}]
`

// Most rows are well, but most on the left are ill. There, size tells them apart.
func sitesAndSizes(t *testing.T, options string) *oracles.Oracle {
	table := "part,state,site,size\n" +
		strings.Repeat("train,well,right,small\ntrain,well,right,large\ntrain,well,right,huge\n", 4) +
		strings.Repeat("train,ill,left,large\n", 2) + "train,ill,left,tiny\ntrain,well,left,small\n" +
		"test,ill,left,huge\ntest,well,middle,small\n"
	env, err := envtest.FromTable(t.TempDir(), fmt.Sprintf(siteAndSize, options), table)
	require.NoError(t, err)
	oracle, _ := solve(t, env)
	return oracle
}

func TestAnUnseenAnswerGetsTheBestCommitOfTheStateBefore(t *testing.T) {
	oracle := sitesAndSizes(t, "")
	report, err := oracle.HeldOut().Evaluate(oracle.Action, 0)
	require.NoError(t, err)
	// It asks the site, and then the size. Huge alone would speak for waiting, but it treats, as on the left.
	assert.InDelta(t, 1-0.01-0.05, report[envs.High].Value, 1e-12)
	// No training row is in the middle, so it waits, as it would have before asking.
	assert.InDelta(t, 1-0.01, report[envs.Low].Value, 1e-12)
	// Two rows that are 0.05 apart have a standard error of half that.
	assert.InDelta(t, 0.025, oracle.HeldOut().StandardErrors(oracle.Action)[envs.All], 1e-9)
}

func TestTheOracleAsksOnlyWhereEnoughRowsRemain(t *testing.T) {
	for minRows, asks := range map[int]float64{4: 1.25, 6: 1.375, 7: 1, 16: 1, 17: 0} {
		oracle := sitesAndSizes(t, fmt.Sprint(", min_rows: ", minRows))
		report, err := oracle.Evaluate(oracle.Action, 0)
		require.NoError(t, err)
		assert.InDelta(t, asks, report[envs.All].Asks, 1e-12, minRows)
	}
}

// A prior over so many findings lists none of them. With a few of those findings, it lists them all.
func TestAPriorOfThirtyFindingsIsSolved(t *testing.T) {
	definition := func(findings int) envs.Definition {
		d := envs.Definition{
			Name:     "wide",
			AskCost:  0.01,
			MaxTurns: 3,
			Actions:  []envs.ActionDefinition{{Name: "wait"}, {Name: "treat"}},
			States: []envs.StateDefinition{
				{Name: "well", Group: "low", Utility: []float64{1, 0}},
				{Name: "ill", Group: "high", Utility: []float64{0, 1}},
			},
			Families: []envs.FamilyDefinition{
				{Name: "x", Prior: map[string]float64{"well": 0.7, "ill": 0.3}, Noise: 0.1},
			},
		}
		for f := range findings {
			given := map[string]float64{"ill": 0.21 + 0.7/float64(1+f)}
			finding := envs.FindingDefinition{Name: fmt.Sprint("f", f), Prevalence: 0.2, Given: given}
			d.Findings = append(d.Findings, finding)
		}
		return d
	}
	var values []float64
	for _, findings := range []int{4, 30} {
		env, err := envs.New(definition(findings))
		require.NoError(t, err)
		require.NoError(t, conformance.Check(env))
		oracle, reports := solve(t, env)
		assert.Equal(t, 1+2*findings+2*findings*(findings-1), oracle.Graph().Len())
		assert.Greater(t, reports["oracle"][envs.All].Asks, 1.0)
		values = append(values, oracle.Earns())
	}
	assert.InDelta(t, values[0], values[1], 1e-12, "the first findings are the only ones worth asking for")
}
