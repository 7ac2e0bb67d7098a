package analysis

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/figure"
	"github.com/rewardlab/rewardlab/internal/base/stats"
)

func (e *drawing) modelFigures() (all []namedFigure) {
	changing := slices.DeleteFunc(slices.Clone(e.models), func(m *model) bool { return len(m.windows) < 2 })
	for _, page := range evenChunks(changing, figure.MaxSeries) {
		all = append(all, e.timeFigure(page))
	}
	for _, page := range evenChunks(e.models, e.rowsPerFigure()) {
		var labels []string
		for _, m := range page {
			labels = append(labels, m.name())
		}
		if means, ok := e.meansFigure(page, labels); ok {
			all = append(all, means)
		}
		if e.hasQuestions() {
			all = append(all, e.modelAskFigure(page, labels))
		}
	}
	return all
}

func (e *drawing) timeFigure(page []*model) namedFigure {
	measures := []measure{value, {allCases, "malformed"}, {allCases, "unfinished"}}
	if e.hasQuestions() {
		measures = slices.Insert(
			measures,
			1,
			asks,
			noAskRate,
			measure{allCases, "premature_rate"},
			measure{allCases, "over_gather_rate"},
			measure{allCases, "hedge_rate"},
			oneAskRate,
		)
	}
	if e.hasChosenMetrics {
		measures = e.shown
	}
	var panels []figure.Panel
	for _, of := range measures {
		panel := figure.Panel{XLabel: "update"}
		panel.YLabel, panel.Oracle = e.axis(of)
		for _, m := range page {
			series := figure.Series{Name: m.name()}
			low, high := m.extent(of.metric)
			for _, window := range m.windows {
				y := rangeOf(e.over(window, of))
				y.Low = max(y.Low, low)
				y.High = min(y.High, high)
				series.X = append(series.X, float64(window[len(window)-1].update))
				series.Y = append(series.Y, y)
			}
			panel.Series = append(panel.Series, series)
		}
		panels = append(panels, panel)
	}
	return namedFigure{
		Figure: e.style.Lines(e.title("over time", casesOf(page)), lo.Chunk(panels, panelsPerRow), ""),
		kind:   "curves",
		caption: "Each point is the episodes since the last, with the 95% interval over their cases, " +
			"cut to the range of the episodes. An update is what the client gave at reset, " +
			"or else the episode's number.",
	}
}

// extent returns the least and the most that any episode has of a metric. A window of few
// cases can have an interval far wider than that, which would flatten the figure.
func (m *model) extent(metric string) (low, high float64) {
	low = math.Inf(1)
	high = math.Inf(-1)
	for _, p := range m.episodes {
		value, _ := p.read(metric)
		low = min(low, value)
		high = max(high, value)
	}
	return low, high
}

func (e *drawing) meansFigure(page []*model, labels []string) (namedFigure, bool) {
	var metrics []figure.Dots
	for _, of := range e.shown {
		var d figure.Dots
		d.Label, d.Oracle = e.axis(of)
		for _, m := range page {
			estimate := m.overall(of)
			if estimate.N > 0 {
				d.Means = append(d.Means, rangeOf(estimate))
			}
		}
		d.Seeds = make([][]float64, len(page))
		if len(d.Means) == len(page) {
			metrics = append(metrics, d)
		}
	}
	if len(metrics) == 0 {
		return namedFigure{}, false
	}
	return namedFigure{
		Figure:  e.style.Seeds(e.title("each model", casesOf(page)), labels, metrics),
		kind:    "models",
		caption: "Means over cases, with their 95% intervals.",
	}, true
}

func (e *drawing) modelAskFigure(page []*model, labels []string) namedFigure {
	shares := [][]float64{e.oracle[allCases].AskShares}
	for _, m := range page {
		row := make([]float64, len(shares[0]))
		for n := range row {
			shareByCase := means(m.episodes, func(p *played) (float64, bool) {
				asked, _ := p.read(asks.metric)
				return indicator(asked == float64(n)), true
			})
			row[n] = stats.Stratified(e.strata(shareByCase)).Mean
		}
		shares = append(shares, row)
	}
	return e.sharesFigure(labels, shares, casesOf(page), "The share of episodes with each number of questions.")
}
