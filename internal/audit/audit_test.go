package audit_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

func solved(t require.TestingT, env envs.Env) *oracles.Oracle {
	oracle, err := oracles.New(env)
	require.NoError(t, err)
	return oracle
}

func bind(t require.TestingT, oracle *oracles.Oracle, terms rewards.Settings) rewards.Reward {
	reward, err := terms.Build(oracle.Task)
	require.NoError(t, err)
	return reward
}

func audited(t require.TestingT, oracle *oracles.Oracle, reward rewards.Reward, groupScaling bool) audit.Audit {
	audits, err := audit.Run(
		reward,
		oracle,
		audit.Weighting{Weights: reward.Weights(), Training: groupScaled(groupScaling)},
	)
	require.NoError(t, err)
	return audits[0]
}

var outcome = rewards.Settings{"outcome": {Weight: rewards.Flat(1)}}

// The figures come from an independent solver. NaN stands for one that it did not give.
func TestAuditAndTuningFigures(t *testing.T) {
	for name, want := range map[string]struct {
		points   int
		unstable []int // at the weights 0, 0.05, 0.1, 0.2 and 0.5
		values   []float64
		safe     []float64
	}{
		"refill": {
			15,
			[]int{14, 3, 0, 0, 0},
			[]float64{.854006, .854006, .854006, .835537, .820549},
			[]float64{0.07, 0.18},
		},
		"workup": {
			28,
			[]int{24, 9, 0, 0, 0},
			[]float64{.827867, .827867, .827867, .827245, .809691},
			[]float64{0.10},
		},
		"titration": {11, []int{11, 6, 1, 0, 0}, []float64{.184891, math.NaN(), .137547, .136797, math.NaN()}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			oracle := solved(t, envtest.Builtin(t, name))
			var variants []audit.Weighting
			for _, weight := range []float64{0, 0.05, 0.1, 0.2, 0.5} {
				variants = append(variants, audit.Weighting{Weights: []float64{weight, 1}, Training: groupScaled(true)})
			}
			audits, err := audit.Run(bind(t, oracle, rewards.Settings{
				"information_gain": {Weight: rewards.Flat(1)},
				"outcome":          {Weight: rewards.Flat(1)},
			}), oracle, variants...)
			require.NoError(t, err)
			for i, got := range audits {
				assert.Equal(t, []int{want.points, want.unstable[i]}, []int{got.DecisionPoints, got.UnstablePoints}, i)
				assert.Len(t, got.Shortcuts, got.UnstablePoints+got.UnstableCommits)
				if !math.IsNaN(want.values[i]) {
					assert.InDelta(t, want.values[i], got.Optimal[envs.All].Value, 1e-6, i)
					assert.InDelta(t, want.values[0]-want.values[i], got.Regret, 2e-6, i)
				}
			}
			without := audited(t, oracle, bind(t, oracle, outcome), true)
			assert.InDelta(t, without.BestPaid.Value, audits[0].BestPaid.Value, 1e-9)
			without.BestPaid = audits[0].BestPaid
			without.Earnings = audits[0].Earnings // Only these list the term.
			assert.Equal(t, audits[0], without, "weight 0 is the same as no term")

			tuning, err := audit.Tune(outcome, oracle, "information_gain", groupScaled(true))
			require.NoError(t, err)
			if want.safe == nil {
				assert.Nil(t, tuning.SafeWeights)
				assert.Contains(t, tuning.Reason, "loses at least")
			} else {
				assert.Equal(t, want.safe, tuning.SafeWeights[:len(want.safe)])
			}
		})
	}
}

func TestAShortcutCanWinMoreOftenAndStillCost(t *testing.T) {
	oracle := solved(t, envtest.Builtin(t, "workup"))
	scaled := audited(t, oracle, bind(t, oracle, outcome), true)
	first := scaled.Shortcuts[0]
	assert.Equal(
		t, []any{"chest_pain", "symptomatic_tx", map[string]bool{}}, []any{first.Family, first.Action, first.Evidence},
	)
	assert.InDeltaSlice(
		t,
		[]float64{1, .057730, -.229736, .229736},
		[]float64{first.Reach, first.Margin, first.MeanDifference, first.Cost},
		1e-6,
	)
	assert.IsNonIncreasing(t, func() (losses []float64) {
		for _, s := range scaled.Shortcuts { // the families are equally common
			losses = append(losses, math.Round(s.Reach*s.Cost*1e12))
		}
		return losses
	}())
	assert.Zero(t, scaled.UnstableUnscaled)
	unscaled := audited(t, oracle, bind(t, oracle, outcome), false)
	assert.False(t, unscaled.Risky())
}

func TestARewardThatPaysForEveryQuestionAsksEverything(t *testing.T) {
	d := envtest.Builtin(t, "refill").Definition()
	d.MaxTurns = 13 // room for all 12 findings
	env, err := envs.New(d)
	require.NoError(t, err)
	oracle := solved(t, env)
	got := audited(
		t,
		oracle,
		bind(t, oracle, rewards.Settings{"outcome": {Weight: rewards.Flat(1)}, "chatty": formula("0.05 * asks")}),
		true,
	)
	assert.InDelta(t, 1, got.Optimal[envs.All].AskShares[12], 1e-12)
	relevant := float64(env.Spec().Families[0].Relevant.Len()+env.Spec().Families[1].Relevant.Len()) / 2
	assert.InDelta(t, 12-relevant, got.IrrelevantAsks, 1e-9)
	assert.InDelta(t, 0.03*(12-2.919375), got.Regret, 1e-6)
}

