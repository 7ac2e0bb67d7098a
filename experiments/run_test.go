package experiments

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// playedCases returns the cases that an update plays.
func playedCases(t *testing.T, c *Condition, seed int64, update int) (cases []envs.Case) {
	t.Helper()
	run := Run{c, seed}
	policy := c.newPolicy(run.InitialNetwork())
	played, err := newPlayer(run, policy).play(policy, update, nil)
	require.NoError(t, err)
	for _, queued := range played.Cases {
		cases = append(cases, queued.Case)
	}
	return cases
}

func TestAnUpdateDoesNotAllocate(t *testing.T) {
	small := func(s *settings.Settings) { s.Train.Cases = 4 } // so that no batch must grow
	for _, c := range []*Condition{
		condition(t, "workup", credit, func(s *settings.Settings) {
			s.Reward["value_of_information"] = rewards.TermSettings{Weight: rewards.Flat(1)}
			s.Train.NumIterations = 2
		}, small),
		condition(t, "refill", twoPhase, func(s *settings.Settings) {
			s.Train.ScaleRewards = "batch"
			s.Train.CasePool = 100
		}, small),
		condition(t, "refill", fadingCredit, estimatedBy("reinforce_plus_plus"), small, func(s *settings.Settings) {
			s.Train.NumIterations = 2
			s.Train.ImportanceSamplingLevel = "sequence"
			s.Train.EntropyCoef = rewards.Ramp{From: 0.1}
		}),
	} {
		assert.Zero(t, envtest.Allocations(func() func() {
			trainer := fresh(c, 0)
			update := 0
			return func() {
				for range 20 {
					if err := trainer.update(update); err != nil {
						t.Error(err)
					}
					update++
				}
			}
		}))
	}
}

func TestArmsOfOneSeedSeeTheSameCases(t *testing.T) {
	asking := fresh(condition(t, "refill", twoPhase), 3)
	silent := fresh(condition(t, "refill", func(s *settings.Settings) { s.Train.LearningRate = 0.1 }), 3)
	for update := range 5 {
		assert.NotEqual(t, advance(t, asking, update).Asks, advance(t, silent, update).Asks)
		assert.Equal(t, asking.player.batch.groups, silent.player.batch.groups)
	}
	c := condition(t, "refill")
	assert.NotEqual(t, playedCases(t, c, 3, 5), playedCases(t, c, 4, 5))
}

func TestCasePoolAndBalancedSampling(t *testing.T) {
	pooled := condition(t, "workup", func(s *settings.Settings) { s.Train.CasePool = 10 })
	balanced := condition(t, "workup", func(s *settings.Settings) { s.Train.CaseSampling = "balanced" })
	seen := map[envs.Case]bool{}
	var byGroup [envs.All]int
	for update := range 6 {
		for _, drawn := range playedCases(t, pooled, 0, update) {
			seen[drawn] = true
		}
		for _, drawn := range playedCases(t, balanced, 0, update) {
			byGroup[balanced.spec.States[drawn.State].Group]++
		}
	}
	assert.Len(t, seen, 10)
	assert.Equal(t, [envs.All]int{64, 64, 64}, byGroup)
}

func TestTwoPhaseAlternates(t *testing.T) {
	c := condition(t, "refill", twoPhase)
	trainer := fresh(c, 0)
	row := advance(t, trainer, 0)
	assert.InDelta(t, scoresOf(trainer).TermMeans[0], row.Reward, 1e-12, "exploring earns information gain alone")
	for _, step := range learntSteps(trainer) {
		require.Equal(t, agent.Exploring, step.view.Phase)
		require.True(t, step.action == 0 || c.spec.Questions().Has(step.action))
	}

	row = advance(t, trainer, 1)
	assert.InDelta(t, row.Value+0.03*row.Asks, row.Reward, 1e-12, "exploiting earns utility alone")
	commits := learntSteps(trainer)
	require.Len(t, commits, 32*8)
	for i, commit := range commits {
		require.Equal(t, commits[i/8*8].view, commit.view, "a group shares one exploration")
		require.Equal(t, agent.Exploiting, commit.view.Phase)
	}
}

func TestEqualRewardsTeachNothing(t *testing.T) {
	trainer := fresh(condition(t, "refill", rewardBy("0.2")), 0)
	before := weightsOf(trainer.policy)
	row := advance(t, trainer, 0)
	assert.Equal(t, 1.0, row.FracRewardZeroStd)
	assert.Zero(t, row.RewardStd)
	assert.Zero(t, row.GradNorm)
	assert.Equal(t, before, weightsOf(trainer.policy))
}

func TestArmsShareAStartAndItsEvaluation(t *testing.T) {
	novice := func(s *settings.Settings) { s.Start.Teacher = "novice" }
	runs := []Run{
		{condition(t, "titration", brief, novice), 0},
		{condition(t, "titration", brief, novice, twoPhase), 0},
	}
	assert.Len(t, ByStart(runs), 1)
	records := train(t, CPU(2), runs...)
	for i, row := range records[0].Evals {
		assert.Equal(t, row.Update == 0, assert.ObjectsAreEqual(row.Metrics, records[1].Evals[i].Metrics), "update %d",
			row.Update)
	}
}

func TestAnInterruptedRunIsNotReported(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	finished := 0
	err := CPU(1).Train(ctx, seeds(condition(t, "titration", brief), 5), func(_ Run, _ *results.Record, err error) {
		assert.NoError(t, err)
		finished++
		if finished == 2 {
			cancel()
		}
	})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 2, finished)
}
