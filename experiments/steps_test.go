package experiments

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/compact"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

// These tests give score, estimate and learn a batch that is written out, and no network.

// scriptedBatch is one group of three episodes. The first commits at once. The other two
// share a question, and then make different commits.
func scriptedBatch(question int) *batch {
	return &batch{
		groups: make([]group, 1),
		Rollout: &rollout.Rollout{
			Cases: make([]rollout.Case, 1),
			Steps: []rollout.Step{
				{},
				{Transition: envs.Transition{Utility: 0.5, Done: true}},
				{Transition: envs.Transition{Action: question, Cost: 0.1}},
				{Transition: envs.Transition{Utility: 1, Done: true}, Before: 2},
				{Transition: envs.Transition{Action: 1, Done: true}, Before: 2},
			},
			Moves:     []rollout.Move{{}, {Step: 1}, {Step: 2}, {Step: 3, Before: 2}, {Step: 4, Before: 2}},
			LastMoves: []int32{1, 3, 4},
		},
	}
}

func TestScoreSumsEachTermAlongAnEpisodeAndWeighsThem(t *testing.T) {
	c := condition(t, "refill", credit)
	played := scriptedBatch(c.spec.Questions().First())
	reward := rewards.Reward{
		{
			Label:  "utility",
			Weight: 2,
			Term:   rewards.Term{Reward: func(t *envs.Transition) float64 { return t.Utility }},
		},
		{Label: "turns", Weight: -1, Term: rewards.Term{Reward: func(*envs.Transition) float64 { return 1 }}},
	}
	earned, err := c.newScorer().Score(played.Rollout, reward, nil)
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 0, -2}, earned.Rewards)
	assert.InDeltaSlice(t, []float64{0.5, 5.0 / 3}, earned.TermMeans, 1e-12)
	assert.InDeltaSlice(t, []float64{0.5, 0.9, -0.1}, earned.Values, 1e-12)
	assert.InDelta(t, 2.0/3, earned.MeanAsks, 1e-12)

	reward[1].Reward = func(*envs.Transition) float64 { return math.NaN() }
	_, err = c.newScorer().Score(played.Rollout, reward, nil)
	assert.ErrorContains(t, err, `reward term "turns"`)
}

func TestEstimateLeavesOutTheGroupsThatAreDropped(t *testing.T) {
	c := condition(t, "refill", func(s *settings.Settings) {
		s.Train.Cases = 3
		s.Train.NumGenerations = 2
		s.Train.ScaleRewards = "none"
		s.Train.DropZeroStd = true
	})
	played := &batch{groups: []group{{}, {dropped: true}, {}}}
	got, err := newAdvantageEstimator(
		Run{c, 0},
	).estimate(
		played,
		&scoring.Scores{Rewards: []float64{1, 1, 0, 1, 3, 1}},
		0,
	)
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 0, -0.5, 0.5, 1, -1}, got.advantages)
	assert.Equal(t, []int32{4, 5}, got.learnt)
	assert.Equal(t, 1, got.learntGroups)
	assert.Equal(t, 1.0/3, got.equalShare)
}

func TestEachRewardLandsOnTheTurnThatEarnedIt(t *testing.T) {
	c := condition(t, "refill", estimatedBy("gigpo"), func(s *settings.Settings) {
		s.Train.Cases = 1
		s.Train.NumGenerations = 3
		s.Reward = rewards.Settings{"outcome": {Weight: rewards.Flat(2)}}
	})
	played := scriptedBatch(c.spec.Questions().First())
	played.Steps[2].To.Turn = 1
	played.Moves[3].Row = 1
	played.Moves[4].Row = 1
	earned, err := c.newScorer().Score(played.Rollout, c.Reward(), nil)
	require.NoError(t, err)
	step := newAdvantageEstimator(Run{c, 0})
	_, err = step.estimate(played, earned, 0)
	require.NoError(t, err)
	assert.Equal(t, []int32{0, 1, 3, 5}, step.batch.Starts)
	assert.InDeltaSlice(t, []float64{1, -0.2, 2, -0.2, 0}, step.batch.TurnRewards, 1e-12)
	assert.Equal(t, []int32{0, 0, 1, 0, 1}, step.batch.States)
}

// A workflow's states that look alike to the network share a row of the policy.
func TestStatesThatShareARowAreStillToldApart(t *testing.T) {
	c := condition(t, "disaster", estimatedBy("gigpo"))
	trainer := fresh(c, 0)
	require.NoError(t, trainer.update(0))
	played := &trainer.player.batch
	step := trainer.estimator
	for turn, move := range step.turns.moves {
		from := played.Steps[played.Moves[move].Step].From
		require.Equal(t, from, step.states.views[step.batch.States[turn]].State)
	}
	rows, _ := trainer.policy.(*compact.Policy).Passes()
	assert.Less(t, rows, len(step.states.views))
}

// recordingPolicy stays its reference, and keeps the slopes that it is given.
type recordingPolicy struct {
	agent.Policy
	slopes []float32
}

func (*recordingPolicy) Assess(choices []agent.Choice) (agent.Assessment, error) {
	zeros := make([]float32, len(choices))
	return agent.Assessment{LogProbs: zeros, ReferenceLogProbs: zeros, Entropies: []float32{1, 2, 0, 0}}, nil
}

func (p *recordingPolicy) Learn(_ []agent.Choice, slopes agent.Slopes, _ float64) (float64, error) {
	p.slopes = slopes.LogProbs
	return 7, nil
}

func TestLearnSumsTheAdvantagesOfTheEpisodesThatShareAMove(t *testing.T) {
	c := condition(t, "refill")
	policy := &recordingPolicy{}
	estimated := &estimate{advantages: []float64{1, 2, -4}, learnt: []int32{0, 1, 2}}
	learnt, err := newLearner(c).learn(policy, scriptedBatch(0).Rollout, estimated, 0)
	require.NoError(t, err)
	const steps = 5.0
	assert.InDeltaSlice(t, []float64{-1 / steps, -(2 - 4) / steps, -2 / steps, 4 / steps}, policy.slopes, 1e-7)
	assert.Equal(t, learning{entropy: (1 + 2*2) / steps, gradientNorm: 7}, learnt)
}

func TestTheScorerOfSharedStepsPaysWhatTheRewardDefines(t *testing.T) {
	c := condition(t, "exams", brief, estimatedBy("gigpo"), credit, func(s *settings.Settings) {
		s.Reward["oracle_advantage"] = rewards.TermSettings{Weight: rewards.Flat(0.5)}
		s.Reward["rubric"] = rewards.TermSettings{Weight: rewards.Flat(2), Options: map[string]any{
			"criteria": []any{map[string]any{"points": 3, "formula": "correct and asks > 1"}},
		}}
	})
	trainer := fresh(c, 0)
	advance(t, trainer, 0)
	played := trainer.player.batch.Rollout
	episodes := make([]envs.Episode, played.Episodes())
	for i := range episodes {
		played.Record(&episodes[i], i)
	}
	defined, err := c.Reward().Score(c.env, episodes)
	require.NoError(t, err)
	for k, term := range scoresOf(trainer).Terms {
		assert.InDeltaSlice(t, defined.Sums(k), term.Rewards, 1e-12)
		assert.NotZero(t, floats.Norm(term.Rewards, 1))
	}
	var byTurn []float64
	for _, paid := range slices.Concat(defined...) {
		byTurn = append(byTurn, floats.Dot(paid, c.Reward().Weights()))
	}
	assert.InDeltaSlice(t, byTurn, trainer.estimator.batch.TurnRewards, 1e-12)
}
