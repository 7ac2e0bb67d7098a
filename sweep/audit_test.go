package sweep_test

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/sweep"
)

func stored[T results.Row](t *testing.T, dir string) (rows []T) {
	t.Helper()
	for row, err := range results.Read[T](dir) {
		require.NoError(t, err)
		rows = append(rows, row)
	}
	return rows
}

func TestEachConditionGetsItsOwnAudit(t *testing.T) {
	study := load(t, header+`
arms:
  - name: credit
    sweep: {reward.information_gain: [0, 0.05, 0.1], train.scale_rewards: [group, none], train.beta: [0, 1]}
  - {name: unclipped, reward: {information_gain: {weight: 0.1, clip: false}}}
  - {name: two_phase, train: {schedule: two_phase}}`)
	audits := study.Audit()
	require.Len(t, audits, 13)
	for i, got := range audits {
		c := study.Conditions[i]
		alone, err := audit.Run(c.Reward(), lo.Must(c.Task().Oracle()), audit.Weighting{
			Weights: c.Reward().Weights(),
			Training: audit.Training{
				Estimator: audit.Estimator{ScalesGroups: c.Settings().Train.ScaleRewards == "group"},
			},
			Tolerance: 0.03,
		})
		require.NoError(t, err)
		assert.Equal(t, sweep.ConditionAudit{Condition: c, Audit: alone[0]}, got)
	}
}

func TestATermOfWeightZeroCanBeTuned(t *testing.T) {
	study := load(t, header+"train: {scale_rewards: none}\nreward: {flat: {term: expression, weight: 0, formula: 1}}")
	tunings, err := study.Tune("flat")
	require.NoError(t, err)
	assert.Equal(t, &[2]float64{0, 1}, tunings[study.Conditions[0]].SafeWeights)
}

func TestRunStoresTheAuditsAndKeepsThoseOfOtherArms(t *testing.T) {
	dir := t.TempDir()
	run(t, load(t, short, "seeds=1"), sweep.Options{Dir: dir})
	var shown []sweep.ConditionAudit
	later := load(
		t,
		short,
		"seeds=1",
		"arms=[{name: unaudited, reward: {ratio: {term: expression, formula: 'asks == 6 ? 1 / 0 : 0'}}}]",
	)
	show := func(audits []sweep.ConditionAudit) { shown = audits }
	_, err := later.Run(t.Context(), sweep.Options{Dir: dir, Audited: show})
	require.ErrorIs(t, err, sweep.ErrAllFailed)
	assert.ErrorContains(t, shown[0].Err, `"ratio"`)

	audits := stored[results.Audit](t, dir)
	require.Len(t, audits, 2)
	assert.Equal(
		t,
		[]any{"titration/credit", `{"information_gain":0.2,"outcome":1}`, int64(0)},
		[]any{audits[0].Condition, audits[0].Reward, audits[0].UnstablePoints},
	)
	assert.InDelta(t, .184891-.136797, audits[0].Regret, 2e-6)
	assert.Equal(t, int64(11), audits[1].UnstablePoints)
}

func TestARestoredPolicyHasItsStoredRegret(t *testing.T) {
	dir := t.TempDir()
	run(t, load(t, short, "seeds=2"), sweep.Options{Dir: dir})
	regrets := map[string]float64{}
	for _, row := range stored[results.Eval](t, dir) {
		if row.Update == 6 && row.Decoding == "greedy" && row.Group == "all" {
			regrets[row.RunID] = row.Regret
		}
	}
	require.Len(t, regrets, 6)
	for _, run := range stored[results.Run](t, dir) {
		task, policy, err := sweep.Restore(dir, run)
		require.NoError(t, err)
		roots, err := lo.Must(task.Oracle()).Tree(policy)
		require.NoError(t, err)
		losses := 0.0
		for branch := range roots[0].All() {
			losses += branch.Loss
		}
		assert.InDelta(t, regrets[run.RunID], losses, 1e-10, run.Condition)

		run.Env = "refill"
		_, _, err = sweep.Restore(dir, run)
		assert.ErrorContains(t, err, "has the environment refill as it was trained on")
	}
}
