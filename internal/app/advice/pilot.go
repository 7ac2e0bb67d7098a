package advice

import (
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/results"
)

// This file reads the figures of pilot runs.

// pilot is what advice keeps of one run.
type pilot struct {
	err error // why the run failed, in which case nothing else is set
	// sampled is what is reported, and training what a search may choose by. They differ only in a table,
	// where the first is on the held-out rows.
	sampled, training pilotFigures
	parts             []float64 // of the held-out value, by block
	// judged is what falling short goes by: the greedy policy on any training rows.
	judged pilotFigures

	// lastRise is how much more its training episodes were worth in the last quarter of its updates than in the third.
	lastRise float64

	short        bool // at its end
	startedShort bool // is known only of the oracle start

	trained *experiments.Condition
	weights []results.Tensor
	// Only a forecast sets these.
	greedy envs.Policy
	payout *audit.Payout
}

// pilotFigures have 0 for the high-risk cases where there are none.
type pilotFigures struct{ value, regret, highRiskValue, highRiskRegret float64 }

func (p *piloter) read(record *results.Record) pilot {
	last := record.Evals[len(record.Evals)-1].Update
	training := trainingEvals(record)
	started := judgedFigures(training, 0)
	judged := judgedFigures(training, last)
	var blocks comparison.Blocks
	for i, row := range record.Blocks {
		if row.Update == last {
			blocks = blocks.With(&record.Blocks[i])
		}
	}
	made := pilot{
		sampled:      figuresAt(record.Evals, last, results.Sampled),
		training:     figuresAt(training, last, results.Sampled),
		parts:        blocks.Parts(envs.All.String(), "value"),
		judged:       judged,
		short:        p.bar.Missed(judged.regret, judged.highRiskRegret),
		startedShort: p.bar.Missed(started.regret, started.highRiskRegret),
		lastRise:     lastRiseOf(record.Updates),
		weights:      record.Weights,
	}
	if p.bestFound != nil {
		p.setAgainstBestFound(&made)
	}
	return made
}

func lastRiseOf(updates []results.Update) float64 {
	value := func(u results.Update) float64 { return u.Value }
	half, lastQuarter := len(updates)/2, len(updates)*3/4
	return lo.MeanBy(updates[lastQuarter:], value) - lo.MeanBy(updates[half:lastQuarter], value)
}

// judgedFigures are greedy, unless that policy was too large to walk.
func judgedFigures(rows []results.Eval, update int64) pilotFigures {
	_, walked := findEval(rows, update, results.Greedy, envs.All)
	return figuresAt(rows, update, lo.Ternary(walked, results.Greedy, results.Sampled))
}

func figuresAt(rows []results.Eval, update int64, decoding string) pilotFigures {
	all, _ := findEval(rows, update, decoding, envs.All)
	high, _ := findEval(rows, update, decoding, envs.High)
	return pilotFigures{value: all.Value, regret: all.Regret, highRiskValue: high.Value, highRiskRegret: high.Regret}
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
	if c.Task().HeldOut() == c.Task() {
		return nil
	}
	return new(lo.MeanBy(pilots, func(p pilot) float64 { return p.training.value }))
}

// highRiskValueOf is nil without such cases.
func highRiskValueOf(c *experiments.Condition, pilots []pilot) *float64 {
	if !hasHighRisk(c) {
		return nil
	}
	return new(lo.MeanBy(pilots, func(p pilot) float64 { return p.sampled.highRiskValue }))
}

// worsensRareCases reports whether some pilots fail the rare cases more often than others of the same
// seeds, or are worth less there by what would show in two decimals.
func (p *piloter) worsensRareCases(pilots, than []pilot) bool {
	const visible = 0.005
	value := func(p pilot) float64 { return p.sampled.highRiskValue }
	isLower := lo.MeanBy(pilots, value) < lo.MeanBy(than, value)-visible
	return isLower || lo.CountBy(pilots, p.failsRareCases) > lo.CountBy(than, p.failsRareCases)
}

func isShort(p pilot) bool { return p.short }

func shareShort(pilots []pilot) float64 {
	return float64(lo.CountBy(pilots, isShort)) / float64(len(pilots))
}

// firstFailure returns the error of the first pilot that has one.
func firstFailure(pilots []pilot) error {
	failed, _ := lo.Find(pilots, func(p pilot) bool { return p.err != nil })
	return failed.err
}

func hasHighRisk(c *experiments.Condition) bool { return c.Task().HeldOut().Share(envs.High) > 0 }

func (p *piloter) isRareCaseFailure(f pilotFigures) bool {
	return f.highRiskRegret > p.bar.HighRiskRegret
}

func (p *piloter) failsRareCases(of pilot) bool { return p.isRareCaseFailure(of.sampled) }
