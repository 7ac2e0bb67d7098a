package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/page"
	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/failure"
)

// This file fills the report's list of conditions.

// How many of its families and departures a condition shows.
const (
	familiesShown   = 6
	departuresShown = 4
)

// listedMeasure is a column of the list.
type listedMeasure struct {
	measure
	name string
}

func (s *Study) listedMeasures() []listedMeasure {
	all := []listedMeasure{
		{value, "value"},
		{measure{allCases, comparison.TrainValue}, "training value"},
		{reward, "reward"},
		{regret, "regret"},
		{highRiskValue, "high-risk value"},
		{asks, "asks"},
	}
	for _, mode := range failure.Modes {
		all = append(all, listedMeasure{measure{allCases, mode.Name}, mode.Heading})
	}
	return slices.DeleteFunc(all, func(m listedMeasure) bool {
		isMeasured := slices.ContainsFunc(s.envs, func(e *environment) bool { return e.measures(m.measure) })
		switch m.measure {
		case reward, rewardHacking:
			return len(s.inPython()) == 0
		case measure{allCases, comparison.TrainValue}:
			return !isMeasured
		default:
			return !isMeasured && s.isAllInPython()
		}
	})
}

// conditionList has the conditions in the terminal's order: by environment, and then by value.
func (s *Study) conditionList(why diagnoses) page.Conditions {
	measures := s.listedMeasures()
	list := page.Conditions{Rules: strings.Join(s.flagDefinitions(), " ")}
	for _, m := range measures {
		list.Columns = append(list.Columns, m.name)
		isMeasured := slices.ContainsFunc(s.envs, func(e *environment) bool { return e.measures(m.measure) })
		if m.isFlag() && isMeasured {
			list.Flags = append(list.Flags, s.flagCount(m))
		}
	}
	for _, env := range s.envs {
		for _, c := range env.ranked() {
			list.Rows = append(list.Rows, c.listed(measures, why[c]))
		}
	}
	return list
}

func (s *Study) flagCount(flag listedMeasure) page.Count {
	return page.Count{Count: s.runsWith(flag.measure), Label: flag.name, Class: flag.metric}
}

func (c *condition) listed(measures []listedMeasure, d *diagnosis) page.Condition {
	row := page.Condition{Label: c.Label, Why: c.explain(d), Seeds: c.seedFigures()}
	for _, m := range measures {
		cell, mean := c.listedCell(m.measure)
		if m.isFlag() && lo.FromPtr(mean) > 0 {
			cell.Class = "flagged"
			row.Flags = append(row.Flags, m.metric)
		}
		row.Cells = append(row.Cells, cell)
		row.SortBy = append(row.SortBy, mean)
	}
	return row
}

// listedCell has no mean for a measure that the environment lacks.
func (c *condition) listedCell(m measure) (cell page.Cell, mean *float64) {
	if !c.env.measures(m) {
		return page.Cell{Text: string(notApplicable)}, nil
	}
	e := c.estimate(m, c.last())
	decimals := lo.Ternary(m == asks, 2, 3)
	cell.Text = fmt.Sprintf("%.*f", decimals, e.Mean)
	switch {
	case m.isFlag():
		cell.Text = string(kOfN(e))
	case e.CILow != nil:
		cell.Detail = fmt.Sprintf("± %.*f", decimals, e.Mean-*e.CILow)
	}
	return cell, new(shortened(e.Mean))
}

// shortened keeps the page's data small.
func shortened(number float64) float64 { return math.Round(number*1e6) / 1e6 }

// seedFigures are what the page needs to compare any two conditions.
func (c *condition) seedFigures() page.Seeds {
	figures := page.Seeds{
		Env:     c.Env,
		Seeds:   lo.Map(c.runs, func(r *run, _ int) int64 { return r.seed }),
		Metrics: map[string][]float64{},
		Parts:   map[string][][]float64{},
	}
	short := func(numbers []float64) []float64 {
		return lo.Map(numbers, func(number float64, _ int) float64 { return shortened(number) })
	}
	for _, m := range c.env.headline() {
		figures.Metrics[m.String()] = short(c.bySeed(m, c.last()))
		if c.env.isOnHeldOutRows() {
			figures.Parts[m.String()] = lo.Map(c.runs, func(r *run, _ int) []float64 {
				return short(r.parts(m, c.last()))
			})
		}
	}
	return figures
}

