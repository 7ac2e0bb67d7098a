package analysis

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/stats"
)

// Summary is one metric of one condition, over its seeds. A flag is a metric of
// the group "all", and its mean is the share of the seeds that have it. For a
// language model N counts cases, and a flag is 1 or 0. Where a metric does not
// apply N is 0, Mean is NaN, and Note says why.
type Summary struct {
	Condition string  `json:"condition"`
	Env       string  `json:"env"`
	Arm       string  `json:"arm"`
	Group     string  `json:"group"`
	Metric    string  `json:"metric"`
	N         int     `json:"n"`
	Mean      float64 `json:"mean"`
	// CILow and CIHigh are the 95% interval. Where they are nil, Note says why.
	CILow  *float64 `json:"ci_low"`
	CIHigh *float64 `json:"ci_high"`
	// K is how many seeds have a flag, and nil for any other metric.
	K    *int   `json:"k"`
	Note string `json:"note"`
}

// MarshalJSON writes a mean that is NaN as null.
func (s Summary) MarshalJSON() ([]byte, error) {
	type fields Summary
	return json.Marshal(struct {
		fields
		Mean *float64 `json:"mean"`
	}{fields(s), lo.Ternary(math.IsNaN(s.Mean), nil, &s.Mean)})
}

// Summary returns every metric of each condition that has runs, in the study's order.
func (s *Study) Summary() []Summary {
	rows := []Summary{}
	for _, c := range s.conditions {
		rows = append(rows, c.summary(c.last())...)
	}
	for _, m := range s.models {
		rows = append(rows, m.summarise(m.episodes)...)
	}
	return rows
}

// Ranked returns the row of each condition's value. The environments stay in their order, and
// within each the highest value comes first.
func Ranked(summary []Summary) []Summary {
	values := lo.Filter(summary, func(row Summary, _ int) bool { return measure{row.Group, row.Metric} == value })
	byEnv := lo.PartitionBy(values, func(row Summary) string { return row.Env })
	for _, rows := range byEnv {
		slices.SortStableFunc(rows, func(a, b Summary) int { return cmp.Compare(b.Mean, a.Mean) })
	}
	return lo.Flatten(byEnv)
}

// summary returns every measure at the nth evaluation.
func (c *condition) summary(n int) (rows []Summary) {
	for _, m := range measuresOf(c.env.metrics) {
		if !c.env.measures(m) {
			if why := c.env.whyNot(m); why != "" {
				rows = append(rows, c.summaryRow(m, stats.Estimate{Note: why}))
			}
			continue
		}
		e := c.estimate(m, n)
		row := c.summaryRow(m, e)
		if m.isFlag() {
			row.K = new(flagged(e))
		}
		rows = append(rows, row)
	}
	return rows
}

func (c *condition) summaryRow(m measure, e stats.Estimate) Summary {
	return Summary{
		Condition: c.Label,
		Env:       c.Env,
		Arm:       c.Arm,
		Group:     m.group,
		Metric:    m.metric,
		N:         e.N,
		Mean:      lo.Ternary(e.N == 0, math.NaN(), e.Mean),
		CILow:     e.CILow,
		CIHigh:    e.CIHigh,
		Note:      e.Note,
	}
}

// flagged turns a share of seeds back into a count.
func flagged(share stats.Estimate) int { return int(math.Round(share.Mean * float64(share.N))) }

// curvePoint is a row of the `curves` export.
type curvePoint struct {
	Summary
	Update int64 `json:"update"`
}

func (s *Study) curves(yield func(curvePoint, error) bool) {
	emit := func(rows []Summary, update int64) bool {
		return lo.EveryBy(rows, func(row Summary) bool { return yield(curvePoint{Summary: row, Update: update}, nil) })
	}
	for _, c := range s.conditions {
		for n, e := range c.runs[0].evals {
			if !emit(c.summary(n), e.update) {
				return
			}
		}
	}
	for _, m := range s.models {
		for _, window := range m.windows {
			if !emit(m.summarise(window), window[len(window)-1].update) {
				return
			}
		}
	}
}
