package analysis

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/results"
)

func claim(metric, expect string, margin float64, treatment, control string) records.Claim {
	return records.Claim{
		Name:   expect,
		Metric: metric,
		Group:  "all",
		Expect: expect,
		Margin: margin,
		Pairs:  []records.Pair{{Treatment: treatment, Control: control}},
	}
}

func TestVerdicts(t *testing.T) {
	f := newFolder(worth(1), "e/control", "e/better", "e/noisy", "e/unrun")
	for seed := range 12 {
		luck := float64(seed) // dwarfs the effect, unless the seeds are paired
		f.add("e/control", seed, worth(0), worth(luck))
		f.add("e/better", seed+1, worth(luck+1.1), worth(luck+1.1+0.001*luck))
		f.add("e/noisy", seed, worth(0), worth(luck+float64(seed%3)-0.9))
	}
	want := []string{
		Supported, Contradicted, Supported, Contradicted, Inconclusive, Inconclusive, Supported, Inconclusive,
	}
	f.Claims = []records.Claim{
		claim("value", records.Higher, 0, "e/better", "e/control"),
		claim("value", records.Lower, 0, "e/better", "e/control"),
		claim("value", records.Same, 0.2, "e/better", "e/control"),
		claim("value", records.Same, 0.05, "e/better", "e/control"),
		claim("value", records.Higher, 0, "e/noisy", "e/control"),
		claim("value", records.Same, 0.2, "e/noisy", "e/control"),
		claim("value", records.Higher, 0, "e/better", records.Start),
		claim("value", records.Higher, 0, "e/unrun", "e/control"),
	}
	tests := f.load(t).Claims()
	for i, test := range tests {
		assert.Equal(t, want[i], test.Verdict, "claim %d", i)
		assert.Equal(t, i == 4 || i == 5, test.SeedsNeeded != nil, "claim %d", i)
	}
	first := tests[0]
	assert.Equal(t, 11, first.N)
	assert.InDelta(t, 0.105, *first.Difference, 1e-9)
	assert.Equal(t, "2 seeds on one side only left out", first.Note)
	assert.Equal(
		t,
		[]float64{2.0 / 2048, 8 * 2.0 / 2048},
		[]float64{*first.P, *first.PHolm},
		"the test without data counts too",
	)
	assert.InDelta(t, 0.0055, *tests[6].Difference, 1e-9)
	assert.Nil(t, tests[7].P)
}

func TestComparisonsAreWithTheFirstArmAtTheSamePoint(t *testing.T) {
	pairs := func(labels ...string) string {
		f := newFolder(worth(1), labels...)
		for _, label := range labels {
			f.addValues(label, 1, 2)
		}
		return export(t, f.load(t), ExportOptions{
			Table:   "comparisons",
			Where:   map[string][]string{"metric": {"value"}},
			Columns: []string{"treatment", "control"},
		})
	}
	assert.Equal(
		t,
		"treatment,control\ne/b/k=1,e/a/k=1\ne/b/k=2,e/a/k=2\nf/b,f/a\n",
		pairs("e/a/k=1", "e/a/k=2", "e/b/k=1", "e/b/k=2", "f/a", "f/b"),
	)
	assert.Equal(t, "treatment,control\ne/a/k=2,e/a/k=1\n", pairs("e/a/k=1", "e/a/k=2"))
}

// simulated is a study of two arms that is never stored.
func simulated(seeds int, draw func(treated bool) results.Metrics, claims ...records.Claim) *Study {
	s := &Study{manifest: records.Manifest{Claims: claims}, byLabel: map[string]*condition{}}
	for _, label := range []string{"treatment", "control"} {
		c := &condition{
			env: &environment{metrics: comparison.Scores, oracle: worth(1), flags: failure.DefaultThresholds()},
		}
		for seed := range int64(seeds) {
			final := evaluation{}
			final.scores[0] = comparison.ScoresOf(new(draw(label == "treatment")))
			c.runs = append(c.runs, &run{seed: seed, evals: []evaluation{final}})
		}
		s.byLabel[label] = c
	}
	return s
}

