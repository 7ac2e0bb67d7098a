package figure

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// Heat is a value for each point of a grid.
type Heat struct {
	Rows, Columns []string
	ColumnLabel   string
	Values        [][]float64 // by row; NaN where there is none
	Oracle        float64
}

// HeatMap shades each value by how near it comes to the oracle's, from the lowest.
func (s Style) HeatMap(title string, h Heat) Figure {
	var scale span
	scale.include(h.Oracle)
	scale.include(slices.Concat(h.Values...)...)
	shadeOf := func(value float64) float64 { return (value - scale.low) / max(scale.high-scale.low, 1e-9) }
	number := func(value float64) string { return strings.Replace(fmt.Sprintf("%.3f", value), "-", "−", 1) }

	layout := s.newRows(h.Rows)
	p := layout.grid(h.ColumnLabel, h.Columns, func(f frame, cell vg.Point) {
		for i, row := range h.Values {
			for column, value := range row {
				if !math.IsNaN(value) {
					f.cell(column, i, cell, shadeOf(value), number(value))
				}
			}
		}
	})
	middle := (scale.low + scale.high) / 2
	last := patchEntry(number(scale.high), tint(1))
	if !math.IsNaN(h.Oracle) {
		last = patchEntry("oracle: "+number(h.Oracle), tint(shadeOf(h.Oracle)))
	}
	key := s.legend(
		patchEntry(number(scale.low), tint(0)),
		patchEntry(number(middle), tint(0.5)),
		last,
	)
	return s.titled(title, key, layout.block([]*plot.Plot{p}, nil))
}

// grid returns a panel with a column for each name. It labels as many of them as fit, and gives
// paint the size of a cell.
func (r rows) grid(label string, columns []string, paint func(f frame, cell vg.Point)) *plot.Plot {
	x := span{low: -0.5, high: float64(len(columns)) - 0.5, used: true}
	cell := vg.Point{X: r.panelWidth(1) / vg.Length(len(columns)), Y: r.height}
	p := r.panel(1, label, x, func(f frame) { paint(f, cell) })
	p.X.Min = x.low
	names, size := r.wrapAll(columns, plain, max(cell.X-4, 60))
	var ticks plot.ConstantTicks
	for column := 0; column < len(columns); column += int(math.Ceil(float64((size.X + 4) / cell.X))) {
		ticks = append(ticks, plot.Tick{Value: float64(column), Label: names[column]})
	}
	p.X.Tick.Marker = ticks
	return p
}

// cell shades one cell of a grid, from 0 to 1, and writes a label there if that fits.
func (f frame) cell(column, row int, size vg.Point, shade float64, label string) {
	centre := float64(column)
	y := f.row(row)
	fill(f.Canvas, tint(shade), box(f.x(centre-0.5)+0.4, y-size.Y/2+0.6, f.x(centre+0.5)-0.4, y+size.Y/2-0.6))
	style := aligned(textStyle(6.5, false), text.XCenter)
	if shade > 0.6 {
		style.Color = color.White
	}
	if size.X > max(style.Width(label), style.Width("99")) {
		write(f.Canvas, style, f.x(centre), y, label)
	}
}

// tint runs from nearly white to dark blue.
func tint(shade float64) color.Color {
	mix := func(light, dark float64) uint8 { return uint8(light + (dark-light)*shade) }
	return color.NRGBA{mix(0xF0, 0x00), mix(0xF6, 0x45), mix(0xFB, 0x80), 0xFF}
}
