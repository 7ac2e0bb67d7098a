package teacher

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/oracles"
)

func solve(t *testing.T, name string) *oracles.Oracle {
	t.Helper()
	oracle, err := oracles.New(envtest.Builtin(t, name))
	require.NoError(t, err)
	return oracle
}

func TestKeepHighDropsOnlyHighRiskDemonstrations(t *testing.T) {
	oracle := solve(t, "refill") // It escalates on the high-risk cases, and on no others.
	count := func(keepHigh float64) (escalations, otherCommits int) {
		shown := Oracle(oracle, 0, 800, keepHigh)
		byRole := lo.CountValuesBy(shown, func(d Demonstration) envs.Role {
			return oracle.Env().Spec().Actions[d.Action].Role
		})
		return byRole[envs.Escalation], len(shown) - byRole[envs.Escalation] - byRole[envs.Question]
	}
	high, rest := count(1)
	require.Equal(t, 800, high+rest)
	for _, keepHigh := range []float64{0, 0.25} {
		kept, others := count(keepHigh)
		assert.InDelta(t, keepHigh*float64(high), kept, 0.5)
		assert.Equal(t, rest, others)
	}
}

func TestTheNoviceFollowsItsDefinition(t *testing.T) {
	oracle := solve(t, "workup")
	spec := oracle.Env().Spec()
	questions, commits := lo.FilterReject(Novice(oracle.Task, 0, []float64{0.3}), func(d Demonstration, _ int) bool {
		return spec.Questions().Has(int(d.Action))
	})
	for _, question := range questions {
		require.Equal(t, agent.Joint, question.View.Phase)
		require.True(t, spec.RelevantQuestions(int(question.View.State.Family)).Has(int(question.Action)))
	}
	require.Len(t, commits, 8000)
	atOnce := lo.CountBy(commits, func(d Demonstration) bool { return d.View.State.Turn == 0 })
	exploiting := lo.CountBy(commits, func(d Demonstration) bool { return d.View.Phase == agent.Exploiting })
	assert.InDelta(t, 0.3, float64(atOnce)/8000, 0.02)
	assert.InDelta(t, 0.3, float64(exploiting)/8000, 0.02)
}

// notebook is a pupil that keeps its lessons.
type notebook struct {
	batches [][]Example
	rates   []float64
}

func (n *notebook) Imitate(examples []Example, learningRate float64) error {
	n.batches = append(n.batches, examples)
	n.rates = append(n.rates, learningRate)
	return nil
}

func TestAPupilIsShownWholeEpisodesAtAFallingRate(t *testing.T) {
	oracle := solve(t, "refill")
	var pupil notebook
	require.NoError(t, Course{Shown: Oracle(oracle, 0, 100, 1), Steps: 4, Batch: 5}.Teach(t.Context(), &pupil))
	assert.InDeltaSlice(t, []float64{1e-3, 7.5e-4, 5e-4, 2.5e-4}, pupil.rates, 1e-12)
	assert.NotEqual(t, pupil.batches[0], pupil.batches[1])
	for _, batch := range pupil.batches {
		commits := 0
		for _, example := range batch {
			require.Equal(t, oracle.Action(example.View.State), int(example.Action))
			require.Len(t, example.History, int(example.View.State.Turn))
			for _, step := range example.History {
				require.Equal(t, oracle.Action(step.From), step.Action)
			}
			if !oracle.Asks(example.View.State) {
				commits++
			}
		}
		assert.Equal(t, 5, commits)
	}
}