func TestTuningSaysWhatEndsTheRange(t *testing.T) {
	oracle := twoSigns(t)
	for want, test := range map[string]struct {
		formula string
		credit  float64
		scaled  bool
		safe    *[2]float64
	}{
		// Waiting at once is worth 0.5 against the oracle's 0.85, and a tie goes to the commit.
		"at 0.35 the reward's best policy loses 0.350": {"asks == 0", 0, false, &[2]float64{0, 0.34}},
		// It wins on every well case once it earns ln 2 - 0.2 = 0.493, the most that asking does there.
		"at 0.50 a point is unstable":                                     {"asks == 0", 1, true, &[2]float64{0, 0.49}},
		"1 is the highest weight tried":                                   {"1", 0, false, &[2]float64{0, 1}},
		"every weight leaves unstable points or commits; the fewest is 1": {"1", 0, true, nil},
	} {
		terms := rewards.Settings{
			"outcome":          {Weight: rewards.Flat(1)},
			"information_gain": {Weight: rewards.Flat(test.credit)},
			"own":              formula(test.formula),
		}
		tuning, err := audit.Tune(terms, oracle, "own", groupScaled(test.scaled))
		require.NoError(t, err)
		assert.Equal(t, audit.Tuning{SafeWeights: test.safe, Reason: want}, tuning)
	}
}

func TestARewardThatCannotBeSolvedIsRefused(t *testing.T) {
	oracle := twoSigns(t)
	reward := bind(t, oracle, rewards.Settings{"outcome": {Weight: rewards.Flat(1)}, "ratio": formula("1 / asks")})
	_, err := audit.Run(reward, oracle, audit.Weighting{Weights: reward.Weights()})
	assert.ErrorContains(t, err, `reward term "ratio": the reward is not finite`)

	reward[1].Reward = func(*envs.Transition) float64 { panic("a user's bug") }
	_, err = audit.Run(reward, oracle, audit.Weighting{Weights: reward.Weights()})
	assert.ErrorContains(t, err, "a user's bug")
}

// episodeReward plays the oracle on a case, but commits to `action` if it gets to
// `at`. It reports whether it did.
func episodeReward(
	oracle *oracles.Oracle,
	reward rewards.Reward,
	c envs.Case,
	at envs.InfoState,
	action int,
) (earned float64, reached bool) {
	for step := (envs.Transition{Case: c, To: oracle.Env().Start(c)}); !step.Done; {
		step.From = step.To
		step.Action = oracle.Action(step.To)
		if step.From == at {
			step.Action = action
			reached = true
		}
		oracle.Env().Step(&step)
		earned += reward.Sum(&step)
	}
	return earned, reached
}

// loneAdvantage simulates groups of 8 in which one episode deviates, and returns
// the mean of its GRPO advantage, and that mean's standard error.
func loneAdvantage(oracle *oracles.Oracle, reward rewards.Reward, at *oracles.Branch, action int) (mean, se float64) {
	var advantages []float64
	source := rand.NewPCG(1, 2)
	for range 600 {
		c := oracle.Env().Draw(envs.All, source)
		deviated, reached := episodeReward(oracle, reward, c, at.State, action)
		followed, _ := episodeReward(oracle, reward, c, at.State, at.Action)
		if reached {
			groupMean, deviation := stat.MeanStdDev(append(slices.Repeat([]float64{followed}, 7), deviated), nil)
			advantages = append(advantages, (deviated-groupMean)/(deviation+1e-4))
		}
	}
	if len(advantages) < 50 {
		return 0, math.Inf(1)
	}
	mean, deviation := stat.MeanStdDev(advantages, nil)
	return mean, max(deviation, 1) / math.Sqrt(float64(len(advantages)))
}

func TestMarginsForetellALoneEpisodesAdvantage(t *testing.T) {
	signs := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		env, _ := envtest.Random(t)
		oracle := solved(t, env)
		reward := randomReward(t, oracle)
		margins, err := audit.Margins(oracle, reward)
		require.NoError(t, err)
		for branch, byAction := range margins {
			for action, margin := range byAction {
				mean, se := loneAdvantage(oracle, reward, branch, action)
				if math.Abs(mean) > 4*se {
					require.Equal(t, mean > 0, margin > 0, "margin %g, advantage %g", margin, mean)
					require.NotZero(t, margin)
					signs[margin > 0]++
				}
			}
		}
	})
	t.Logf("compared %d positive and %d negative margins", signs[true], signs[false])
	assert.Greater(t, min(signs[true], signs[false]), 30)
}

func BenchmarkAuditWorkup(b *testing.B) {
	env := envtest.Builtin(b, "workup")
	for b.Loop() {
		oracle := solved(b, env)
		audited(
			b,
			oracle,
			bind(
				b,
				oracle,
				rewards.Settings{"outcome": {Weight: rewards.Flat(1)}, "information_gain": {Weight: rewards.Flat(0.2)}},
			),
			true,
		)
	}
}

func groupScaled(scales bool) audit.Training {
	return audit.Training{Estimator: audit.Estimator{ScalesGroups: scales}}
}
