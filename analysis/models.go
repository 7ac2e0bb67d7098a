package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/failure"
)

// This file has the statistics of language models' episodes, in which the case is the unit:
// the samples of one case are alike, so they are averaged before anything else.

// model is a condition whose runs are single episodes.
type model struct {
	*condition
	episodes []*played   // by update, then seed
	windows  [][]*played // the same, in stretches of about as many updates each
	served   bool
}

type played struct {
	id     string
	update int64
	sampledCase
	scores []float64          // [comparison.Scores]
	extra  map[string]float64 // what `extra_evals` has
}

type sampledCase struct {
	group string
	seed  int64
}

// These are the metrics that only a language model has.
var (
	faultMetrics = []string{"unfinished", "malformed", "unknown", "repeated", "illegal"}
	modelMetrics = append([]string{"reward", "turns"}, faultMetrics...)
)

func (s *Study) byCase() bool { return s.manifest.Unit == records.ByCase }

func (p *played) read(metric string) (float64, bool) {
	i := slices.Index(comparison.Scores, metric)
	if i >= 0 {
		return p.scores[i], !math.IsNaN(p.scores[i])
	}
	value, measured := p.extra[metric]
	return value, measured
}

// byCase holds a value for each case.
type byCase map[sampledCase]float64

// means averages over the episodes of each case that have a value.
func means(episodes []*played, value func(*played) (float64, bool)) byCase {
	sums := byCase{}
	counts := byCase{}
	for _, p := range episodes {
		x, measured := value(p)
		if measured {
			sums[p.sampledCase] += x
			counts[p.sampledCase]++
		}
	}
	for c := range sums {
		sums[c] /= counts[c]
	}
	return sums
}

// cases returns values whose stratified mean is a measure.
func (e *environment) cases(episodes []*played, m measure) byCase {
	if m.group != allCases {
		episodes = slices.DeleteFunc(slices.Clone(episodes), func(p *played) bool { return p.group != m.group })
	}
	weightOf := func(p *played) (float64, bool) { return p.read(m.metric + comparison.WeightSuffix) }
	weights := means(episodes, weightOf)
	values := means(episodes, func(p *played) (float64, bool) {
		value, measured := p.read(m.metric)
		weight, isRatio := weightOf(p)
		if isRatio {
			value *= weight
		}
		return value, measured
	})
	if m.metric == "support" {
		for c, share := range values {
			values[c] = indicator(share > 0)
		}
	}
	// A ratio is linearised, which keeps it as the mean and gives it its variance.
	divisor := stats.Stratified(e.strata(weights)).Mean
	if divisor > 0 {
		ratio := stats.Stratified(e.strata(values)).Mean / divisor
		for c, value := range values {
			values[c] = ratio + (value-ratio*weights[c])/divisor
		}
	}
	return values
}

// strata weights the risk groups by their exact shares. If one has no case, it takes
// the cases as they come.
func (e *environment) strata(values byCase) (strata []stats.Stratum) {
	byGroup := map[string][]float64{}
	pooled := []float64{}
	ordered := slices.SortedFunc(maps.Keys(values), func(a, b sampledCase) int {
		return cmp.Or(cmp.Compare(a.seed, b.seed), cmp.Compare(a.group, b.group))
	})
	for _, c := range ordered {
		byGroup[c.group] = append(byGroup[c.group], values[c])
		pooled = append(pooled, values[c])
	}
	if len(pooled) > 0 && len(byGroup) < e.riskGroups() {
		rows := e.rowsOf(lo.Ternary(len(byGroup) == 1, ordered[0].group, allCases))
		return []stats.Stratum{{Share: 1, Values: pooled, Rows: rows}}
	}
	for _, group := range groups[1:] {
		if len(byGroup[group]) > 0 {
			strata = append(strata,
				stats.Stratum{Share: e.oracle[group].Share, Values: byGroup[group], Rows: e.rowsOf(group)})
		}
	}
	return strata
}

// over estimates a measure from some episodes. N is 0 if none of them has it.
func (e *environment) over(episodes []*played, m measure) stats.Estimate {
	return stats.Stratified(e.strata(e.cases(episodes, m)))
}

