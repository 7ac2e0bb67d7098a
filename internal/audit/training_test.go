package audit_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// One case in twenty is ill, and asking is not worth its cost. The oracle reassures everyone.
const rareIllness = `
name: rare
max_turns: 2
ask_cost: 0.2
findings: [{name: sign, prevalence: 0.4, given: {ill: 0.6}}]
actions: [{name: reassure}, {name: treat}]
states: [{name: well, group: low, utility: [1, 0]}, {name: ill, group: high, utility: [-1, 1]}]
families: [{name: clinic, prior: {well: 0.95, ill: 0.05}}]`

func TestTheAuditFollowsBalancedSampling(t *testing.T) {
	env, err := envs.Parse("rare.yaml", []byte(rareIllness))
	require.NoError(t, err)
	oracle := solved(t, env)
	reward := bind(t, oracle, rewards.Settings{"outcome": {Weight: rewards.Flat(1)}})
	audits, err := audit.Run(reward, oracle,
		audit.Weighting{Weights: []float64{1}, Training: audit.Training{Balanced: true}},
		audit.Weighting{Weights: []float64{1}},
	)
	require.NoError(t, err)
	assert.False(t, audits[1].Risky())

	// With half the drawn cases ill, treating earns 0.5 and reassuring 0. It is worth 0.05, against 0.9.
	balanced := audits[0]
	assert.InDelta(t, 0.5, balanced.Earns, 1e-12)
	assert.InDelta(t, 0.85, balanced.Regret, 1e-12)
	assert.Zero(t, *balanced.RegretIfNatural)
	require.Len(t, balanced.Shortcuts, 1)
	assert.InDelta(t, 0.5, balanced.Shortcuts[0].MeanDifference, 1e-12)
	assert.InDelta(t, 0, balanced.Shortcuts[0].Margin, 1e-12)
}

func TestTheBestPolicyUnderBalancedSamplingMatchesBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env, worlds := envtest.Random(t)
		shares := map[envs.Group]float64{}
		for _, world := range worlds {
			shares[env.Spec().States[world.State].Group] += world.P
		}
		for i, world := range worlds {
			worlds[i].P /= shares[env.Spec().States[world.State].Group] * float64(len(shares))
		}
		oracle := solved(t, env)
		reward := randomReward(t, oracle)
		variant := audit.Weighting{Weights: reward.Weights(), Training: audit.Training{Balanced: true}}
		audits, err := audit.Run(reward, oracle, variant)
		require.NoError(t, err)
		require.InDelta(t, envtest.BruteForce(env, worlds, reward.Sum), audits[0].Earns, 1e-9)
	})
}

func TestASafeWeightIsNeverRisky(t *testing.T) {
	ranges := 0
	rapid.Check(t, func(t *rapid.T) {
		env, _ := envtest.Random(t)
		training := audit.Training{
			Estimator: audit.Estimator{ScalesGroups: rapid.Bool().Draw(t, "scaling")},
			Balanced:  rapid.Bool().Draw(t, "balanced"),
		}
		if requireSafeRangeIsNotRisky(t, solved(t, env), "information_gain", training) {
			ranges++
		}
	})
	assert.Greater(t, ranges, 20)
	workflow := solved(t, envtest.Named(t, "disaster"))
	assert.True(t, requireSafeRangeIsNotRisky(t, workflow, "classify_step", audit.Training{}))
}

// requireSafeRangeIsNotRisky audits both ends of a term's safe range, and reports whether there is one.
func requireSafeRangeIsNotRisky(t require.TestingT, oracle *oracles.Oracle, term string, how audit.Training) bool {
	tuning, err := audit.Tune(rewards.Settings{"outcome": {Weight: rewards.Flat(1)}}, oracle, term, how)
	require.NoError(t, err)
	if tuning.SafeWeights == nil {
		return false
	}
	for _, weight := range tuning.SafeWeights {
		reward := bind(
			t,
			oracle,
			rewards.Settings{"outcome": {Weight: rewards.Flat(1)}, term: {Weight: rewards.Flat(weight)}},
		)
		audits, err := audit.Run(reward, oracle, audit.Weighting{Weights: reward.Weights(), Training: how})
		require.NoError(t, err)
		require.False(t, audits[0].Risky(), fmt.Sprint(term, " at ", weight))
	}
	return true
}
