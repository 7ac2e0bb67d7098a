package experiments

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/results"
)

func TestExactEvaluationMatchesALargeSample(t *testing.T) {
	const cases = 40_000
	for _, c := range []*Condition{
		condition(t, "refill", credit),
		condition(t, "workup", twoPhase),
		condition(t, "titration", credit),
	} {
		c.settings.Eval.Cases = cases
		c.settings.Eval.Samples = 1
		run := Run{c, 2}
		start, err := run.WarmStart(t.Context())
		require.NoError(t, err)
		policy := c.newPolicy(start)
		trainer := newTrainer(run, policy)
		for update := range 40 {
			advance(t, trainer, update)
		}
		// With its logits magnified, sampling from the policy is greedy too.
		weights := policy.Network().Weights
		for i := c.shape[len(c.shape)-1].Offset; i < len(weights); i++ {
			weights[i] *= 1 << 30
		}
		measured, err := newEvaluator(run).evaluate(policy, 40)
		require.NoError(t, err)
		record := NewRecorder(run)
		record.addEvaluation(40, measured)

		for _, group := range []string{"all", "low", "moderate", "high"} {
			exact := last(record.Record, "greedy", group)
			sampled := last(record.Record, "sampled", group)
			rates := func(m results.Metrics) []float64 {
				return append([]float64{
					m.OracleGrade,
					m.Support,
					m.PrematureRate,
					m.OverGatherRate,
					m.HedgeRate,
					m.UnsupportedEscalationRate,
				}, m.AskShares...)
			}
			assert.InDelta(t, exact.Value, sampled.Value, 4*sampled.ValueSE+1e-12, "%s %s", c.spec.Name, group)
			assert.InDelta(t, exact.OracleValue, sampled.OracleValue, 4*0.5/math.Sqrt(cases))
			assert.InDeltaSlice(t, rates(exact.Metrics), rates(sampled.Metrics), 4*0.5/math.Sqrt(cases), "%s %s",
				c.spec.Name, group)
			assert.Greater(t, exact.Asks, 0.5, "the policy should have a tree to walk")
		}
	}
}

func TestValueSEIsTheSpreadOfTheEstimate(t *testing.T) {
	c := condition(t, "titration", brief, func(s *settings.Settings) {
		s.Eval.Cases = 30
		s.Eval.Samples = 12
	})
	policy := c.newPolicy(Run{c, 0}.InitialNetwork())
	var values, errors []float64
	for _, run := range seeds(c, 400) {
		counted, err := newEvaluator(run).sample(policy, c.task, 0)
		require.NoError(t, err)
		record := NewRecorder(run)
		record.addEvaluation(0, evaluation{{sampled: counted}})
		row := last(record.Record, "sampled", "all")
		require.Greater(t, row.Support, row.OracleGrade)
		values = append(values, row.Value)
		errors = append(errors, row.ValueSE)
	}
	assert.InEpsilon(t, stat.StdDev(values, nil), stat.Mean(errors, nil), 0.12)
}

func TestARecordHasItsRows(t *testing.T) {
	c := condition(t, "refill", brief, credit, func(s *settings.Settings) {
		s.Train.Updates = 5
		s.Eval.Every = 2
		s.Eval.Samples = 1
		s.Eval.Episodes = 48
	})
	record := train(t, CPU(1), Run{c, 0})[0]
	assert.Len(t, record.Updates, 5)
	assert.Len(t, record.Terms, 10)
	assert.InDelta(t, record.Updates[4].Reward, 0.2*record.Terms[8].Mean+record.Terms[9].Mean, 1e-12)
	var updates []int64
	for _, row := range record.Evals {
		assert.InDelta(t, 1, floats.Sum(row.AskShares), 1e-12)
		if row.Group == "all" && row.Decoding == "sampled" {
			updates = append(updates, row.Update)
		}
	}
	assert.Equal(t, []int64{0, 2, 4, 5}, updates)

	// Here every evaluated episode is logged, so the two must agree.
	var value, asks, task float64
	for _, episode := range record.Episodes {
		require.Len(t, episode.Answers, len(episode.Asked))
		value += episode.Weight * episode.Value
		task += episode.Weight * episode.OracleValue
		asks += episode.Weight * float64(len(episode.Asked))
	}
	final := last(record, "sampled", "all")
	assert.InDeltaSlice(t, []float64{final.Value, final.Asks, final.OracleValue}, []float64{value, asks, task}, 1e-12)
}