func TestFalseClaimsAreRarelySupported(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	// seed collapses with some chance, and then loses 0.3.
	seed := func(chance, shift float64) results.Metrics {
		shift += 0.002 * random.NormFloat64()
		if random.Float64() < chance {
			return results.Metrics{Value: 0.55 + shift}
		}
		return results.Metrics{Value: 0.85 + shift, Asks: 3}
	}
	arms := func(treatedChance, controlChance, shift float64) func(bool) results.Metrics {
		return func(treated bool) results.Metrics {
			if treated {
				return seed(treatedChance, shift)
			}
			return seed(controlChance, 0)
		}
	}
	about := func(metric, expect string, margin float64) []records.Claim {
		return []records.Claim{claim(metric, expect, margin, "treatment", "control")}
	}
	skewed := func(bool) results.Metrics {
		return results.Metrics{Value: random.ExpFloat64(), Asks: 3 + random.NormFloat64()}
	}
	for _, null := range []struct {
		name   string
		seeds  []int
		draw   func(bool) results.Metrics
		claims []records.Claim
	}{
		{"normal", []int{6, 20}, arms(0, 0, 0), about("value", records.Higher, 0)},
		{"two-humped", []int{6, 20, 50}, arms(0.2, 0.2, 0), about("value", records.Higher, 0)},
		{"two even humps", []int{20}, arms(0.5, 0.5, 0), about("value", records.Lower, 0)},
		{"a flag", []int{6, 20, 50}, arms(0.3, 0.3, 0), about("collapsed", records.Lower, 0)},
		{
			"skewed, in three claims",
			[]int{20},
			skewed,
			slices.Concat(
				about("value", records.Higher, 0),
				about("asks", records.Lower, 0),
				about("collapsed", records.Lower, 0),
			),
		},
		{"two-humped, at the margin", []int{20}, arms(0.2, 0.2, 0.15), about("value", records.Same, 0.15)},
		{"at the margin by collapsing more", []int{20}, arms(0.5, 0.1, 0), about("value", records.Same, 0.12)},
		{"at the margin, as a fifth collapse", []int{20}, arms(0.2, 0, 0), about("value", records.Same, 0.06)},
		{"at the margin, as a tenth collapse", []int{50}, arms(0.1, 0, 0), about("value", records.Same, 0.03)},
		{"a flag at the margin", []int{20, 50}, arms(0.2, 0, 0), about("collapsed", records.Same, 0.2)},
	} {
		for _, seeds := range null.seeds {
			trials := lo.Ternary(seeds < 50, 2000, 800)
			wrong := 0.0
			for range trials {
				tests := simulated(seeds, null.draw, null.claims...).Claims()
				require.Equal(t, seeds, tests[0].N)
				if slices.ContainsFunc(tests, func(test ClaimTest) bool { return test.Verdict == Supported }) {
					wrong++
				}
			}
			t.Logf("%s, %d seeds: %.1f%%", null.name, seeds, 100*wrong/float64(trials))
			assert.LessOrEqual(t, wrong/float64(trials), 0.05, "%s, %d seeds", null.name, seeds)
		}
	}
}

// One run in twenty collapses, which puts the true difference at the margin. Twenty seeds
// often have no such run.
func TestASupportedSameStatesTheCollapsesThatItCannotRuleOut(t *testing.T) {
	const rate = 0.05
	random := rand.New(rand.NewPCG(7, 8))
	draw := func(treated bool) results.Metrics {
		if treated && random.Float64() < rate {
			return results.Metrics{Value: 0.45}
		}
		return results.Metrics{Value: 0.85 + 0.002*random.NormFloat64(), Asks: 3}
	}
	supported := 0
	for range 100 {
		test := simulated(20, draw, claim("value", records.Same, 0.4*rate, "treatment", "control")).Claims()[0]
		if test.Verdict == Supported {
			supported++
			require.InDelta(t, 0.1391, *test.UnseenRate, 1e-4) // 1 - 0.05^(1/20)
			require.Equal(t, "supported (cannot rule out a collapse in 14% of runs)", test.QualifiedVerdict())
		}
	}
	assert.Positive(t, supported)
}
