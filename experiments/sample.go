package experiments

import (
	"math"
	"math/rand/v2"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// sample is what a sampled evaluation counts, on the cases of one task.
type sample struct {
	task    *oracles.Task
	eval    settings.Eval
	tallies *[envs.All]oracles.Tally
	// squares sums, over a group's cases, the square of the case's mean value.
	squares [envs.All]float64
	// blocks count the same episodes again, by the block of their held-out row.
	blocks []*[envs.All]oracles.Tally
	// rewards has each case's mean, in an environment in Python.
	rewards [envs.All][]float64
	own     [envs.All][]metricSum // of the study's `metrics`
}

func newSample(task *oracles.Task, eval settings.Eval) *sample {
	s := &sample{task: task, eval: eval, tallies: task.NewTallies()}
	if task.IsHeldOut() {
		s.blocks = lo.Times(results.Blocks, func(int) *[envs.All]oracles.Tally { return task.NewTallies() })
	}
	return s
}

// blockOf deals the rows at random, and alike for every run.
func blockOf(row int) int {
	return int(rand.NewPCG(uint64(row), uint64(row)).Uint64() % results.Blocks)
}

// addCase counts all the episodes on one case.
func (s *sample) addCase(c EvalCase, played []oracles.Outcome) {
	ideal := s.task.Ideal(c.Case)
	total := s.addTo(&s.tallies[c.Risk], played, ideal)
	samples := float64(len(played))
	s.squares[c.Risk] += total / samples * total / samples
	if s.blocks != nil {
		s.addTo(&s.blocks[blockOf(c.row)][c.Risk], played, ideal)
	}
}

// addTo returns the sum of the episodes' values.
func (s *sample) addTo(tally *oracles.Tally, played []oracles.Outcome, ideal oracles.Outcome) (total float64) {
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

func (s *sample) report() oracles.Report { return s.task.Report(s.tallies) }

// standardErrors returns that of each group's mean value, and of the whole mean. Samples of one
// case are alike, so the unit is the case. Held-out rows are a sample themselves, which adds to it.
func (s *sample) standardErrors() (standardErrors [envs.All + 1]float64) {
	report := s.report()
	rows := s.task.Sample()
	cases := float64(s.eval.Cases)
	whole := 0.0
	for _, risk := range s.task.Groups() {
		metrics := report[risk]
		meanSquare := s.squares[risk] / cases
		spread := meanSquare - metrics.Value*metrics.Value
		variance := 0.0
		if spread > 1e-12*meanSquare { // Less than this is the rounding of equal values.
			variance = spread / (cases - 1)
		}
		if rows != nil {
			variance += variance * cases / max(rows.EffectiveCount(risk)-1, 1)
			// Other rows would also have had other shares of the risk groups.
			distance := metrics.Value - report[envs.All].Value
			whole += metrics.Share * distance * distance / max(rows.EffectiveCount(envs.All)-1, 1)
		}
		standardErrors[risk] = math.Sqrt(variance)
		whole += metrics.Share * metrics.Share * variance
	}
	standardErrors[envs.All] = math.Sqrt(whole)
	return standardErrors
}

// blockRows has a row for each block and risk group that the sample has a case of.
func (s *sample) blockRows(key results.Key, updates int) (rows []results.Block) {
	episodes := float64(s.eval.Cases * s.eval.Samples) // of a group
	for block, tallies := range s.blocks {
		report := s.task.Report(tallies)
		for _, risk := range s.task.Groups() {
			played := floats.Sum(tallies[risk].ByAsks)
			if played == 0 {
				continue
			}
			metrics := report[risk].Metrics
			metrics.Share *= played / episodes
			rows = append(rows, results.Block{
				Key:     key,
				Update:  int64(updates),
				Group:   risk.String(),
				Block:   int64(block),
				Metrics: metrics,
			})
		}
	}
	return rows
}
