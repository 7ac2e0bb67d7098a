package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/analysis"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles/conformance"
	"github.com/rewardlab/rewardlab/sweep"
)

func TestTheEnvironmentConforms(t *testing.T) {
	env, err := newTitrate()
	require.NoError(t, err)
	assert.NoError(t, conformance.Check(env))
}

func TestTheStudyTestsAClaimOnItsOwnMetric(t *testing.T) {
	env, err := newTitrate()
	require.NoError(t, err)
	dir := t.TempDir()

	study, err := sweep.Load("study.yaml", sweep.LoadOptions{Envs: []envs.Env{env}})
	require.NoError(t, err)
	_, err = study.Run(t.Context(), sweep.Options{Dir: dir})
	require.NoError(t, err)
	stored, err := analysis.Load(dir)
	require.NoError(t, err)

	require.Len(t, stored.Claims(), 1)
	assert.Equal(t, 8, stored.Claims()[0].N)
	assert.NotZero(t, *stored.Claims()[0].Difference)
}

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"customenv": main}) }

func TestEveryCommandKnowsTheEnvironment(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata"})
}

// forgetful keeps only the last trial.
type forgetful struct{ envs.Dynamics }

func (f forgetful) Step(t *envs.Transition) {
	f.Dynamics.Step(t)
	t.To.Asked &^= t.From.Asked
	t.To.Present &^= t.From.Asked
}

func TestAStateThatForgetsDoesNotConform(t *testing.T) {
	env, err := newTitrate()
	require.NoError(t, err)
	env, err = envs.FromCases(forgetful{env}, []envs.WeightedCase{
		{Case: envs.Case{State: 0, Findings: 0b11111}, Weight: 1},
		{Case: envs.Case{State: 4, Findings: 0b10000}, Weight: 1},
	})
	require.NoError(t, err)
	assert.ErrorContains(t, conformance.Check(env), "forgets something learnt")
}

// onlyTrials is titrate without its prescriptions. Its last trial ends the episode.
type onlyTrials struct{ envs.Env }

func (e onlyTrials) Legal(s envs.InfoState) envs.Set { return (1<<doses - 1) &^ s.Asked << doses }

func (e onlyTrials) Step(t *envs.Transition) {
	e.Env.Step(t)
	t.Done = int(t.To.Turn) == e.Spec().MaxTurns
}

func loadIn(t *testing.T, env envs.Env) (*sweep.Study, error) {
	path := filepath.Join(t.TempDir(), "study.yaml")
	require.NoError(t, os.WriteFile(path, []byte("name: n\nenv: titrate\nseeds: 2\ntrain: {updates: 5}"), 0o666))
	return sweep.Load(path, sweep.LoadOptions{Envs: []envs.Env{env}})
}

func TestAnEpisodeMayBeAllQuestions(t *testing.T) {
	whole, err := newTitrate()
	require.NoError(t, err)
	env, err := envs.FromCases(onlyTrials{whole}, []envs.WeightedCase{
		{Case: envs.Case{State: 0, Findings: 0b11111}, Weight: 1},
		{Case: envs.Case{State: 4, Findings: 0b10000}, Weight: 1},
	})
	require.NoError(t, err)
	study, err := loadIn(t, env)
	require.NoError(t, err)
	dir := t.TempDir()
	progress, err := study.Run(t.Context(), sweep.Options{Dir: dir})
	require.NoError(t, err)
	assert.Equal(t, 2, progress.Trained)
	stored, err := analysis.Load(dir)
	require.NoError(t, err)
	summary := stored.Summary()
	asks := slices.IndexFunc(summary, func(row analysis.Summary) bool { return row.Metric == "asks" })
	assert.InDelta(t, trials+1, summary[asks].Mean, 1e-9)
}

func TestAMetricMayNotTakeACommonOnesName(t *testing.T) {
	env, err := newTitrate()
	require.NoError(t, err)
	env.Spec().Metrics[0].Name = "value"
	_, err = loadIn(t, env)
	assert.ErrorContains(t, err, `the metric "value" needs a name`)
}
