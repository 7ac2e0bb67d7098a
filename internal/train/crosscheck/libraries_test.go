// Package crosscheck holds the estimators and losses to the values that TRL and verl gave.
package crosscheck

import (
	"bytes"
	"encoding/json"
	"flag"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/loss"
)

var values = flag.String("values", "testdata/libraries.jsonl", "what .ci/libraries has written")

func TestAdvantagesAndLossesAreThoseOfTRLAndVerl(t *testing.T) {
	text, err := os.ReadFile(*values)
	require.NoError(t, err)
	require.GreaterOrEqual(t, bytes.Count(text, []byte("\n")), 36)
	for line := range bytes.Lines(text) {
		var one struct {
			Test      string
			Estimator *estimatorQuestion
			Loss      *lossQuestion
			Want      map[string][]float64
		}
		require.NoError(t, json.Unmarshal(line, &one))
		require.NotEmpty(t, one.Want)
		got := lo.TernaryF(one.Estimator != nil, one.Estimator.answer, one.Loss.answer)
		for name, want := range one.Want {
			require.Len(t, got[name], len(want), "%s: %s", one.Test, name)
			for i := range want {
				require.InDelta(t, want[i], got[name][i], 1e-5+1e-4*math.Abs(want[i]), "%s: %s %d", one.Test, name, i)
			}
		}
	}
}

func widen(values []float32) []float64 {
	return lo.Map(values, func(value float32, _ int) float64 { return float64(value) })
}

type estimatorQuestion struct {
	Name    string
	Options estimator.Options
	Batch   estimator.Batch
}

func (q *estimatorQuestion) answer() map[string][]float64 {
	chosen := estimator.New(q.Name, q.Options)
	advantages := make([]float64, lo.Ternary(chosen.Traits().ByTurn, len(q.Batch.TurnRewards), len(q.Batch.Rewards)))
	chosen.Estimate(advantages, &q.Batch)
	targets := make([]float64, len(q.Batch.TurnRewards))
	if withCritic, ok := chosen.(estimator.WithCritic); ok {
		withCritic.Targets(targets, &q.Batch)
	}
	byTurn := advantages
	if !chosen.Traits().ByTurn {
		byTurn = lo.FlatMap(advantages, func(advantage float64, episode int) []float64 {
			return slices.Repeat([]float64{advantage}, int(q.Batch.Starts[episode+1]-q.Batch.Starts[episode]))
		})
	}
	return map[string][]float64{"advantages": byTurn, "targets": targets}
}

// lossQuestion lists the steps of one episode after another.
type lossQuestion struct {
	Name              string
	Options           loss.Options
	Beta, EntropyCoef float64
	EpisodeRatios     bool

	Lengths    []int
	Advantages []float64
	Now        agent.Assessment
	Played     []float32
}

func (q *lossQuestion) answer() map[string][]float64 {
	objective := loss.New(q.Name, q.Options)
	weights := make([]float64, len(q.Lengths))
	objective.Weigh(weights, q.Lengths)
	batch := loss.NewBatch(len(q.Played))
	batch.Steps = len(q.Played)
	batch.Beta = q.Beta
	batch.EntropyCoef = q.EntropyCoef
	for episode, length := range q.Lengths {
		for range length {
			var step loss.StepWeight
			step.AddEpisode(weights[episode], q.Advantages[len(batch.Weights)])
			batch.Weights = append(batch.Weights, step)
		}
	}
	batch.SetProbabilities(q.Now, q.Played)
	if q.EpisodeRatios {
		batch.UseEpisodeRatios(q.Lengths)
	}
	slopes := agent.Slopes{LogProbs: make([]float32, batch.Steps)}
	value := objective.Evaluate(&slopes, batch)
	return map[string][]float64{
		"loss": {value.Loss}, "slopes": widen(slopes.LogProbs), "entropy_slopes": widen(slopes.Entropies),
	}
}
