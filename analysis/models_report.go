package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/page"
	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/results"
)

func (s *Study) modelsPage() page.Page {
	episodes := 0
	replies := 0.0
	unreadable := 0.0
	for _, m := range s.models {
		episodes += len(m.episodes)
		for _, p := range m.episodes {
			replies += p.extra["turns"]
			unreadable += p.extra["malformed"]
		}
	}
	sections := []page.Section{
		{
			ID:    "results",
			Title: "Results",
			Text:  "Means over all of a model's episodes, ± half their 95% interval. The oracle's figures are exact.",
			Table: s.modelsOverview(),
		},
		{
			ID:    "comparisons",
			Title: "Comparisons",
			Text: "Each pair of models, on the cases that both have played. " +
				"Holm's correction runs over the tests of one metric.",
			Table: s.comparisonsTable(),
		},
		{
			ID:    "failure-modes",
			Title: "Failure modes",
			Text: "Shares of the episodes, and two flags of all of them together. " + s.collapseRule("model") + " " +
				s.rareCaseRule("model") +
				fmt.Sprintf(" A flag takes %d cases, and that of the rare cases %[1]d high-risk ones.", casesForAFlag),
			Table: s.modesTable(),
		},
		{
			ID:    "faults",
			Title: "Faulty moves",
			Text: "In an average episode. A malformed reply is one that could not be read. " +
				"An episode that is not finished earns the worst utility.",
			Table: s.faultsTable(),
		},
	}
	manifest := s.manifest
	manifest.Study = s.modelsTitle()
	return page.Page{
		Manifest: manifest,
		Size: fmt.Sprintf("%s of %s, in which %.0f of %.0f replies could not be read",
			count(episodes, "episode"), count(len(s.models), "model"), unreadable, replies),
		Unit:    caseIsTheUnit,
		Notices: s.Notices(),
		Methods: s.methods(),
		Sections: slices.DeleteFunc(sections, func(section page.Section) bool {
			return len(section.Table.Sections) == 0
		}),
	}
}

// modelsTitle says who played what, since such a folder has no study to name it.
func (s *Study) modelsTitle() string {
	envs := some(lo.UniqMap(s.manifest.Conditions, func(c records.Condition, _ int) string { return c.Env }))
	if lo.EveryBy(s.models, func(m *model) bool { return m.served }) {
		return "Episodes of " + envs
	}
	return some(lo.UniqMap(s.models, func(m *model, _ int) string { return m.Arm })) + " on " + envs
}

// modelsOverview adds each model's reward to the usual table.
func (s *Study) modelsOverview() page.Table {
	table := s.overview()
	table.Columns = append(slices.Clone(table.Columns), "reward")
	for i, env := range s.envs {
		rows := table.Sections[i].Rows
		for n := range rows {
			var reward any
			m := n + len(env.models) - len(rows) // The models' rows come last.
			if m >= 0 {
				reward = env.models[m].cell(measure{allCases, "reward"}, 3)
			}
			rows[n] = append(rows[n], page.Cell{Text: tabular.Rounded(reward)})
		}
	}
	return table
}

// cells writes some metrics of all cases.
func (m *model) cells(metrics ...string) []any {
	row := []any{m.name()}
	for _, metric := range metrics {
		row = append(row, m.cell(measure{allCases, metric}, 3))
	}
	return row
}

func (m *model) cell(of measure, decimals int) any {
	e := m.overall(of)
	if e.N > 0 {
		return plusMinus(e, decimals)
	}
	return nil
}

// flagCells says whether the model has collapsed, and whether it fails the rare cases.
func (m *model) flagCells() []any {
	cells := make([]any, len(modelFlags))
	for i, of := range modelFlags {
		raised, cases := m.flag(m.episodes, of)
		if cases > 0 {
			cells[i] = yesOrNo(raised)
		} else if m.env.whyNot(of) != "" || m.env.measures(of) {
			cells[i] = notApplicable
		}
	}
	return cells
}

func (s *Study) modesTable() page.Table {
	table := page.Table{
		Labels: 1,
		Columns: []string{
			"model",
			"premature",
			"over-gathers",
			"one question",
			"hedges",
			"unsupported escalation",
			"collapsed",
			"rare-case failure",
		},
	}
	for _, m := range s.models {
		rates := m.cells(
			"premature_rate", "over_gather_rate", "one_ask_rate", "hedge_rate", "unsupported_escalation_rate")
		table.Add(m.Env, append(rates, m.flagCells()...)...)
	}
	return table
}

func (s *Study) faultsTable() page.Table {
	table := page.Table{Labels: 1, Columns: append([]string{"model"}, modelMetrics[1:]...)}
	for _, m := range s.models {
		table.Add(m.Env, m.cells(modelMetrics[1:]...)...)
	}
	return table
}

func (s *Study) comparisonsTable() page.Table {
	table := page.Table{
		Labels:  2,
		Columns: []string{"comparison", "metric", "cases", "difference", "95% interval", "p (Holm)"},
	}
	for _, c := range s.Comparisons() {
		of := measure{c.Group, c.Metric}
		if slices.Contains(s.byLabel[c.Treatment].env.headline(), of) {
			env, treatment, control := s.sides(c)
			table.Add(
				env,
				treatment+" against "+control,
				of.String(),
				c.N,
				cell(c.Difference),
				interval(c.CILow, c.CIHigh),
				pCell(c.PHolm),
			)
		}
	}
	return table
}

// transcripts shows, for each model, an episode on its first case of the riskiest group.
func (s *Study) transcripts(env *environment) (page.Table, error) {
	chosen := map[string]bool{}
	turns := []results.Turn{}
	for _, m := range env.models {
		riskiest := slices.MaxFunc(m.episodes, func(a, b *played) int {
			return slices.Index(groups[:], a.group) - slices.Index(groups[:], b.group)
		})
		chosen[riskiest.id] = true
	}
	err := eachIfThere(s.dir, func(row results.Turn) {
		if chosen[row.RunID] {
			turns = append(turns, row)
		}
	})
	slices.SortFunc(turns, func(a, b results.Turn) int {
		return cmp.Or(cmp.Compare(a.Condition, b.Condition), cmp.Compare(a.Turn, b.Turn))
	})
	table := page.Table{Labels: 4, Columns: []string{"told", "reply", "read as", "oracle"}}
	for _, turn := range turns {
		reply := fmt.Sprintf("%.400s", turn.Reply)
		if reply != turn.Reply {
			reply += "…"
		}
		table.Add(
			fmt.Sprintf("%s, case %d", turn.Arm, turn.Seed),
			turn.Prompt,
			reply,
			cmp.Or(turn.Action, "fault: "+turn.Fault),
			turn.OracleAction,
		)
	}
	return table, err
}
