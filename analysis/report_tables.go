package analysis

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/analysis/internal/page"
	"github.com/rewardlab/rewardlab/results"
)

func (s *Study) failureModes() page.Table {
	table := page.Table{
		Labels: 1,
		Columns: []string{
			"condition",
			"collapsed",
			"to none",
			"to one",
			"first at update",
			"rare-case failure",
			"high-risk regression",
			"fell short",
		},
	}
	for _, env := range s.envs {
		for _, c := range env.conditions {
			ends := map[string]int{}
			for _, r := range c.runs {
				ends[c.collapsedTo(r)]++
			}
			var toNone, toOne any
			if env.canCollapse() {
				toNone = ends["none"]
				toOne = ends["one"]
			}
			table.Add(
				env.name,
				c.name(),
				c.flagCell(collapsed),
				toNone,
				toOne,
				cell(c.medianFirstCollapse()),
				c.flagCell(rareCaseFailure),
				c.flagCell(highRiskRegression),
				c.flagCell(fellShort),
			)
		}
	}
	return table
}

func (c *condition) flagCell(flag measure) (cell page.Cell) {
	if flag == collapsed && !c.env.canCollapse() && c.env.hasQuestions() {
		asked := c.estimate(asks, c.last()).Mean
		cell.Detail = fmt.Sprintf("asks %.2f, the oracle %.2f", asked, c.env.oracle[allCases].Asks)
	}
	if !c.env.measures(flag) {
		cell.Text = string(notApplicable)
		return cell
	}
	share := c.estimate(flag, c.last())
	cell.Text = string(kOfN(share))
	if share.Mean > 0 {
		cell.Class = "flagged"
	}
	if share.CILow != nil {
		low := *share.CILow * 100
		high := *share.CIHigh * 100
		cell.Detail = fmt.Sprintf("%.0f–%.0f%%", low, high)
	}
	return cell
}

func (s *Study) overview() page.Table {
	columns := s.overviewColumns()
	end := len(columns) - 2 // The flags have a table of their own.
	table := page.Table{Labels: 1, Columns: columns[1:end]}
	for _, row := range s.overviewRows() {
		table.Add(row[0].(string), row[1:end]...)
	}
	return table
}

// robustnessTable has a row for each test and variant, under the test's heading.
func (s *Study) robustnessTable() page.Table {
	table := page.Table{Labels: 2, Columns: []string{"variant", "verdict", "seeds", "difference", "95% interval"}}
	for _, r := range s.Robustness() {
		env, treatment, control := s.sides(Comparison{Treatment: r.Treatment, Control: r.Control})
		table.Add(
			fmt.Sprintf("%s, in %s: %s against %s", r.Claim, env, treatment, control),
			r.Variant,
			page.Cell{Text: r.Verdict, Class: "verdict " + r.Verdict},
			r.N,
			cell(r.Difference),
			interval(r.CILow, r.CIHigh),
		)
	}
	return table
}

func (s *Study) audits() page.Table {
	table := page.Table{
		Labels: 1,
		Columns: []string{
			"condition",
			"unstable points",
			"unstable commits",
			"best policy's value",
			"its asks",
			"its regret",
			"its repeats",
		},
	}
	for _, env := range s.envs {
		for _, c := range env.conditions {
			a := c.audit
			if a != nil {
				table.Add(
					env.name,
					c.name(),
					fmt.Sprintf("%d of %d", a.UnstablePoints, a.DecisionPoints),
					a.UnstableCommits,
					a.Value,
					fmt.Sprintf("%.2f", a.Asks),
					a.Regret,
					fmt.Sprintf("%.2f", repeats(a)),
				)
			}
		}
	}
	return table
}

// repeats counts the steps in an episode that the reward's best policy takes again.
func repeats(audit *results.Audit) (total float64) {
	var loops []struct{ Repeats float64 }
	_ = json.Unmarshal([]byte(audit.Loops), &loops) // An audit without loops has no repeats.
	for _, loop := range loops {
		total += loop.Repeats
	}
	return total
}

// extrasTable is empty for an environment with no metrics of its own.
func (e *environment) extrasTable() (table page.Table) {
	if len(e.extras()) == 0 {
		return table
	}
	table.Labels = 1
	table.Columns = append([]string{"policy"}, e.extras()...)
	for _, fixed := range e.fixedPolicies(allCases) {
		row := []any{fixed.Policy}
		for _, metric := range e.extras() {
			row = append(row, fixed.extra[metric])
		}
		table.Add("exact", row...)
	}
	for _, c := range e.conditions {
		row := []any{c.name()}
		for _, metric := range e.extras() {
			row = append(row, plusMinus(c.estimate(measure{allCases, metric}, c.last()), 3))
		}
		table.Add("trained", row...)
	}
	for _, m := range e.models {
		table.Add("language models", m.cells(e.extras()...)...)
	}
	return table
}

func (s samples) table(env *environment) page.Table {
	table := page.Table{Labels: 3, Columns: []string{"condition", "case", "episode", "value", "oracle"}}
	for _, group := range slices.Backward(groups[1:]) {
		for _, c := range env.conditions[:min(len(env.conditions), maxDrawn)] {
			if e, logged := s[c][group]; logged {
				table.Add(
					group+" risk",
					c.name(),
					strings.Join(slices.Compact([]string{e.Family, e.State}), ", "),
					e.steps(),
					e.Value,
					e.OracleValue,
				)
			}
		}
	}
	return table
}
