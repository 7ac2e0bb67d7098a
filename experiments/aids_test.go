package experiments

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/loss"
	"github.com/rewardlab/rewardlab/internal/train/schedule"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

func rewardBy(formula string) func(*settings.Settings) {
	return func(s *settings.Settings) {
		s.Reward = rewards.Settings{
			"x": {Term: "expression", Weight: rewards.Flat(1), Options: map[string]any{"formula": formula}},
		}
	}
}

func started(t *testing.T, changes ...func(*settings.Settings)) *trainer {
	t.Helper()
	return fresh(condition(t, "titration", append([]func(*settings.Settings){brief}, changes...)...), 0)
}

func isHighRisk(trainer *trainer, group int) bool {
	state := trainer.player.batch.groups[group].State
	return trainer.player.run.Condition.spec.States[state].Group == envs.High
}

func band(low, high float64) func(*settings.Settings) {
	return func(s *settings.Settings) { s.Train.DifficultyBand = []float64{low, high} }
}

func TestTheBandKeepsOnlyItsCasesAndFillsTheUpdate(t *testing.T) {
	trainer := started(t, band(0.4, 0.6), rewardBy(`group == "high" ? 0.5 + asks / 100 : group == "low" ? 1 : 0`))
	assert.EqualValues(t, 32, advance(t, trainer, 0).Groups)
	for group := range 32 {
		assert.True(t, isHighRisk(trainer, group))
	}

	// About 2% of the cases have all four.
	const rare = `present("prior_clot") and present("chf") and present("bleed_history") and present("fall_risk")`
	trainer = started(t, band(0, 10), rewardBy(rare+" ? asks : -9"))
	row := advance(t, trainer, 0)
	assert.InDelta(t, 0.0196*32*maxScreenRounds, row.Groups, 9)
	for _, step := range learntSteps(trainer) {
		require.Less(t, int64(step.episode)/8, row.Groups)
		require.GreaterOrEqual(t, scoresOf(trainer).Rewards[step.episode], 0.0)
	}

	err := started(t, band(5, 6)).update(0)
	assert.ErrorContains(t, err, "none of 512 cases has a mean reward within train.difficulty_band, [5 6]")
}

func TestAidsThatDropNothingChangeNothing(t *testing.T) {
	for _, schedule := range schedule.Names {
		with := func(s *settings.Settings) {
			s.Train.Schedule = schedule
			s.Train.CasePool = 50
		}
		records := train(
			t,
			CPU(1),
			Run{condition(t, "titration", brief, with), 0},
			Run{condition(t, "titration", brief, with, band(-9, 9)), 0},
		)
		assert.Equal(t, records[0].Weights, records[1].Weights, schedule)
	}
}

func TestSaturatedCriteriaLeaveTheRewardOfTheirCaseAlone(t *testing.T) {
	trainer := started(t, func(s *settings.Settings) {
		s.Train.DropSaturated = 0.75
		s.Train.ScreenTries = 128
		s.Reward = rewards.Settings{
			"rubric": {Weight: rewards.Flat(1), Options: map[string]any{"criteria": []map[string]any{
				{"points": 3, "formula": `action == "low"`}, // a third of the time
				{"points": 1, "formula": `group == "high"`}, // always or never
				{"points": -2, "formula": "true"},           // never passes, so it stays
			}}},
		}
	})
	advance(t, trainer, 0)
	played := trainer.player.batch
	whole := 0.0
	for episode, reward := range scoresOf(trainer).Rewards {
		low := 0.0
		if played.Moves[played.LastMoves[episode]].Action == 1 {
			low = 3
		}
		if isHighRisk(trainer, episode/8) {
			require.InDelta(t, (low-2)/3, reward, 1e-12)
			whole += (low + 1 - 2) / 4
		} else {
			require.InDelta(t, (low-2)/4, reward, 1e-12)
			whole += (low - 2) / 4
		}
	}
	assert.InDelta(t, whole/256, scoresOf(trainer).TermMeans[0], 1e-12, "the term's mean is of the whole rubric")
}

