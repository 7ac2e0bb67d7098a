package advice_test

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/app/advice"
)

// No test here loads the model. Those of a twin that clones one are in python/model_tests.
const model = "policy.model=some/model"

func TestATwinTriesStepSizesInProportionToTheModels(t *testing.T) {
	study := load(t, model, "train.scale_rewards=batch", "train.learning_rate=6e-4", "train.cases=32",
		"train.updates=15", "start.stop=[0.7]")
	a, err := tryAudit(t.Context(), study, experiments.CPU(2))
	require.NoError(t, err)
	f := a.Forecast
	assert.Equal(t, advice.FromTeacher, f.Twin.Start)
	sizes := f.Twin.StepSizes
	rates := lo.Map(sizes, func(size advice.StepSize, _ int) float64 { return size.LearningRate })
	assert.InDeltaSlice(t, []float64{2e-3, 6e-3, 2e-2}, rates, 1e-12)
	assert.Equal(t, advice.StepSize{LearningRate: rates[1], Outcome: f.Outcome, Value: f.Value}, sizes[1])

	// So few updates are enough only at a large step size.
	assert.Equal(t, advice.Fails, sizes[0].Outcome)
	assert.Equal(t, advice.Reaches, sizes[2].Outcome)
	assert.Contains(t, f.Twin.String(), "The answer depends on the step size")

	assert.Equal(t, advice.Unsure, a.Verdict)
	assert.Subset(t, kindsOf(a), []advice.UntestedKind{advice.UntestedStarts, advice.UntestedStepSize})

	row, err := a.Row()
	require.NoError(t, err)
	assert.Contains(t, row.Settings, "some/model", "the forecast is stored as the model's")
	assert.Contains(t, row.Twin, `"depends":true`)
}

func TestATwinThatHasNotClonedTheModelIsNeverApproved(t *testing.T) {
	a := auditOf(t, model, "train.learning_rate=1e-3", "train.cases=32")
	require.Equal(t, advice.Reaches, a.Forecast.Outcome)
	require.False(t, a.Forecast.Twin.Depends)
	assert.Equal(t, advice.Unsure, a.Verdict)
	assert.Equal(t, []advice.UntestedKind{advice.UntestedStarts}, kindsOf(a))
	assert.Equal(t, advice.Reaches, a.OfReward())
}

func TestTheCompactNetworkHasNoTwin(t *testing.T) {
	assert.Nil(t, forecast(t).Twin)
}

func TestASearchOnATwinLeavesTheLearningRateAlone(t *testing.T) {
	device := &watchedCPU{Device: experiments.CPU(2)}
	found, err := tune(t.Context(), t, advice.TuneOptions{Runs: 60, Device: device}, model)
	require.NoError(t, err)
	assert.NotContains(t, found.Settings, "train.learning_rate")
	assert.Len(t, found.Twin.StepSizes, 3)
	runs := lo.Flatten(device.calls)
	assert.LessOrEqual(t, len(runs), 60)
	rates := lo.UniqMap(runs, func(run experiments.Run, _ int) float64 {
		return run.Condition.Settings().Train.LearningRate
	})
	assert.ElementsMatch(t, []float64{1e-3, 3e-3, 1e-2}, rates)

	_, err = tune(t.Context(), t, advice.TuneOptions{Runs: 60, Device: device}, model,
		"tune={train.learning_rate: {from: 1e-4, to: 1e-3}}")
	assert.ErrorContains(t, err, "its twin can say nothing")
}
