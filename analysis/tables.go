package analysis

import (
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
)

// runsTable has a row for each run, and a column for each swept key and measure.
func (s *Study) runsTable() tabular.Table {
	if s.byCase() {
		return s.episodesTable()
	}
	keys := s.sweptKeys()
	columns := slices.Concat([]string{"run_id", "condition", "env", "arm", "seed"}, keys, []string{"update"})
	measures := measuresOf(s.everyMetric())
	for _, m := range measures {
		columns = append(columns, m.column())
	}
	columns = append(columns, "collapsed_to", "first_collapse", "device", "seconds", "settings")
	return tabular.Table{Columns: columns, Rows: func(yield func([]any, error) bool) {
		for _, c := range s.conditions {
			point := c.settingCells(keys)
			for _, r := range c.runs {
				row := slices.Concat(
					[]any{r.id, c.Label, c.Env, c.Arm, r.seed},
					point,
					c.finalCells(r, measures),
					[]any{r.device, r.seconds, c.Settings},
				)
				if !yield(row, nil) {
					return
				}
			}
		}
	}}
}

func (s *Study) sweptKeys() []string {
	swept := map[string]any{}
	for _, c := range s.conditions {
		maps.Copy(swept, c.Point)
	}
	return slices.Sorted(maps.Keys(swept))
}

// conditionsTable has a row for each condition, and a column for each swept key.
func (s *Study) conditionsTable() tabular.Table {
	keys := s.sweptKeys()
	var rows [][]any
	for _, c := range s.conditions {
		rows = append(rows, append([]any{c.Label, c.Env, c.Arm}, c.settingCells(keys)...))
	}
	for _, m := range s.models {
		rows = append(rows, []any{m.Label, m.Env, m.Arm})
	}
	return tabular.New(append([]string{"condition", "env", "arm"}, keys...), rows)
}

func (s *Study) everyMetric() []string {
	var extras []string
	for _, env := range s.envs {
		extras = append(extras, env.extras()...)
	}
	slices.Sort(extras)
	return slices.Concat(comparison.Scores, slices.Compact(extras))
}

// settingCells gives a key that only other arms sweep the value that it has here.
func (c *condition) settingCells(keys []string) (cells []any) {
	settings := c.flatSettings()
	maps.Copy(settings, c.Point)
	for _, key := range keys {
		setting, set := settings[key]
		if number, ok := setting.(float64); ok {
			setting = tabular.Setting(number)
		} else if !set && c.isWeight(key) {
			setting = tabular.Setting(0)
		}
		cells = append(cells, setting)
	}
	return cells
}

func (c *condition) finalCells(r *run, measures []measure) []any {
	cells := []any{r.evals[c.last()].update}
	for _, m := range measures {
		switch {
		case !c.env.measures(m):
			cells = append(cells, nil)
		case m.isFlag():
			cells = append(cells, c.read(m, r, c.last()) == 1)
		default:
			cells = append(cells, c.read(m, r, c.last()))
		}
	}
	var to, first any
	end := c.collapsedTo(r)
	if end != "" {
		to = end
	}
	update, ever := c.firstCollapse(r)
	if ever {
		first = update
	}
	return append(cells, to, first)
}

// overviewTable is the results table of a paper.
func (s *Study) overviewTable() tabular.Table {
	if !s.isAllInPython() {
		return tabular.New(s.overviewColumns(), s.overviewRows())
	}
	measures := s.listedMeasures() // There are no fixed policies, and no questions.
	columns := []string{"env", "policy"}
	for _, m := range measures {
		columns = append(columns, m.name)
	}
	return tabular.New(columns, lo.Map(s.conditions, func(c *condition, _ int) []any {
		row := []any{c.Env, c.name()}
		for _, m := range measures {
			row = append(row, c.overviewCell(m.measure, 3))
		}
		return row
	}))
}

// overviewColumns end with the two flags.
func (s *Study) overviewColumns() []string {
	columns := []string{"env", "policy", "value", "high-risk value", "asks", "collapsed", "rare-case failure"}
	return besideValue(s, columns, "training value")
}

