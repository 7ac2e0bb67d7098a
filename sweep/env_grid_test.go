package sweep_test

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/sweep"
)

func loadRefill(set ...string) (*sweep.Study, error) {
	return sweep.LoadEnv("refill", sweep.LoadOptions{Set: set})
}

func TestEachPointOfAnEnvironmentsNumbersIsAnEnvironment(t *testing.T) {
	study, err := loadRefill(
		"sweep={env: {ask_cost: [1e-2, 0.03]}, env.states.high.utility.escalate: [2], train.beta: [0]}",
		"env.findings.bp_low.cost=0.5",
	)
	require.NoError(t, err)
	const rest = ",findings.bp_low.cost=0.5,states.high.utility.escalate=2]/default/train.beta=0"
	assert.Equal(t,
		[]string{"refill[ask_cost=0.01" + rest, "refill[ask_cost=0.03" + rest},
		lo.Map(study.Conditions, func(c *experiments.Condition, _ int) string { return c.Label() }))
	d := study.Conditions[0].Task().Env().(*envs.AskCommit).Definition()
	assert.Equal(t, []float64{0.01, 0.5, 2}, []float64{d.AskCost, *d.Findings[3].Cost, d.States[2].Utility[4]})
}

func TestAFaultInAnEnvironmentsSweepIsNamed(t *testing.T) {
	for flag, want := range map[string]string{
		"sweep.env.ask_cots=[1]":                     `unknown key "ask_cots"; did you mean "ask_cost"?`,
		"sweep.env.findings.bp_lo.prevalence=[1]":    `unknown entry of findings "bp_lo"; did you mean "bp_low"?`,
		"sweep.env.findings.bp_low.prevalence=[0,2]": "must be from 0 to 1, not 2",
		"sweep.env.ask_cost=[0.1,1e-1]":              "0.1 is listed twice",
		"sweep.env.name=[a]":                         "expected a finite number",
		"sweep.env=[refill]":                         "list environments under the study's `env`",
		"arms=[{name: a, sweep: {env.ask_cost: 1}}]": "only the study's own `sweep`",
	} {
		_, err := loadRefill(flag)
		assert.ErrorContains(t, err, want)
	}
}
