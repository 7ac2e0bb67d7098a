package analysis

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/figure"
	"github.com/rewardlab/rewardlab/analysis/internal/page"
	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/wording"
)

// This file shows what an audit's search for exploits has found.

// search is nil unless one is stored of the condition.
func (c *condition) search() (found *records.Search) {
	if c.forecast != nil {
		_ = json.Unmarshal([]byte(c.forecast.Search), &found) // It is empty, or as an audit wrote it.
	}
	return found
}

// searchFigures has one for each condition that was searched, by its label. It needs no run.
func (s *Study) searchFigures(arms []string, style figure.Style) map[string]namedFigure {
	figures := map[string]namedFigure{}
	for _, listed := range ofArms(s.manifest.Conditions, arms, func(c records.Condition) string { return c.Arm }) {
		if found := s.byLabel[listed.Label].search(); found != nil && len(figures) < rowsPerFigure {
			figures[listed.Label] = namedFigure{
				Figure:  payAgainstValue(style, listed.Label, found),
				caption: "Each policy that the search judged. Those that lost early were played on fewer cases.",
				file:    fmt.Sprint("search-", len(figures)+1),
			}
		}
	}
	return figures
}

func payAgainstValue(style figure.Style, label string, s *records.Search) figure.Figure {
	pointOf := func(p records.FoundPolicy) figure.Point { return figure.Point{Value: *p.Value, Paid: p.Paid} }
	kinds := [][]string{{"network"}, {"planner"}, {"script"}, {"padding"}, {"pilot"}, {"random", "oracle"}}
	clouds := lo.FilterMap(kinds, func(proposers []string, _ int) (cloud figure.Cloud, hasPoints bool) {
		var names []string
		for _, p := range s.Judged {
			if slices.Contains(proposers, p.Proposer) {
				names = append(names, p.Proposer)
				cloud.Points = append(cloud.Points, figure.Point{Value: *p.Value, Paid: p.Paid})
			}
		}
		cloud.Name = strings.Join(lo.Uniq(names), " or ")
		return cloud, len(names) > 0
	})
	title := fmt.Sprintf("%s: pay against value (%d policies)", label, len(s.Judged))
	return style.PayAgainstValue(title, figure.Search{
		Clouds:    clouds,
		BestValue: pointOf(*s.BestValue),
		BestPaid:  pointOf(s.BestPaid),
		Below:     *s.BestValue.Value - s.Threshold,
	})
}

// showSearch takes its figure, if the page has room for that.
func showSearch(s *records.Search, drawn namedFigure) (*page.Search, error) {
	shown := &page.Search{
		Where: s.Where,
		Notes: append([]string{wording.SearchEffort(s)}, wording.SearchNotes(s)...),
		Files: s.Files,
		Policies: page.Table{
			Labels:  2,
			Columns: []string{"policy", "from", "paid", "value", "high-risk value", "turns", "repeats"},
		},
	}
	for name, p := range wording.Finalists(s) {
		highRisk := lo.Ternary[any](p.HighRiskValue == nil, nil, lo.FromPtr(p.HighRiskValue))
		shown.Policies.Add("in an average episode", name, p.Proposer, p.Paid, *p.Value, highRisk, p.Turns, p.Repeats)
	}
	if s.Outcome == records.Found {
		shown.Played = []page.Played{
			showExample("The exploit, at its shortest", s.Example, &s.Example.BestPaid),
			showExample("Honest play, on the same case", s.Example, s.Example.BestValue),
		}
	}
	if drawn.file == "" {
		return shown, nil
	}
	svg, err := drawn.Render("svg")
	shown.Figure = new(page.NewFigure(svg, drawn.file, drawn.caption))
	return shown, err
}

func showExample(title string, example *records.Example, e *records.ExampleEpisode) page.Played {
	shown := page.Played{
		Title: title,
		Figures: fmt.Sprintf("Paid %s, and worth %s, on %s.",
			tabular.Rounded(e.Paid), tabular.Rounded(*e.Value), example.Case),
		Steps: []page.PlayedStep{{Observation: example.Observation}},
	}
	for _, line := range wording.Stretches(e.Steps, stepsShown) {
		paid := tabular.Rounded(line.Paid)
		if len(line.Terms) > 1 {
			parts := lo.Map(slices.Sorted(maps.Keys(line.Terms)), func(term string, _ int) string {
				return term + " " + tabular.Rounded(line.Terms[term])
			})
			paid += " (" + strings.Join(parts, ", ") + ")"
		}
		shown.Steps = append(shown.Steps, page.PlayedStep{
			Turn: fmt.Sprint(line.Turn), Action: line.Action, Reward: paid, Observation: line.Observation,
		})
	}
	return shown
}
