package audit_test

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/rewards"
)

func TestTheBestPaidPolicyEarnsTheMostAndIsWorthTheLeast(t *testing.T) {
	worse := 0
	rapid.Check(t, func(t *rapid.T) {
		env, _ := envtest.Random(t)
		oracle := solved(t, env)
		reward := randomReward(t, oracle)
		training := audit.Training{
			Balanced:  rapid.Bool().Draw(t, "balanced"),
			Estimator: audit.Estimator{Discount: rapid.SampledFrom([]float64{0, 0.2}).Draw(t, "discount")},
		}
		audits, err := audit.Run(reward, oracle, audit.Weighting{Weights: reward.Weights(), Training: training})
		require.NoError(t, err)
		a := audits[0]
		bestPaid := a.Earnings.BestPaid
		require.InDelta(t, a.Earns, bestPaid.Total, 1e-6)
		require.LessOrEqual(t, a.Earnings.BestValue.Total, a.Earns+1e-9)
		require.LessOrEqual(t, a.BestPaid.Value, a.Optimal[envs.All].Value+1e-3)
		for term, byAction := range bestPaid.ByAction {
			require.InDelta(t, bestPaid.Terms[term], lo.Sum(lo.Values(byAction)), 1e-9)
		}
		worse += lo.Ternary(a.BestPaid.Regret > a.Regret+1e-3, 1, 0)
	})
	assert.Positive(t, worse, "no reward had a tie")
}

func TestASampledPayoutIsNearTheExactOne(t *testing.T) {
	oracle := solved(t, envtest.Builtin(t, "refill"))
	reward := bind(
		t,
		oracle,
		rewards.Settings{"outcome": {Weight: rewards.Flat(1)}, "information_gain": {Weight: rewards.Flat(0.2)}},
	)
	noAsk := oracle.Baselines()[1].Policy
	training := audit.Training{Balanced: true}
	exact, err := audit.Payouts(reward, oracle, training, oracle.Action, noAsk)
	require.NoError(t, err)
	sampled, err := audit.SampledPayouts(oracle, reward, training, oracle.Action, noAsk, noAsk)
	require.NoError(t, err)

	assert.InDeltaMapValues(t, exact[0].Terms, sampled[0].Terms, 0.01)
	assert.InDeltaMapValues(t, exact[0].ByAction["information_gain"], sampled[0].ByAction["information_gain"], 0.01)
	assert.True(t, sampled[0].Exceeds(audit.MeanPayout(sampled[1:])))
	assert.False(t, sampled[1].Exceeds(sampled[2]), "the cases are the same")
}

func TestATermThatPaysOnlyOnARareEpisodeIsNotConstant(t *testing.T) {
	oracle := solved(t, envtest.Builtin(t, "refill"))
	reward := bind(t, oracle, rewards.Settings{
		"format": {Weight: rewards.Flat(1)},
		"never":  formula("asks > 50"),
		"always": formula("3"),
		"rare":   formula(`asks == 9 and present("nsaid_use") and not asked("nsaid_use") and action == "continue"`),
	})
	constant, err := audit.ConstantTerms(reward, oracle)
	require.NoError(t, err)
	assert.Equal(t, []string{"always", "never"}, constant)
}