// besideValue adds a cell after the value, in a study that has held-out rows.
func besideValue[Cell any](s *Study, row []Cell, training Cell) []Cell {
	if slices.ContainsFunc(s.envs, (*environment).isOnHeldOutRows) {
		return slices.Insert(row, 3, training)
	}
	return row
}

// overviewRows are each environment's oracle and heuristics, and then its conditions.
func (s *Study) overviewRows() (rows [][]any) {
	for _, env := range s.envs {
		rows = append(rows, s.fixedPolicyRows(env)...)
		for _, c := range env.conditions {
			training := c.overviewCell(measure{allCases, comparison.TrainValue}, 3)
			rows = append(rows, besideValue(s, c.overviewRow(), training))
		}
		for _, m := range env.models {
			figures := []any{env.name, m.name(), m.cell(value, 3), m.cell(highRiskValue, 3), m.cell(asks, 2)}
			rows = append(rows, besideValue(s, append(figures, m.flagCells()...), nil))
		}
	}
	return rows
}

// fixedPolicyRows are exact, and have no flags.
func (s *Study) fixedPolicyRows(e *environment) (rows [][]any) {
	high := e.fixedPolicies(highRisk)
	for i, all := range e.fixedPolicies(allCases) {
		var highValue, training any
		if e.isOnHeldOutRows() {
			training = all.extra[comparison.TrainValue]
		}
		if i < len(high) {
			highValue = high[i].Value
		}
		asked := tabular.Numeric(fmt.Sprintf("%.2f", all.Asks))
		rows = append(rows, besideValue(s, []any{e.name, all.Policy, all.Value, highValue, asked, nil, nil}, training))
	}
	return rows
}

func (c *condition) overviewRow() []any {
	return []any{
		c.Env,
		c.name(),
		c.overviewCell(value, 3),
		c.overviewCell(highRiskValue, 3),
		c.overviewCell(asks, 2),
		c.overviewCell(collapsed, 0),
		c.overviewCell(rareCaseFailure, 0),
	}
}

// overviewCell is nil where the environment has no such cases or metric.
func (c *condition) overviewCell(m measure, decimals int) any {
	switch {
	case c.env.whyNot(m) != "":
		return notApplicable
	case !c.env.measures(m):
		return nil
	case m.isFlag():
		return kOfN(c.estimate(m, c.last()))
	default:
		return plusMinus(c.estimate(m, c.last()), decimals)
	}
}

// verdictsTable is `claims`, cut to what a paper prints.
func (s *Study) verdictsTable() tabular.Table {
	var rows [][]any
	for _, t := range s.Claims() {
		env, treatment, control := s.sides(t.Comparison)
		rows = append(rows, []any{
			t.Claim,
			env,
			treatment,
			control,
			t.N,
			cell(t.Difference),
			interval(t.CILow, t.CIHigh),
			pCell(t.PHolm),
			t.QualifiedVerdict(),
		})
	}
	return tabular.New(
		[]string{"claim", "env", "treatment", "control", "seeds", "difference", "95% interval", "p (Holm)", "verdict"},
		rows,
	)
}

func pCell(p *float64) any { return cell((*tabular.Small)(p)) }

// episodesTable is the export `runs`: a run is an episode.
func (s *Study) episodesTable() tabular.Table {
	metrics := slices.Concat(s.everyMetric(), modelMetrics)
	columns := append([]string{"run_id", "condition", "env", "arm", "seed", "update", "group"}, metrics...)
	return tabular.Table{Columns: columns, Rows: func(yield func([]any, error) bool) {
		for _, m := range s.models {
			for _, p := range m.episodes {
				key := []any{p.id, m.Label, m.Env, m.Arm, p.seed, p.update, p.group}
				if !yield(append(key, p.cells(metrics)...), nil) {
					return
				}
			}
		}
	}}
}

// cells leaves a cell empty where the episode lacks the metric.
func (p *played) cells(metrics []string) []any {
	cells := make([]any, len(metrics))
	for i, metric := range metrics {
		value, measured := p.read(metric)
		if measured {
			cells[i] = value
		}
	}
	return cells
}
