package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/figure"
)

const (
	stripsPerFigure = 4
	panelsPerRow    = 3
)

// panelRowsPerFigure is less where a row of panels takes several strips.
func (e *drawing) panelRowsPerFigure() int {
	across := e.style.LinePanelsAcross()
	return stripsPerFigure / ((panelsPerRow + across - 1) / across)
}

// start is the same for conditions that begin from the same policy.
func (c *condition) start() string {
	settings := c.flatSettings()
	maps.DeleteFunc(settings, func(key string, _ any) bool { return !strings.HasPrefix(key, "start.") })
	return fmt.Sprint(settings)
}

// curveFigures gives the conditions of each start rows of their own, unless all fit in one.
func (e *drawing) curveFigures(conditions []*condition) (all []namedFigure) {
	var rows [][]figure.Panel
	starts := [][]*condition{conditions}
	if len(conditions) > figure.MaxSeries {
		starts = lo.PartitionBy(conditions, (*condition).start)
	}
	for _, start := range starts {
		for _, together := range evenChunks(start, figure.MaxSeries) {
			for _, measures := range e.curveRows() {
				row := lo.Map(measures, func(m measure, _ int) figure.Panel { return e.curvePanel(m, together) })
				rows = append(rows, row)
			}
		}
	}
	for _, page := range evenChunks(rows, e.panelRowsPerFigure()) {
		all = append(all, namedFigure{
			Figure:  e.style.Lines(e.title("learning curves", seedsOf(conditions)), page, ""),
			kind:    "curves",
			caption: "Means over seeds at each evaluation, with 95% intervals as bands.",
		})
	}
	return all
}

// curveRows has the chosen measures, or else the headline ones and any other scores that the claims test.
func (e *drawing) curveRows() [][]measure {
	if e.hasChosenMetrics {
		return lo.Chunk(e.shown, panelsPerRow)
	}
	others := lo.Filter(e.claimed, func(m measure, _ int) bool {
		return !m.isFlag() && e.measures(m) && !slices.Contains(e.shown, m)
	})
	return append([][]measure{e.shown}, lo.Chunk(others, panelsPerRow)...)
}

func (e *drawing) curvePanel(m measure, conditions []*condition) figure.Panel {
	panel := figure.Panel{XLabel: "update"}
	panel.YLabel, panel.Oracle = e.axis(m)
	for _, c := range conditions {
		series := figure.Series{Name: c.name()}
		for n, evaluation := range c.runs[0].evals {
			series.X = append(series.X, float64(evaluation.update))
			series.Y = append(series.Y, rangeOf(c.estimate(m, n)))
		}
		panel.Series = append(panel.Series, series)
	}
	return panel
}

// weightFigures has a panel for each set of conditions that differ only in one weight.
func (e *drawing) weightFigures(conditions []*condition) (all []namedFigure) {
	keys := map[string]bool{}
	for _, c := range conditions {
		for key := range c.Point {
			keys[key] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		var panels []figure.Panel
		sweeping := slices.DeleteFunc(slices.Clone(conditions), func(c *condition) bool { return !c.sweepsWeight(key) })
		for _, line := range lo.PartitionBy(sweeping, func(c *condition) string { return c.name(key) }) {
			if len(line) > 1 {
				panels = append(panels, e.weightPanel(key, line))
			}
		}
		rows := lo.Chunk(panels, panelsPerRow)
		for _, page := range evenChunks(rows, e.panelRowsPerFigure()) {
			all = append(all, namedFigure{
				Figure: e.style.Lines(e.title("value against a weight", seedsOf(sweeping)), page, "keeps the oracle"),
				kind:   "weight",
				caption: "Final value, with its 95% interval. At a shaded weight, " +
					"the audit finds that training would keep the oracle's policy and that the reward pays for one " +
					"nearly as good. It does not promise that training will find that policy.",
			})
		}
	}
	return all
}

func (c *condition) sweepsWeight(key string) bool {
	_, isNumber := c.Point[key].(float64)
	_, tuned := c.safeWeights()[strings.TrimPrefix(key, "reward.")]
	return isNumber && (tuned || c.isWeight(key))
}

func (e *drawing) weightPanel(key string, line []*condition) figure.Panel {
	term := strings.TrimPrefix(key, "reward.")
	weight := func(c *condition) float64 { return c.Point[key].(float64) }
	slices.SortFunc(line, func(a, b *condition) int { return cmp.Compare(weight(a), weight(b)) })
	panel := figure.Panel{Title: line[0].name(key), Subtitle: "stable weights not known", XLabel: "weight of " + term}
	panel.YLabel, panel.Oracle = e.axis(value)
	trained := figure.Series{Name: "trained policy"}
	best := figure.Series{Name: "the reward's best policy"}
	for _, c := range line {
		trained.X = append(trained.X, weight(c))
		trained.Y = append(trained.Y, rangeOf(c.estimate(value, c.last())))
		if c.audit != nil {
			exact := c.audit.Value
			best.X = append(best.X, weight(c))
			best.Y = append(best.Y, figure.Range{Value: exact, Low: exact, High: exact})
		}
		safe, tuned := c.safeWeights()[term]
		if safe != nil {
			panel.Shaded = safe
			panel.Subtitle = fmt.Sprintf("keeps the oracle from %.2f to %.2f", safe[0], safe[1])
		} else if tuned {
			panel.Subtitle = "no weight keeps the oracle"
		}
	}
	panel.Series = []figure.Series{trained, best}
	return panel
}
