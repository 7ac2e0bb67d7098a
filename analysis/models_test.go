package analysis

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/results"
)

func twoGroups() *environment {
	return &environment{
		metrics: comparison.Scores,
		oracle:  byGroup{"all": {Share: 1}, "low": {Share: 0.9}, "high": {Share: 0.1}},
	}
}

func episode(group string, seed int, metrics results.Metrics, extra map[string]float64) *played {
	return &played{sampledCase: sampledCase{group, int64(seed)}, scores: comparison.ScoresOf(&metrics), extra: extra}
}

func TestMoreSamplesOfACaseAreNoMoreEvidence(t *testing.T) {
	env := twoGroups()
	var once []*played
	for seed, worth := range []float64{1, 0, -1, -3} {
		once = append(once, episode(
			[]string{"low", "high"}[seed/2], seed, results.Metrics{Value: worth, Support: max(worth, 0)}, nil,
		))
	}
	estimate := env.over(once, value)
	assert.Equal(t, 4, estimate.N)
	assert.InDelta(t, 0.9*0.5-0.1*2, estimate.Mean, 1e-12)
	assert.Equal(t, estimate, env.over(slices.Concat(slices.Repeat(once, 50), once[:1]), value))
	assert.InDelta(t, 0.5, env.over(once[:2], value).Mean, 1e-12, "with no high-risk case, the cases as they came")

	lone := env.over(once[:3], value)
	assert.Greater(t, *lone.CIHigh-lone.Mean, 1.0, "a group of one case is no certainty")

	again := append(slices.Clone(once), episode("low", 0, results.Metrics{}, nil))
	assert.InDelta(
		t, 0.9*0.5, env.over(again, measure{allCases, "support"}).Mean, 1e-12, "one good sample supports a case",
	)
}

func TestARatioPoolsItsEpisodes(t *testing.T) {
	var episodes []*played
	for seed, counts := range [][2]float64{{1, 1}, {1, 9}, {0, 0}} {
		episodes = append(episodes, episode(
			"low",
			seed,
			results.Metrics{},
			map[string]float64{"hit_ratio": counts[0] / max(counts[1], 1), "hit_ratio_weight": counts[1]},
		))
	}
	assert.InDelta(t, 0.2, twoGroups().over(episodes, measure{"low", "hit_ratio"}).Mean, 1e-12)
}

// Two models are equally good on average, but each has its own strengths, which all the
// samples of a case share.
func TestIntervalsAndTestsOverCasesKeepTheirLevel(t *testing.T) {
	const trials = 1000
	env := twoGroups()
	random := rand.New(rand.NewPCG(1, 2))
	covered := 0
	rejected := 0
	for range trials {
		var sides [2][]*played
		for seed := range 20 {
			group := []string{"low", "high"}[seed%2]
			level := -2*float64(seed%2) + random.NormFloat64()
			for side := range sides {
				own := level + random.NormFloat64()
				for range 8 {
					sides[side] = append(sides[side], episode(
						group, seed, results.Metrics{Value: own + 0.3*random.NormFloat64()}, nil,
					))
				}
			}
		}
		e := env.over(sides[0], value)
		if *e.CILow <= -0.2 && -0.2 <= *e.CIHigh {
			covered++
		}
		row, _ := env.compareCases(env.cases(sides[0], value), env.cases(sides[1], value))
		if *row.P <= 0.05 {
			rejected++
		}
	}
	t.Logf("covered %d, rejected %d", covered, rejected)
	require.InDelta(t, 950, covered, 21)
	require.InDelta(t, 50, rejected, 21)
}
