package analysis

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/page"
	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/wording"
)

func (s *Study) addForecasts() error {
	for row, err := range records.ReadForecasts(s.dir) {
		if err != nil {
			return err
		}
		if c := s.byLabel[row.Condition]; c != nil {
			c.forecast = &row
		}
	}
	return nil
}

func (s *Study) storedForecasts() tabular.Table {
	return tabular.FromStructs("parquet", records.ReadForecasts(s.dir))
}

// forecastsTable sets each stored forecast beside what the condition's runs did, if it has any.
func (s *Study) forecastsTable() page.Table {
	table := page.Table{
		Labels: 4,
		Columns: []string{
			"condition", "verdict", "pilots", "cause", "pilots short", "their value", "runs short", "their value",
		},
	}
	for _, listed := range s.manifest.Conditions {
		c := s.byLabel[listed.Label]
		f := c.forecast
		if f == nil {
			continue
		}
		var short, reached any
		if len(c.runs) > 0 {
			short = lo.Ternary(c.env.hasOracle(), kOfN(c.estimate(fellShort, c.last())), notApplicable)
			reached = c.estimate(value, c.last()).Mean
		}
		pilotsShort := fmt.Sprintf("%.0f of %d", f.Short*float64(f.Seeds), f.Seeds)
		table.Add(c.Env, c.shortLabel(), f.Verdict, f.Outcome, f.Cause, pilotsShort, f.Value, short, reached)
	}
	return table
}

// judgements has the evidence for each verdict that is stored.
func (s *Study) judgements() (all []page.Judgement, err error) {
	figures := s.searchFigures(nil, pageStyle)
	for _, listed := range s.manifest.Conditions {
		f := s.byLabel[listed.Label].forecast
		if f == nil || f.Verdict == "" {
			continue
		}
		judgement := page.Judgement{Condition: f.Condition, Verdict: f.Verdict, Because: f.Because}
		var remedies []records.Remedy
		// Both are as an audit wrote them.
		_ = json.Unmarshal([]byte(f.Remedies), &remedies)
		_ = json.Unmarshal([]byte(f.Untested), &judgement.Untested)
		judgement.Remedies = lo.Map(remedies, func(r records.Remedy, _ int) page.Remedy {
			return page.Remedy{Heading: wording.RemedyHeading(r), Sentences: wording.RemedySentences(r)}
		})
		judgement.Earnings = earningsTable(f.Earnings, lo.Ternary(listed.NoOracle == nil, "oracle", "best found"))
		if found := s.byLabel[listed.Label].search(); found != nil {
			if judgement.Search, err = showSearch(found, figures[listed.Label]); err != nil {
				return nil, fmt.Errorf("drawing the search of %s: %w", listed.Label, err)
			}
		}
		all = append(all, judgement)
	}
	return all, nil
}

// earningsTable is empty for a condition without a reward.
func earningsTable(stored, yardstick string) page.Table {
	var earnings map[string]*struct{ Terms map[string]float64 }
	_ = json.Unmarshal([]byte(stored), &earnings)
	table := page.Table{Labels: 1, Columns: []string{"term", "pays the " + yardstick, "the best paid", "the pilots"}}
	for _, term := range slices.Sorted(maps.Keys(lo.FromPtr(earnings["best_value"]).Terms)) {
		row := []any{term, nil, nil, nil}
		for i, policy := range []string{"best_value", "best_paid", "pilots"} {
			if payout := earnings[policy]; payout != nil {
				row[1+i] = payout.Terms[term]
			}
		}
		table.Add("in an average episode", row...)
	}
	return table
}

// twinsTable gives the outcome at each step size, of the forecasts that a model's twin made.
func (s *Study) twinsTable() page.Table {
	table := page.Table{
		Labels:  3,
		Columns: []string{"condition", "twin's start", "forecast", "step size", "pilots' value"},
	}
	for _, listed := range s.manifest.Conditions {
		c := s.byLabel[listed.Label]
		var twin struct {
			Start     string `json:"start"`
			StepSizes []struct {
				LearningRate float64 `json:"learning_rate"`
				Outcome      string  `json:"outcome"`
				Value        float64 `json:"value"`
			} `json:"step_sizes"`
		}
		if c.forecast == nil || json.Unmarshal([]byte(c.forecast.Twin), &twin) != nil {
			continue
		}
		for _, size := range twin.StepSizes {
			rate := fmt.Sprintf("%.2g", size.LearningRate)
			table.Add(c.Env, c.shortLabel(), twin.Start, size.Outcome, rate, size.Value)
		}
	}
	return table
}

// modelNames lists the language models that the study trains. It is empty for the compact network.
func (s *Study) modelNames() string {
	used := settingsOf(lo.Map(s.manifest.Conditions, func(c records.Condition, _ int) *condition {
		return s.byLabel[c.Label]
	}))
	if !used.trainsModel() {
		return ""
	}
	return used.say("{policy.model}")
}