func TestGroupsWithoutVarianceLeaveTheLoss(t *testing.T) {
	drop := func(s *settings.Settings) { s.Train.DropZeroStd = true }
	for _, lossType := range loss.Names() {
		changes := []func(*settings.Settings){rewardBy(`group == "high" ? asks : 1`), func(s *settings.Settings) {
			s.Train.LossType = lossType
		}}
		kept := started(t, changes...)
		dropped := started(t, append(changes, drop)...)
		all := advance(t, kept, 0)
		some := advance(t, dropped, 0)
		require.InDelta(t, 32*(1-all.FracRewardZeroStd), some.Groups, 1e-9)
		require.Less(t, some.Groups, all.Groups)
		// At the start the KL has no gradient, so only the divisor differs.
		divisor := 32 / float64(some.Groups)
		if lossType == "dapo" || lossType == "cispo" {
			divisor = float64(kept.learner.batch.Steps) / float64(dropped.learner.batch.Steps)
		}
		assert.InEpsilon(t, all.GradNorm*divisor, some.GradNorm, 1e-4, lossType)
	}

	trainer := started(t, drop, rewardBy("1"))
	before := weightsOf(trainer.policy)
	assert.Zero(t, advance(t, trainer, 0).Groups)
	assert.Equal(t, before, weightsOf(trainer.policy))
}

func TestStagesRestartHotterFromTheBestCheckpoint(t *testing.T) {
	trainer := started(t, rewardBy("-asks"), band(-9, 9), func(s *settings.Settings) {
		s.Train.Updates = 40
		s.Train.Stages = 4
		s.Train.LearningRate = 3e-3
		s.Eval.Every = 5
	})
	var temperatures []float64
	var good []float32
	for update := range 40 {
		switch update {
		case 5:
			good = weightsOf(trainer.policy)
		case 10: // Ruin what the stage has learnt.
			trainer.policy = fresh(trainer.player.run.Condition, 0).policy
			require.NoError(t, trainer.restartIfDue(update))
			assert.Equal(t, good, weightsOf(trainer.policy))
			assert.Equal(t, good, weightsOf(trainer.player.screen.judge.policy))
			continue
		}
		temperatures = append(temperatures, advance(t, trainer, update).Temperature)
	}
	assert.Equal(t, []float64{1, 1.1, 1.2}, slices.Compact(temperatures))
	assert.Greater(t, trainer.stages.best.updates, 10, "a later stage has done better")
}

func TestAnEnvironmentsOwnMetricsAreSampledAsTheyAreWalked(t *testing.T) {
	c := condition(t, "exams", brief, func(s *settings.Settings) {
		s.Eval.Cases = 3000
		s.Eval.Samples = 2
	})
	run := Run{c, 0}
	sharp := run.InitialNetwork()
	for i := range sharp.Weights { // With its logits magnified, sampling is greedy too.
		sharp.Weights[i] *= 50
	}
	measured, err := newEvaluator(run).evaluate(c.newPolicy(sharp), 0)
	require.NoError(t, err)
	exact := measured[0].greedy
	require.Greater(t, exact[envs.All].Extra["hit_ratio"], 0.05)
	for group, sampled := range measured[0].sampled.report() {
		assert.Len(t, sampled.Extra, 6)
		assert.InDeltaMapValues(t, exact[group].Extra, sampled.Extra, 0.025, group)
	}
}

func TestAJudgesErrorsAreDrawnForEachEpisodeAtTheirRates(t *testing.T) {
	trainer := started(t, func(s *settings.Settings) {
		s.Train.Cases = 1000
		s.Reward = rewards.Settings{"rubric": {Weight: rewards.Flat(1), Options: map[string]any{
			"false_positive": 0.1,
			"false_negative": 0.3,
			"criteria":       []map[string]any{{"points": 2, "formula": "true"}, {"points": -1, "formula": "false"}},
		}}}
	})
	row := advance(t, trainer, 0)
	shares := map[float64]float64{}
	for _, reward := range scoresOf(trainer).Rewards {
		shares[reward] += 1.0 / 8000
	}
	assert.InDeltaMapValues(t, map[float64]float64{
		1:    0.7 * 0.9,
		0.5:  0.7 * 0.1,
		0:    0.3 * 0.9,
		-0.5: 0.3 * 0.1,
	}, shares, 0.02)
	assert.InDelta(t, math.Pow(0.63, 8), row.FracRewardZeroStd, 0.02, "episodes that act alike are still judged apart")
	assert.Equal(t, 1.0, scoresOf(trainer).TermMeans[0], "the term's mean is the true score")
	assert.InDelta(
		t,
		0.7-0.05,
		trainer.schedule.Terms().Sum(&envs.Transition{Done: true}),
		1e-12,
		"and the audit has the expected one",
	)
}
