package advice_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/sweep"
)

// collapsing is a condition in which group scaling teaches the policy to ask nothing.
var collapsing = []string{"train.scale_rewards=group", "train.beta=0", "train.updates=200"}

func remediesOf(t *testing.T, a audited, runs int) []records.Remedy {
	t.Helper()
	require.True(t, a.NeedsRemedy())
	require.NoError(t, a.auditor.FindRemedies(t.Context(), a.Assessment, runs, advice.RemedyProgress{
		Trained: func(int) {}, Searching: func(sweep.Changes) {},
	}))
	assert.LessOrEqual(t, a.RemedyRuns, runs)
	return a.Remedies
}

func flagsOf(remedy records.Remedy) []string {
	return lo.MapToSlice(remedy.Set, func(key string, value any) string {
		return key + "=" + string(lo.Must(json.Marshal(value)))
	})
}

func TestACureReachesWhenItIsPassedToSet(t *testing.T) {
	inAnArm := "arms=[{name: own, train: {scale_rewards: group}, reward: {information_gain: 0}}]"
	for _, set := range [][]string{collapsing, chatty, append([]string{inAnArm}, collapsing...)} {
		remedies := remediesOf(t, auditOf(t, set...), 180)
		require.NotEmpty(t, remedies, set)
		require.True(t, remedies[0].Cures, set)
		assert.Equal(
			t,
			advice.Reaches,
			auditOf(t, slices.Concat(set, flagsOf(remedies[0]))...).Verdict,
			remedies[0].Set,
		)
		for _, remedy := range remedies {
			assert.True(t, remedy.Cures || *remedy.CILow > 0, remedy.Set)
		}
	}
}

func TestRemediesKeepTheStartAndAreConfirmedOnSeedsOfTheirOwn(t *testing.T) {
	device := &watchedCPU{Device: experiments.CPU(2)}
	a, err := tryAudit(t.Context(), load(t, slices.Concat(learnable, collapsing)...), device)
	require.NoError(t, err)
	device.calls = nil
	require.NotEmpty(t, remediesOf(t, a, 60))

	runs := lo.Flatten(device.calls)
	assert.Len(t, runs, a.RemedyRuns)
	for _, run := range runs {
		require.Equal(t, runs[0].Condition.Settings().Start, run.Condition.Settings().Start)
	}
	last := len(device.calls) - 1
	assert.Empty(t, lo.Intersect(seedsOf(device.calls[:last]), seedsOf(device.calls[last:])))
}

func TestTheSmallestBudgetIsKept(t *testing.T) {
	remedies := remediesOf(t, auditOf(t, collapsing...), advice.MinRemedyRuns)
	require.Len(t, remedies, 1)
	assert.Equal(t, 8, remedies[0].Seeds)
}

func TestNothingIsAdvisedWhereNothingHelps(t *testing.T) {
	a := auditOf(t, "start.stop=[1]", "train.updates=1", "train.learning_rate=1e-9")
	assert.Empty(t, remediesOf(t, a, 60))
	assert.Positive(t, a.RemedyRuns)
}

func TestACureOfAnUnsolvedHackMustBeSolved(t *testing.T) {
	remedies := remediesOf(t, unsolved(t, load(t, append(chatty, learnable...)...)), 60)
	require.NotEmpty(t, remedies)
	require.True(t, remedies[0].Cures)
	assert.NotEqual(t, advice.Hackable, exactly(t, append(chatty, flagsOf(remedies[0])...)...).Verdict)
}

func TestATwinWithoutTheModelsStartsCuresNothing(t *testing.T) {
	remedies := remediesOf(t, auditOf(t, append([]string{model, "train.learning_rate=1e-3"}, collapsing...)...), 90)
	require.NotEmpty(t, remedies)
	assert.Contains(t, remedies[0].Caveats, records.TwinUnsure)
	for _, remedy := range remedies {
		assert.False(t, remedy.Cures)
		assert.NotContains(t, remedy.Set, "train.learning_rate")
	}
}

func TestAnInterruptedSearchAdvisesNothing(t *testing.T) {
	a := auditOf(t, collapsing...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := a.auditor.FindRemedies(ctx, a.Assessment, 180, advice.RemedyProgress{Trained: func(trained int) {
		if trained == 5 {
			cancel()
		}
	}})
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, a.Remedies)
}

// The held-out rows have the opposite of the training rows' states, so whatever learns those does harm.
func TestMemorisingATableIsNoCure(t *testing.T) {
	dir := t.TempDir()
	table := "split,state,side,left,right\n" +
		sidesRows("train", 3, func(_, left, _ int) bool { return left == 1 }) +
		sidesRows("test", 3, func(_, left, _ int) bool { return left == 0 })
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cases.csv"), []byte(table), 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sides.yaml"), []byte(sidesDefinition), 0o666))
	a := auditOf(t, "env="+filepath.Join(dir, "sides.yaml"), "start.stop=[0.9]", "train.learning_rate=0.0002")
	assert.Empty(t, remediesOf(t, a, 60))
}
