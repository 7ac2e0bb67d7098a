// Package analysis draws conclusions from a results folder, and from nothing else.
package analysis

import (
	"maps"
	"slices"

	"github.com/rewardlab/rewardlab/results"
)

// Summary is one condition at its last update, under sampled decoding. Its
// figures are means over seeds.
type Summary struct {
	Condition   string  `json:"condition"`
	Seeds       int     `json:"seeds"`
	Value       float64 `json:"value"`
	OracleValue float64 `json:"oracle_value"` // exact
	// HighRiskValue is nil in an environment without high-risk cases.
	HighRiskValue *float64 `json:"high_risk_value"`
	Asks          float64  `json:"asks"`
	Collapsed     int      `json:"collapsed"` // seeds
}

// Summarize summarises each condition that has runs, in the study's order.
func Summarize(dir string) ([]Summary, error) {
	manifest, err := results.ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	oracle := map[string]results.Metrics{}
	for row, err := range results.Read[results.Baseline](dir) {
		if err != nil {
			return nil, err
		}
		if row.Policy == "oracle" && row.Group == "all" {
			oracle[row.Env] = row.Metrics
		}
	}
	finals, err := readFinals(dir)
	if err != nil {
		return nil, err
	}
	summaries := []Summary{}
	for _, condition := range manifest.Conditions {
		if seeds := finals[condition.Label]; len(seeds) > 0 {
			summaries = append(summaries, summarize(seeds, oracle, manifest.Flags))
		}
	}
	return summaries, nil
}

// final is a run's last sampled evaluation.
type final struct {
	all  results.Eval
	high *results.Eval
}

// readFinals returns the finals by condition and seed.
func readFinals(dir string) (map[string]map[int64]final, error) {
	finals := map[string]map[int64]final{}
	for row, err := range results.Read[results.Eval](dir) {
		if err != nil {
			return nil, err
		}
		if row.Decoding != results.Sampled {
			continue
		}
		if finals[row.Condition] == nil {
			finals[row.Condition] = map[int64]final{}
		}
		run := finals[row.Condition][row.Seed]
		if row.Group == "all" && row.Update >= run.all.Update {
			run.all = row
		}
		if row.Group == "high" && (run.high == nil || row.Update >= run.high.Update) {
			run.high = new(row)
		}
		finals[row.Condition][row.Seed] = run
	}
	return finals, nil
}

func summarize(seeds map[int64]final, oracle map[string]results.Metrics, flags results.Flags) Summary {
	s, n, high := Summary{Seeds: len(seeds)}, float64(len(seeds)), 0.0
	for _, seed := range slices.Sorted(maps.Keys(seeds)) { // a fixed order, for the same rounding
		run := seeds[seed]
		s.Condition, s.OracleValue = run.all.Condition, oracle[run.all.Env].Value
		s.Value += run.all.Value / n
		s.Asks += run.all.Asks / n
		if run.high != nil {
			high += run.high.Value / n
			s.HighRiskValue = &high
		}
		if asksLittle(run.all.Metrics, flags) && !asksLittle(oracle[run.all.Env], flags) {
			s.Collapsed++
		}
	}
	return s
}

// asksLittle is a collapse, unless it is true of the oracle too.
func asksLittle(m results.Metrics, flags results.Flags) bool {
	return m.NoAskRate+m.OneAskRate >= flags.CollapseShare || m.Asks <= flags.CollapseAsks
}
