package stats

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"
)

// crossedSample has a true mean of 0. Each block, each seed, and each pair of them adds noise of some size.
func crossedSample(random *rand.Rand, seeds int, byBlock, bySeed, byPair float64) (c Crossed) {
	const blocks = 20
	var ofBlocks [blocks]float64
	for k := range ofBlocks {
		ofBlocks[k] = byBlock * random.NormFloat64()
	}
	for range seeds {
		ofSeed := bySeed * random.NormFloat64()
		parts := make([]float64, blocks)
		for k := range parts {
			parts[k] = ofSeed + ofBlocks[k] + byPair*random.NormFloat64()
		}
		score := stat.Mean(parts, nil)
		for k := range parts {
			parts[k] = (parts[k] - score) / blocks
		}
		c.Scores = append(c.Scores, score)
		c.Parts = append(c.Parts, parts)
	}
	return c
}

func TestAnIntervalOnFewRowsCoversTheTruth(t *testing.T) {
	const trials = 1000
	random := rand.New(rand.NewPCG(1, 2))
	for _, noise := range [][3]float64{{1, 0.05, 0.3}, {1, 1, 1}, {0, 1, 1}, {0.2, 0, 3}} {
		covered, rejected := 0.0, 0.0
		for range trials {
			c := crossedSample(random, 8, noise[0], noise[1], noise[2])
			if e := c.Difference(); *e.CILow <= 0 && *e.CIHigh >= 0 {
				covered++
			}
			if c.P() <= Alpha {
				rejected++
			}
		}
		assert.InDelta(t, 0.955, covered/trials, 0.025, noise)
		assert.Less(t, rejected/trials, 0.065, noise)
	}
}

func TestMoreSeedsDoNotMakeUpForFewRows(t *testing.T) {
	c := crossedSample(rand.New(rand.NewPCG(1, 2)), 400, 1, 0.05, 0.3)
	assert.Less(t, c.Scores.P(), 0.001, "the seeds alone take the rows' luck for an effect")
	assert.Greater(t, c.P(), Alpha)
	assert.Zero(t, SeedsNeeded(c, 0, 1))

	cases := Stratum{Share: 1, Values: c.Scores}
	fromFewRows := Stratum{Share: 1, Values: c.Scores, Rows: 4}
	width := func(s Stratum) float64 { return *Stratified([]Stratum{s}).CIHigh - *Stratified([]Stratum{s}).CILow }
	assert.Greater(t, width(fromFewRows), 10*width(cases))
}
