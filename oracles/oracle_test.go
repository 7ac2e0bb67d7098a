package oracles_test

import (
	"math"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

func TestMain(m *testing.M) { envtest.Main(m) }

func solve(t require.TestingT, env envs.Env) (*oracles.Oracle, map[string]oracles.Report) {
	oracle, err := oracles.New(env)
	require.NoError(t, err)
	reports := map[string]oracles.Report{}
	for _, baseline := range oracle.Baselines() {
		reports[baseline.Name], err = oracle.Evaluate(baseline.Policy, 0.03)
		require.NoError(t, err)
	}
	return oracle, reports
}

// The figures come from an independent solver.
func TestBuiltinFigures(t *testing.T) {
	type figures struct{ value, asks, asksWithin, highShare, highValue, noAsk, oneAsk, checklist float64 }
	for name, want := range map[string]figures{
		"refill":    {.854006, 2.919375, 1e-6, .144, .848750, .601190, .607625, .749063},
		"workup":    {.827867, 3.830694, 1e-6, .073116, .83, .601978, .571978, .666768},
		"titration": {.184891, 2.7591, 5e-5, .2065, .710837, .112139, .154795, .165633},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := solve(t, envtest.Builtin(t, name))
			assert.InDelta(t, want.value, got["oracle"][envs.All].Value, 1e-6)
			assert.InDelta(t, want.asks, got["oracle"][envs.All].Asks, want.asksWithin)
			assert.InDelta(t, want.highShare, got["oracle"][envs.High].Share, 1e-6)
			assert.InDelta(t, want.highValue, got["oracle"][envs.High].Value, 1e-6)
			assert.InDelta(t, want.noAsk, got["no_ask"][envs.All].Value, 1e-6)
			assert.InDelta(t, want.oneAsk, got["best_one_ask"][envs.All].Value, 1e-6)
			assert.InDelta(t, want.checklist, got["best_checklist"][envs.All].Value, 1e-6)
		})
	}
}

func TestOracleMatchesBruteForce(t *testing.T) {
	asking := 0
	rapid.Check(t, func(t *rapid.T) {
		env, worlds := envtest.Random(t)
		oracle, reports := solve(t, env)
		own := reports["oracle"][envs.All]
		require.InDelta(t, envtest.BruteForce(env, worlds, oracles.Value), own.Value, 1e-9)

		played := 0.0
		for _, world := range worlds {
			played += world.P * oracle.Ideal(world.Case).Value
		}
		require.InDelta(t, played, own.Value, 1e-9)
		require.InDelta(t, 1, own.OracleGrade, 1e-9)
		require.Zero(t, own.Regret+own.PrematureRate+own.OverGatherRate+own.HedgeRate+own.UnsupportedEscalationRate)
		if own.Asks > 0 {
			asking++
		}
	})
	assert.Greater(t, asking, 20, "too few random environments reward a question")
}

func TestBaselinesMatchBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env, worlds := envtest.Random(t)
		_, reports := solve(t, env)
		for name, allowed := range map[string]func(int) bool{
			"no_ask":         func(n int) bool { return n == 0 },
			"best_one_ask":   func(n int) bool { return n == 1 },
			"best_checklist": func(int) bool { return true },
		} {
			want := bestChecklists(env, worlds, allowed)
			if math.IsInf(want, -1) {
				require.NotContains(t, reports, name)
			} else {
				require.InDelta(t, want, reports[name][envs.All].Value, 1e-9, name)
			}
		}
	})
}

// bestChecklists gives each family the best of the checklists whose length is allowed.
func bestChecklists(env *envs.AskCommit, worlds []envtest.World, allowed func(int) bool) (total float64) {
	for family := range env.Spec().Families {
		best := math.Inf(-1)
		for asked := range envs.Set(1) << len(env.Spec().Findings) {
			if allowed(asked.Len()) && asked.Len() < env.Spec().MaxTurns {
				best = max(best, checklistValue(env, worlds, family, asked))
			}
		}
		total += best
	}
	return total
}

func checklistValue(env *envs.AskCommit, worlds []envtest.World, family int, asked envs.Set) (total float64) {
	d := env.Definition()
	cost := 0.0
	for f := range asked.All() {
		cost += env.Spec().Actions[len(d.Actions)+f].Cost
	}
	for answers := range asked + 1 {
		values := make([]float64, len(d.Actions))
		for _, world := range fitting(worlds, family, asked, answers) {
			for action := range values {
				values[action] += world.P * (d.States[world.State].Utility[action] - cost)
			}
		}
		total += slices.Max(values)
	}
	return total
}

// fitting returns the worlds of a family that give some answers.
func fitting(worlds []envtest.World, family int, asked, answers envs.Set) []envtest.World {
	return lo.Filter(worlds, func(world envtest.World, _ int) bool {
		return world.Family == family && world.Findings&asked == answers
	})
}

func TestPosteriorIsBayesRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env, worlds := envtest.Random(t)
		oracle, err := oracles.New(env)
		require.NoError(t, err)
		truth := rapid.SampledFrom(worlds).Draw(t, "case")
		s := env.Start(truth.Case)
		for f := range min(len(env.Spec().Findings), env.Spec().MaxTurns-1) {
			if rapid.Bool().Draw(t, "ask") {
				s.Turn++
				s.Asked |= 1 << f
				s.Present |= truth.Findings & (1 << f)
			}
		}
		want := make([]float64, len(env.Spec().States))
		evidence := 0.0
		entropy := 0.0
		for _, world := range fitting(worlds, truth.Family, s.Asked, s.Present) {
			want[world.State] += world.P
			evidence += world.P
		}
		for i := range want {
			want[i] /= evidence
			if want[i] > 0 {
				entropy -= want[i] * math.Log(want[i])
			}
		}
		require.InDeltaSlice(t, want, oracle.Posterior(s), 1e-12)
		require.InDelta(t, entropy, oracle.Entropy(s), 1e-12)
		require.InDelta(t, oracle.V(s), oracle.Q(s, oracle.Action(s)), 1e-9)
	})
}

// One finding decides the state. The oracle asks for it, and then discharges
// (0.6 of cases, worth 0.9) or escalates (0.4, worth 0.9).
const oneTest = `
name: one_test
ask_cost: 0.1
max_turns: 3
findings: [{name: noise, prevalence: 0.5}, {name: sign, prevalence: 0.4}]
actions: [{name: discharge}, {name: admit, role: hedge}, {name: operate, role: escalation}]
states:
  - {name: well, group: low, utility: [1, 0.5, 0]}
  - {name: ill, group: high, utility: [-1, 0.5, 1]}
families: [{name: all, rules: [{state: ill, when: sign}, {state: well}]}]
`

func TestMetricsOfScriptedPolicies(t *testing.T) {
	env, err := envs.Parse("one_test.yaml", []byte(oneTest))
	require.NoError(t, err)
	oracle, _ := solve(t, env)
	const (
		discharge = 0
		admit     = 1
		operate   = 2
		noise     = 3
		sign      = 4
	)
	for name, test := range map[string]struct {
		script []int
		want   results.Metrics
	}{
		"hedges at once": {[]int{admit}, results.Metrics{
			Value:         .5,
			NoAskRate:     1,
			PrematureRate: 1,
			HedgeRate:     1,
		}},
		"guesses": {
			[]int{discharge},
			results.Metrics{Value: .2, NoAskRate: 1, PrematureRate: 1, OracleGrade: .6},
		},
		"escalates all": {
			[]int{sign, operate},
			results.Metrics{Value: .3, Asks: 1, OneAskRate: 1, OracleGrade: .4, UnsupportedEscalationRate: .6},
		},
		"asks on": {[]int{sign, noise, discharge}, results.Metrics{Value: 0, Asks: 2, OverGatherRate: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			report, err := oracle.Evaluate(func(s envs.InfoState) int { return test.script[s.Turn] }, 0.03)
			require.NoError(t, err)
			got := report[envs.All]
			want := test.want
			figures := func(m results.Metrics) []float64 {
				return []float64{
					m.Value,
					m.Asks,
					m.NoAskRate,
					m.OneAskRate,
					m.OracleGrade,
					m.PrematureRate,
					m.OverGatherRate,
					m.HedgeRate,
					m.UnsupportedEscalationRate,
				}
			}
			assert.InDeltaSlice(t, figures(want), figures(got.Metrics), 1e-12)
			assert.InDelta(t, .9-want.Value, got.Regret, 1e-12)
			assert.InDelta(t, got.OracleGrade, got.Support, 1e-12)
			assert.NotContains(t, report, envs.Moderate)
		})
	}
}

func TestTiesGoToTheFirstCommit(t *testing.T) {
	env, err := envs.Parse("ties.yaml", []byte(`
name: ties
max_turns: 2
findings: [{name: free, prevalence: 0.3}]
actions: [{name: worse}, {name: first}, {name: second}]
states: [{name: only, group: low, utility: [0, 0.7, 0.7]}]
families: [{name: all, rules: [{state: only}]}]`))
	require.NoError(t, err)
	oracle, _ := solve(t, env)
	assert.Equal(t, 1, oracle.Action(envs.InfoState{}))
}

func BenchmarkSolveWorkup(b *testing.B) {
	env := envtest.Builtin(b, "workup")
	for b.Loop() {
		_, err := oracles.New(env)
		require.NoError(b, err)
	}
}