func (c *condition) explain(d *diagnosis) page.Why {
	if d.conduct != nil {
		why := d.conduct.explain()
		why.Notes = append(why.Notes, lo.Compact([]string{c.forecastSentence()})...)
		return why
	}
	if !c.env.hasOracle() {
		return page.Why{Notes: []string{c.env.noOracle + ". So there is nothing to set its episodes against."}}
	}
	why := page.Why{Notes: lo.Compact([]string{c.forecastSentence(), c.auditSentence(), c.collapseSentence()})}
	for _, family := range lo.Slice(d.costliestFamilies(), 0, familiesShown) {
		why.Families = append(why.Families, page.Family{
			Name:   family.name,
			Share:  fmt.Sprintf("%.0f%%", 100*family.weight/d.weight),
			Regret: tabular.Rounded(family.lost / family.weight),
			Part:   tabular.Rounded(family.lost / d.weight),
		})
	}
	seeds := max(len(d.explained), 1)
	for _, departure := range lo.Slice(d.costliestDepartures(), 0, departuresShown) {
		why.Departures = append(why.Departures, page.Departure{
			Sentence: departure.String(),
			Cost:     tabular.Rounded(departure.cost / float64(seeds)),
			Seeds:    fmt.Sprintf("%d of %s", departure.seeds, count(seeds, "seed")),
		})
	}
	typical := d.typicalFailure()
	switch {
	case d.weight == 0:
		why.Notes = append(why.Notes, "The folder has no logged episode of it.")
	case typical == nil:
		why.Notes = append(why.Notes, "No logged episode ends behind the oracle.")
	default:
		why.Failure = describeFailure(typical, d.weight)
	}
	if d.weight > 0 && len(d.explained) == 0 {
		why.Notes = append(why.Notes, "Its runs were stored without their departures and the oracle's episodes; "+
			"`rewardlab explain` shows a run's departures.")
	}
	return why
}

func describeFailure(typical *recurringFailure, allWeight float64) *page.Failure {
	e := &typical.example
	return &page.Failure{
		Case:        e.describeCase(),
		Seed:        e.Seed,
		Share:       fmt.Sprintf("%.3g%%", math.Round(1000*typical.weight/allWeight)/10),
		Steps:       e.steps(),
		OracleSteps: e.oracleSteps(),
		Value:       tabular.Rounded(e.Value),
		OracleValue: tabular.Rounded(e.OracleValue),
	}
}

// causes explain each of a forecast's.
var causes = map[string]string{
	"reward":      "the reward pays for a policy that falls short",
	"instability": "training loses a good policy, even when it starts from one",
	"budget":      "training is on its way, and arrives with more updates",
	"exploration": "training would keep a good policy, but does not find one",
}

func (c *condition) forecastSentence() string {
	switch f := c.forecast; {
	case f == nil:
		return ""
	case f.Verdict != "":
		return fmt.Sprintf("The audit's verdict: %s. %s", f.Verdict, f.Because)
	case f.Cause == "":
		return "Its pilots reached the oracle."
	default:
		return fmt.Sprintf("The forecast's cause is %s: %s.", f.Cause, causes[f.Cause])
	}
}

func (c *condition) auditSentence() string {
	a := c.audit
	if a == nil {
		return ""
	}
	text := "The reward's best policy loses " + tabular.Rounded(a.Regret) + " against the oracle"
	if a.UnstablePoints > 0 {
		text += fmt.Sprintf(", and training reinforces a shortcut at %d of the oracle's %s",
			a.UnstablePoints, count(int(a.DecisionPoints), "question"))
	}
	return text + "."
}

func (c *condition) collapseSentence() string {
	if !c.env.canCollapse() {
		return ""
	}
	ends := lo.CountValuesBy(c.runs, c.collapsedTo)
	first := c.medianFirstCollapse()
	if first == nil {
		return ""
	}
	return fmt.Sprintf("Collapse is first seen at update %d, for the median seed that has one. "+
		"At the end, %d ask no question and %d ask one.", *first, ends["none"], ends["one"])
}
