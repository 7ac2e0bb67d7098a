package experiments

import (
	"math"
	"math/rand/v2"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// sample is what a sampled evaluation counts, on the cases of one oracle.
type sample struct {
	oracle  *oracles.Oracle
	eval    Eval
	tallies *[envs.All]oracles.Tally
	// squares sums, over a group's cases, the square of the case's mean value.
	squares [envs.All]float64
	// blocks count the same episodes again, by the block of their held-out row.
	blocks []*[envs.All]oracles.Tally
}

func newSample(oracle *oracles.Oracle, eval Eval) *sample {
	s := &sample{oracle: oracle, eval: eval, tallies: oracle.NewTallies()}
	if oracle.HeldOutRows() != nil {
		s.blocks = lo.Times(results.Blocks, func(int) *[envs.All]oracles.Tally { return oracle.NewTallies() })
	}
	return s
}

// blockOf deals the rows at random, and alike for every run.
func blockOf(row int) int {
	return int(rand.NewPCG(uint64(row), uint64(row)).Uint64() % results.Blocks)
}

func (s *sample) addExtras(group envs.Group, sums []float64) {
	floats.Add(s.tallies[group].Extra, sums)
}

// addCase counts all the episodes on one case.
func (s *sample) addCase(c evalCase, played []oracles.Episode) {
	ideal := s.oracle.Play(c.Case)
	total := s.addTo(&s.tallies[c.group], played, ideal)
	samples := float64(len(played))
	s.squares[c.group] += total / samples * total / samples
	if s.blocks != nil {
		s.addTo(&s.blocks[blockOf(c.row)][c.group], played, ideal)
	}
}

// addTo returns the sum of the episodes' values.
func (s *sample) addTo(tally *oracles.Tally, played []oracles.Episode, ideal oracles.Episode) (total float64) {
	supported := false
	for _, episode := range played {
		oracleGrade := tally.Add(1, episode, ideal, s.eval.Tolerance)
		supported = supported || oracleGrade
		total += episode.Value
	}
	if supported {
		tally.Support += float64(len(played))
	}
	return total
}

func (s *sample) report() oracles.Report { return s.oracle.Report(s.tallies) }

// standardErrors returns that of each group's mean value, and of the whole mean. Samples of one
// case are alike, so the unit is the case. Held-out rows are a sample themselves, which adds to it.
func (s *sample) standardErrors() (standardErrors [envs.All + 1]float64) {
	report := s.report()
	rows := s.oracle.HeldOutRows()
	cases := float64(s.eval.Cases)
	whole := 0.0
	for _, group := range s.oracle.Groups() {
		metrics := report[group]
		meanSquare := s.squares[group] / cases
		spread := meanSquare - metrics.Value*metrics.Value
		variance := 0.0
		if spread > 1e-12*meanSquare { // Less than this is the rounding of equal values.
			variance = spread / (cases - 1)
		}
		if rows != nil {
			variance += variance * cases / max(rows.EffectiveCount(group)-1, 1)
			// Other rows would also have had other shares of the risk groups.
			distance := metrics.Value - report[envs.All].Value
			whole += metrics.Share * distance * distance / max(rows.EffectiveCount(envs.All)-1, 1)
		}
		standardErrors[group] = math.Sqrt(variance)
		whole += metrics.Share * metrics.Share * variance
	}
	standardErrors[envs.All] = math.Sqrt(whole)
	return standardErrors
}

// blockRows has a row for each block and risk group that the sample has a case of.
func (s *sample) blockRows(key results.Key, updates int) (rows []results.Block) {
	episodes := float64(s.eval.Cases * s.eval.Samples) // of a group
	for block, tallies := range s.blocks {
		report := s.oracle.Report(tallies)
		for _, group := range s.oracle.Groups() {
			played := floats.Sum(tallies[group].ByAsks)
			if played == 0 {
				continue
			}
			metrics := results.Metrics(report[group].CommonMetrics)
			metrics.Share *= played / episodes
			rows = append(rows, results.Block{
				Key:     key,
				Update:  int64(updates),
				Group:   group.String(),
				Block:   int64(block),
				Metrics: metrics,
			})
		}
	}
	return rows
}
