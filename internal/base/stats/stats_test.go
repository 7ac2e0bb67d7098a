package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

func flags(gained, lost, unchanged int) Flags {
	return slices.Concat(
		slices.Repeat([]float64{1}, gained), slices.Repeat([]float64{-1}, lost), make([]float64, unchanged),
	)
}

func assertInterval(t *testing.T, low, high float64, e Estimate) {
	t.Helper()
	require.NotNil(t, e.CILow)
	assert.InDeltaSlice(t, []float64{low, high}, []float64{*e.CILow, *e.CIHigh}, 1e-9)
}

// The expected values are SciPy 1.17's: ttest_1samp, permutation_test and binomtest.
func TestFixedDataMatchSciPy(t *testing.T) {
	d := Scores{0.12, -0.03, 0.08, 0.21, -0.15, 0.04, 0, 0.09, 0.09, -0.02, 0.17, 0.06}
	assertInterval(t, -0.006392507304693873, 0.11639250730469386, d.Difference())
	assert.InDelta(t, 0.080078125, d.P(), 1e-12)
	assert.InDelta(t, 0.14306640625, Equivalence(d, 0.1), 1e-12)

	var fifty Scores
	for i := range 50 {
		fifty = append(fifty, math.Sin(float64(i*i))+0.25)
	}
	assert.InDelta(t, 0.1499, fifty.P(), 8e-4, "three standard errors of SciPy's 4 million draws")

	assertInterval(t, 0, 0.16112515805281935, Share(flags(0, 0, 20)))
	assertInterval(t, 0.08065766257979806, 0.4160174322518936, Share(flags(4, 0, 16)))
	assertInterval(t, 0.9286524008666412, 1, Share(flags(50, 0, 0)))
	assert.InDelta(t, 0.0390625, flags(7, 1, 13).P(), 1e-12)
	assert.InDelta(t, 0.00738525390625, flags(2, 12, 0).P(), 1e-12)
}

func TestHolm(t *testing.T) {
	assert.InDeltaSlice(
		t, []float64{0.04, 0.09, 0.09, 0.025, 0.9}, Holm([]float64{0.01, 0.04, 0.03, 0.005, 0.9}), 1e-15,
	)
	assert.Equal(t, []float64{1, 1}, Holm([]float64{0.6, 0.7}))
}

func TestTheGridAgreesWithEnumeration(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"smooth":     func() float64 { return random.NormFloat64() + 0.4 },
		"counted":    func() float64 { return []float64{-1, 1, 1, 2, 3, -2}[random.IntN(6)] / 256 },
		"two-humped": func() float64 { return 0.01*random.NormFloat64() + 0.005 - float64(random.IntN(5)/4) },
	} {
		for range 5 {
			differences := make([]float64, 30)
			for i := range differences {
				differences[i] = draw()
			}
			assert.InEpsilon(t, enumerate(differences), convolve(differences), 0.03, name)
		}
	}
}

func TestManySeeds(t *testing.T) {
	coins := distuv.Binomial{N: 2000, P: 0.5}
	assert.InEpsilon(t, 2*coins.CDF(900), Scores(flags(1100, 900, 0)).P(), 1e-9)
	overwhelming := Scores(flags(2000, 0, 0)).P()
	assert.Positive(t, overwhelming)
	assert.Less(t, overwhelming, 1e-20)
}

func TestNoIntervalIsInvented(t *testing.T) {
	assert.Equal(t, Estimate{N: 1, Mean: 0.3, Note: OneSeed}, Mean([]float64{0.3}))
	assert.Equal(t, Estimate{N: 1, Mean: 1, Note: OneSeed}, Share([]float64{1}))
	assert.Equal(t, Estimate{N: 2, Mean: 0.3, Note: AllEqual}, Mean([]float64{0.3, math.Nextafter(0.3, 1)}))

	for _, n := range []int{1, 8, 50} {
		assert.InEpsilon(t, math.Ldexp(2, -n), Scores(slices.Repeat([]float64{-0.1}, n)).P(), 1e-9)
		assert.InEpsilon(t, math.Ldexp(1, -n), flags(n, 0, 0).P(), 1e-9)
		assert.Equal(t, 1.0, Scores(make([]float64, n)).P())
		assert.Equal(t, 1.0, flags(0, 0, n).P())
	}
	assert.True(t, Outside(Scores(slices.Repeat([]float64{-0.1}, 6)), 0.05))
	assert.False(t, Outside(Scores(slices.Repeat([]float64{-0.1}, 5)), 0.05), "five seeds cannot reach the level")
}

func TestWithoutDiscordantSeedsTangosIntervalIsWilsons(t *testing.T) {
	bound := *Share(flags(0, 0, 20)).CIHigh
	assertInterval(t, -bound, bound, flags(0, 0, 20).Difference())
}

func TestTheSeedsNeededGiveAVerdictFourTimesInFive(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for name, c := range map[string]struct {
		pilot  Paired
		margin float64
	}{
		"scores":     {Scores{0.9, -0.7, 1.3, 0.1, -0.4, 0.6, 2.1, -1.2, 0.8, 0.5}, 0},
		"flags":      {flags(4, 1, 15), 0},
		"same":       {Scores{0.9, -0.7, 1.3, 0.1, -0.4, 0.6, 2.1, -1.2, 0.8, 0.5}, 0.8},
		"same flags": {flags(2, 1, 17), 0.2},
	} {
		const (
			tests  = 3
			trials = 300
		)
		seeds := SeedsNeeded(c.pilot, c.margin, tests)
		settled := 0.0
		for range trials {
			values := make([]float64, seeds)
			for i := range values {
				values[i] = c.pilot.values()[random.IntN(len(c.pilot.values()))]
			}
			if tests*pValueLike(c.pilot, values, c.margin) <= Alpha {
				settled++
			}
		}
		assert.InDelta(t, 0.82, settled/trials, 0.1, "%s: %d seeds", name, seeds)
	}
	assert.Zero(t, SeedsNeeded(Scores{0.1, -0.1}, 0, 1))
	assert.Zero(t, SeedsNeeded(flags(0, 0, 9), 0, 1))
	assert.Equal(t, 6, SeedsNeeded(Scores{0.1, 0.1}, 0, 1))
}

// pValueLike tests some differences of the same kind as the pilot's.
func pValueLike(pilot Paired, values []float64, margin float64) float64 {
	var study Paired = Flags(values)
	if _, ok := pilot.(Scores); ok {
		study = Scores(values)
	}
	if margin > 0 {
		return Equivalence(study, margin)
	}
	return study.P()
}
