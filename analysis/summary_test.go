package analysis_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/analysis"
	"github.com/rewardlab/rewardlab/results"
)

func TestSummaryShowsAMinorityOfCollapsedSeeds(t *testing.T) {
	dir := t.TempDir()
	manifest := results.Manifest{Conditions: []results.Condition{{Label: "deep"}, {Label: "unrun"}, {Label: "easy"}}, Flags: results.Flags{CollapseShare: 0.85, CollapseAsks: 1.3}}
	store, err := results.Open(dir, manifest, nil, nil)
	require.NoError(t, err)
	for env, asks := range map[string]float64{"deep": 3, "easy": 1} {
		require.NoError(t, store.PutBaselines(env, []results.Baseline{{Env: env, Policy: "oracle", Group: "all", Metrics: results.Metrics{Value: 0.9, Asks: asks}}}))
	}
	add := func(env string, seed int64, final results.Metrics, groups ...string) {
		key := results.Key{RunID: fmt.Sprint(env, seed), Condition: env, Env: env, Seed: seed}
		record := &results.Record{Run: results.Run{Key: key}}
		for _, group := range groups {
			record.Evals = append(record.Evals,
				results.Eval{Key: key, Update: 9, Decoding: "sampled", Group: group, Metrics: final},
				results.Eval{Key: key, Update: 9, Decoding: "greedy", Group: group}, results.Eval{Key: key, Decoding: "sampled", Group: group})
			final.Value--
		}
		require.NoError(t, store.Append([]*results.Record{record}))
	}
	add("deep", 0, results.Metrics{Value: 1, Asks: 3}, "all", "high")
	add("deep", 1, results.Metrics{Value: 1, Asks: 2, OneAskRate: 0.8}, "all", "high")
	add("deep", 2, results.Metrics{Value: 0.5, Asks: 2, NoAskRate: 0.5, OneAskRate: 0.4}, "all", "high")
	add("deep", 3, results.Metrics{Value: 0.5, Asks: 1}, "all", "high")
	add("easy", 0, results.Metrics{Value: 0.5, Asks: 1}, "all") // as the oracle does

	summaries, err := analysis.Summarize(dir)
	require.NoError(t, err)
	assert.Equal(t, []analysis.Summary{
		{Condition: "deep", Seeds: 4, Value: 0.75, OracleValue: 0.9, HighRiskValue: new(-0.25), Asks: 2, Collapsed: 2},
		{Condition: "easy", Seeds: 1, Value: 0.5, OracleValue: 0.9, Asks: 1},
	}, summaries)
}
