package advice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/comparison"
	"github.com/rewardlab/rewardlab/internal/stats"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// A study's seeds end at 2^53. Each use of pilot runs has a stretch of its own above that, so
// that nothing is judged on the seeds that chose it.
const (
	forecastSeeds = 1<<53 + 1 + iota<<32
	searchSeeds
	confirmationSeeds
)

// pilot is what advice keeps of one run.
type pilot struct {
	err error // why the run failed, in which case nothing else is set
	// sampled is what is reported, and training what a search may choose by. They differ only in a table,
	// where the first is on the held-out rows.
	sampled, training pilotFigures
	parts             []float64 // of the held-out value, by block

	short        bool // at its end
	startedShort bool
	weights      []results.Tensor
}

// pilotFigures are sampled. Without high-risk cases, the last two are 0.
type pilotFigures struct{ value, highRiskValue, highRiskRegret float64 }

// piloter trains runs in one environment that no folder stores.
type piloter struct {
	device experiments.Device
	bar    comparison.Bar
	// These make the twin of any condition that has a language model.
	modelStart *experiments.Episodes
	twinRate   float64
	// finished, if set, is called after each run, one call at a time.
	finished func()
}

// check refuses a condition that cannot be piloted.
func (p *piloter) check(c *experiments.Condition) error {
	twin, err := twinOf(c, p.modelStart, p.twinRate)
	if err != nil {
		return err
	}
	return p.device.Check(twin)
}

// barOf says how much a run may lose in an environment, and not fall short.
func barOf(oracle *oracles.Oracle, flags results.Flags) (comparison.Bar, error) {
	values := map[string]float64{}
	for _, baseline := range oracle.Baselines() {
		err := oracle.Walk(baseline.Policy, func(p float64, t *envs.Transition) {
			values[baseline.Name] += p * oracles.Value(t)
		})
		if err != nil {
			return comparison.Bar{}, fmt.Errorf("baseline %s: %w", baseline.Name, err)
		}
	}
	return comparison.NewBar(flags, values), nil
}

// asPilot drops the evaluations and logs that no pilot needs. Its training stays the same.
func asPilot(s *experiments.Settings) {
	s.Eval.Episodes = 0
	if s.Train.Stages == 1 { // Stages take their checkpoints at evaluations.
		s.Eval.Every = max(s.Train.Updates, 1)
	}
}

// train trains each condition on so many seeds from the first, and returns its pilots by seed.
// It stops if a reward function fails.
func (p *piloter) train(
	ctx context.Context, conditions []*experiments.Condition, firstSeed int64, seeds int,
) ([][]pilot, error) {
	pilots := make([][]pilot, len(conditions))
	places := map[*experiments.Condition]int{}
	var runs []experiments.Run
	for i, c := range conditions {
		twin, err := twinOf(c, p.modelStart, p.twinRate)
		if err != nil {
			return nil, err
		}
		lean, err := twin.With(asPilot)
		if err != nil {
			return nil, err
		}
		pilots[i] = make([]pilot, seeds)
		places[lean] = i
		for n := range int64(seeds) {
			runs = append(runs, experiments.Run{Condition: lean, Seed: firstSeed + n})
		}
	}
	var mutex sync.Mutex
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := p.device.Train(ctx, runs, func(run experiments.Run, record *results.Record, err error) {
		if errors.Is(err, rewards.ErrFunction) {
			stop(err)
		}
		mutex.Lock()
		defer mutex.Unlock()
		made := pilot{err: err}
		if err == nil {
			made = p.read(record)
		}
		pilots[places[run.Condition]][run.Seed-firstSeed] = made
		if p.finished != nil {
			p.finished()
		}
	})
	return pilots, cmp.Or(context.Cause(ctx), err)
}

func (p *piloter) read(record *results.Record) pilot {
	last := record.Evals[len(record.Evals)-1].Update
	heldOut := record.Evals
	training := trainingEvals(record)
	isShort := func(update int64) bool {
		_, walked := findEval(training, update, results.Greedy, envs.All)
		decoding := lo.Ternary(walked, results.Greedy, results.Sampled)
		all, _ := findEval(training, update, decoding, envs.All)
		high, _ := findEval(training, update, decoding, envs.High)
		return p.bar.Missed(all.Regret, high.Regret)
	}
	figures := func(rows []results.Eval) pilotFigures {
		all, _ := findEval(rows, last, results.Sampled, envs.All)
		high, _ := findEval(rows, last, results.Sampled, envs.High)
		return pilotFigures{value: all.Value, highRiskValue: high.Value, highRiskRegret: high.Regret}
	}
	var blocks comparison.Blocks
	for i, row := range record.Blocks {
		if row.Update == last {
			blocks = blocks.With(&record.Blocks[i])
		}
	}
	return pilot{
		sampled:      figures(heldOut),
		training:     figures(training),
		parts:        blocks.Parts(envs.All.String(), "value"),
		short:        isShort(last),
		startedShort: isShort(0),
		weights:      record.Weights,
	}
}

func findEval(rows []results.Eval, update int64, decoding string, group envs.Group) (results.Eval, bool) {
	return lo.Find(rows, func(row results.Eval) bool {
		return row.Update == update && row.Decoding == decoding && row.Group == group.String()
	})
}

// trainingEvals returns the value and regret on a table's training rows, as rows of `evals`. In any
// other environment it returns that table's own.
func trainingEvals(record *results.Record) (rows []results.Eval) {
	if len(record.Blocks) == 0 {
		return record.Evals
	}
	for _, extra := range record.ExtraEvals {
		switch extra.Metric {
		case comparison.TrainValue:
			rows = append(rows, results.Eval{Update: extra.Update, Decoding: extra.Decoding, Group: extra.Group})
			rows[len(rows)-1].Value = extra.Value
		case comparison.TrainRegret: // It follows its value.
			rows[len(rows)-1].Regret = extra.Value
		}
	}
	return rows
}

// valueOf returns the mean value of some pilots, or that of their differences from others of the same
// seeds. Its interval allows for any held-out rows.
func valueOf(pilots, less []pilot) stats.Estimate {
	var crossed stats.Crossed
	for seed, p := range pilots {
		value := p.sampled.value
		parts := slices.Clone(p.parts)
		if less != nil {
			value -= less[seed].sampled.value
			floats.Sub(parts, less[seed].parts)
		}
		crossed.Scores = append(crossed.Scores, value)
		crossed.Parts = append(crossed.Parts, parts)
	}
	return crossed.Difference()
}

// trainValueOf is nil unless the condition has held-out rows.
func trainValueOf(c *experiments.Condition, pilots []pilot) *float64 {
	if c.Oracle().HeldOut() == c.Oracle() {
		return nil
	}
	return new(lo.MeanBy(pilots, func(p pilot) float64 { return p.training.value }))
}

func isShort(p pilot) bool { return p.short }

// firstFailure returns the error of the first pilot that has one.
func firstFailure(pilots []pilot) error {
	failed, _ := lo.Find(pilots, func(p pilot) bool { return p.err != nil })
	return failed.err
}

func hasHighRisk(c *experiments.Condition) bool { return c.Oracle().HeldOut().Share(envs.High) > 0 }
