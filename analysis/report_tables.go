package analysis

import (
	"encoding/json"
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/page"
	"github.com/rewardlab/rewardlab/results"
)

// baselinesTable has the oracle and the fixed policies of each environment.
func (s *Study) baselinesTable() page.Table {
	table := page.Table{Labels: 1, Columns: []string{"policy", "value", "high-risk value", "asks"}}
	for _, env := range s.envs {
		for _, b := range env.baselines {
			if b.Group != allCases {
				continue
			}
			high, has := lo.Find(env.baselines, func(other baseline) bool {
				return other.Policy == b.Policy && other.Group == highRisk
			})
			table.Add(env.name, b.Policy, b.Value, lo.Ternary[any](has, high.Value, nil), fmt.Sprintf("%.2f", b.Asks))
		}
	}
	return table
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
					c.shortLabel(),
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
			row = append(row, lo.Ternary[any](lo.HasKey(fixed.extra, metric), fixed.extra[metric], nil))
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
