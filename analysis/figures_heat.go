package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/figure"
)

const (
	maxHeatMaps = 12 // of one environment
	maxHeatRows = 50
)

// heatFigures has a map for each arm that sweeps two keys, and for each point of any further ones.
func (e *drawing) heatFigures() (all []namedFigure) {
	for _, arm := range lo.PartitionBy(e.conditions, func(c *condition) string { return c.Arm }) {
		keys := keysByValues(arm)
		if len(keys) < 2 || len(sweptValues(arm, keys[1])) > maxHeatRows {
			continue
		}
		for _, grid := range lo.PartitionBy(arm, func(c *condition) string { return c.name(keys[:2]...) }) {
			if len(all) < maxHeatMaps {
				all = append(all, e.heatFigure(grid, keys[1], keys[0]))
			}
		}
	}
	return all
}

// keysByValues returns the keys in which some conditions differ, the one with the most values first.
func keysByValues(conditions []*condition) []string {
	counts := lo.MapValues(conditions[0].Point, func(_ any, key string) int {
		return len(sweptValues(conditions, key))
	})
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
	return slices.DeleteFunc(keys, func(key string) bool { return counts[key] < 2 })
}

// sweptValues are in ascending order if they are numbers, and else in the study's.
func sweptValues(conditions []*condition, key string) []string {
	distinct := lo.UniqBy(conditions, func(c *condition) string { return spell(c.Point[key]) })
	slices.SortStableFunc(distinct, func(a, b *condition) int {
		first, _ := a.Point[key].(float64)
		second, _ := b.Point[key].(float64)
		return cmp.Compare(first, second)
	})
	return lo.Map(distinct, func(c *condition, _ int) string { return spell(c.Point[key]) })
}

func (e *drawing) heatFigure(grid []*condition, rowKey, columnKey string) namedFigure {
	rows := sweptValues(grid, rowKey)
	heat := figure.Heat{
		Columns:     sweptValues(grid, columnKey),
		ColumnLabel: grid[0].shortKey(columnKey),
		Oracle:      e.oracleLevel(value),
	}
	for _, row := range rows {
		heat.Rows = append(heat.Rows, grid[0].shortKey(rowKey)+"="+row)
		heat.Values = append(heat.Values, slices.Repeat([]float64{math.NaN()}, len(heat.Columns)))
	}
	for _, c := range grid {
		row := slices.Index(rows, spell(c.Point[rowKey]))
		column := slices.Index(heat.Columns, spell(c.Point[columnKey]))
		heat.Values[row][column] = c.estimate(value, c.last()).Mean
	}
	return namedFigure{
		Figure:  e.style.HeatMap(e.title("value of "+grid[0].name(rowKey, columnKey), seedsOf(grid)), heat),
		kind:    "heat",
		caption: "The mean final value at each point of two swept keys. The darker, the higher.",
	}
}
