package rewards_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

func criteria(all ...map[string]any) rewards.TermSettings {
	return rewards.TermSettings{Term: "rubric", Weight: rewards.Flat(1), Options: map[string]any{"criteria": all}}
}

func TestARubricsMarks(t *testing.T) {
	reward, err := rewards.Settings{"r": criteria(
		map[string]any{"points": 6, "formula": "correct"},
		map[string]any{"points": 2, "formula": "asks > 0"},
		map[string]any{"points": -4, "formula": `action == "treat"`},
		map[string]any{"points": -1, "formula": "cost > 0"},
		map[string]any{"points": 9, "formula": "0 / cost", "states": []string{"well"}},
	)}.Build(twoSigns(t).Task)
	require.NoError(t, err)
	rubric := reward[0].Rubric
	marks := rubric.Mark(&envs.Transition{Case: envs.Case{State: 1}, Action: 1, Done: true})
	assert.Equal(t, rewards.Marks{Apply: 0b1111, Met: 0b0101}, marks)
	assert.InDelta(t, (6-4)/8.0, rubric.Score(marks), 1e-12)
	assert.Equal(t, envs.Set(0b1001), rubric.Passed(marks), "a penalty that is avoided has passed")
	assert.Zero(t, rubric.Score(rewards.Marks{Apply: 0b1100, Met: 0b0100}))
	assert.True(t, math.IsNaN(reward.Sum(&envs.Transition{Done: true})), "a formula that fails is not unmet")
}

func TestTermsThatDoNotFitAreRefused(t *testing.T) {
	asking := twoSigns(t)
	workflow, err := oracles.New(rapid.Custom(func(t *rapid.T) envs.Env {
		env, _ := envtest.RandomWorkflow(t)
		return env
	}).Example(1))
	require.NoError(t, err)
	for _, test := range []struct {
		oracle *oracles.Oracle
		rewards.TermSettings
		want string
	}{
		{asking, criteria(), "criteria: expected a list"},
		{
			asking,
			criteria(map[string]any{"points": 11, "formula": "true"}),
			"criteria[0].points: must be from -10 to 10",
		},
		{asking, criteria(map[string]any{"points": 1}), "criteria[0].formula: this key is required"},
		{
			asking,
			criteria(map[string]any{"points": 1, "formula": "corect"}),
			`criteria[0].formula: unknown name "corect"; did you mean "correct"?`,
		},
		{
			asking,
			criteria(map[string]any{"points": 1, "formula": "true", "states": []string{"il"}}),
			`criteria[0].states[0]: unknown state "il"`,
		},
		{
			asking,
			criteria(map[string]any{"points": -1, "formula": "true"}),
			"a case of adult in the state well has only negative criteria",
		},
		{asking, rewards.TermSettings{Term: "exam_f1", Weight: rewards.Flat(1)},
			"the states of two_signs have no `reference`"},
		{
			asking,
			rewards.TermSettings{Term: "submit_step", Weight: rewards.Flat(1)},
			"this term is for a workflow, and two_signs is none",
		},
		{workflow, rewards.TermSettings{Term: "information_gain", Weight: rewards.Flat(1)}, "and random is a workflow"},
		{workflow, formula("utility"), "and random is a workflow"},
	} {
		_, err := rewards.Settings{"x": test.TermSettings}.Build(test.oracle.Task)
		assert.ErrorContains(t, err, test.want)
	}
}