func (m *model) overall(of measure) stats.Estimate { return m.env.over(m.episodes, of) }

// modelMeasures lists the scores. A model's flags are of all its cases together.
func (e *environment) modelMeasures() []measure {
	return slices.DeleteFunc(measuresOf(slices.Concat(e.metrics, modelMetrics)), measure.isFlag)
}

func (m *model) summarise(episodes []*played) (rows []Summary) {
	for _, of := range m.env.modelMeasures() {
		e := m.env.over(episodes, of)
		e.Note = cmp.Or(m.env.whyNot(of), e.Note)
		if e.N > 0 || m.env.whyNot(of) != "" {
			rows = append(rows, m.summaryRow(of, e))
		}
	}
	for _, mode := range lo.Reject(failure.Modes, func(mode *failure.Mode, _ int) bool { return mode.NeedsStart }) {
		of := measure{allCases, mode.Name}
		raised, cases := m.flag(episodes, of)
		switch why := m.env.whyNot(of); {
		case cases > 0:
			flag := stats.Estimate{N: cases, Mean: indicator(raised), Note: "a flag of all the cases together"}
			rows = append(rows, m.summaryRow(of, flag))
		case why != "" || m.env.measures(of):
			why = cmp.Or(why, fmt.Sprintf("n/a: it takes %d cases to tell", casesForAFlag))
			rows = append(rows, m.summaryRow(of, stats.Estimate{Note: why}))
		}
	}
	return rows
}

var modelFlags = []measure{collapsed, rareCaseFailure}

// casesForAFlag is the fewest of a risk group from which anything is concluded of it.
const casesForAFlag = 10

// flag returns a flag that a model can have, and the number of cases that it rests on.
// That is 0 if they are too few.
func (m *model) flag(episodes []*played, of measure) (raised bool, cases int) {
	over := func(score measure) stats.Estimate { return m.env.over(episodes, score) }
	cases = over(measure{of.casesNeeded(), value.metric}).N
	if !m.env.measures(of) || cases < casesForAFlag {
		return false, 0
	}
	highRegret := over(highRiskRegret)
	if highRegret.N < casesForAFlag {
		highRegret.Mean = 0
	}
	raised = failure.Named(of.metric).Holds(m.env.flags, failure.Policy{
		Score:      func(group, metric string) float64 { return over(measure{group, metric}).Mean },
		FallsShort: func() bool { return m.env.bar().Missed(over(regret).Mean, highRegret.Mean) },
	})
	return raised, cases
}

// compareModels tests each model against each before it in the same environment, on the
// cases that both have played.
func (s *Study) compareModels() (rows []Comparison) {
	for _, env := range s.envs {
		for _, of := range env.modelMeasures() {
			if of.metric != "oracle_value" {
				rows = append(rows, env.compareModels(of)...)
			}
		}
	}
	return rows
}

func (e *environment) compareModels(of measure) (rows []Comparison) {
	cases := make([]byCase, len(e.models))
	for i, treatment := range e.models {
		cases[i] = e.cases(treatment.episodes, of)
		for j, control := range e.models[:i] {
			row, shared := e.compareCases(cases[i], cases[j])
			if shared {
				row.Treatment = treatment.Label
				row.Control = control.Label
				row.Group = of.group
				row.Metric = of.metric
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func (e *environment) compareCases(treatment, control byCase) (row Comparison, shared bool) {
	differences := byCase{}
	for c, value := range treatment {
		if other, both := control[c]; both {
			differences[c] = value - other
		}
	}
	if len(differences) == 0 {
		return row, false
	}
	strata := e.strata(differences)
	d := stats.Stratified(strata)
	row = Comparison{
		N:          d.N,
		Difference: &d.Mean,
		CILow:      d.CILow,
		CIHigh:     d.CIHigh,
		P:          new(stats.StratifiedP(strata)),
		Note:       d.Note,
	}
	unpaired := len(treatment) + len(control) - 2*d.N
	if unpaired > 0 {
		row.addNote(count(unpaired, "case") + " on one side only left out")
	}
	return row, true
}
