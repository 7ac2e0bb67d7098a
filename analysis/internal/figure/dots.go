package figure

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Dots is one metric for each row of a figure.
type Dots struct {
	Label  string
	Oracle float64
	Means  []Range
	Seeds  [][]float64 // for [Style.Seeds]
	Starts []float64   // for [Style.Changes]
}

var (
	meanMarker = marker{colour: black, corners: 4, turn: 0}
	seedMarker = marker{colour: faded(blue, 0.45)}
)

const meanLabel = "mean, with 95% interval"

// Seeds draws each mean, and any seeds as dots.
func (s Style) Seeds(title string, labels []string, metrics []Dots) Figure {
	layout := s.newRows(labels)
	var panels []*plot.Plot
	for _, d := range metrics {
		panels = append(panels, layout.panel(layout.across(len(metrics)), d.Label, d.span().padded(), func(f frame) {
			for i, seeds := range d.Seeds {
				f.scatter(seeds, f.row(i), minRowHeight-5)
			}
			for i, mean := range d.Means {
				f.whisker(meanMarker, mean, f.row(i))
			}
			f.oracleAt(d.Oracle)
		}))
	}
	withOracle := lo.FindOrElse(metrics, metrics[0], func(d Dots) bool { return !math.IsNaN(d.Oracle) })
	entries := besideOracle(withOracle.Oracle, entry{"one seed", func(c draw.Canvas, at vg.Point) {
		seedMarker.draw(c, at, 1.3)
	}}, whiskerEntry(meanLabel, meanMarker))
	if len(metrics[0].Seeds) == 0 || len(metrics[0].Seeds[0]) == 0 {
		entries = entries[1:]
	}
	return s.titled(title, slices.Insert(layout.strips(panels), 0, s.legend(entries...))...)
}

// scatter spreads values evenly over a height. It skips a dot that would cover
// another, so that a file's size has a bound.
func (f frame) scatter(values []float64, y, height vg.Length) {
	drawn := map[[2]int]bool{}
	for i, value := range values {
		_, lift := math.Modf(0.5 + float64(i)*math.Phi)
		at := vg.Point{X: f.x(value), Y: y + height*vg.Length(lift-0.5)}
		cell := [2]int{int(2 * at.X), int(2 * at.Y)}
		if !drawn[cell] {
			drawn[cell] = true
			seedMarker.draw(f.Canvas, at, 1.3)
		}
	}
}

// Changes draws each mean beside where it started, with all panels on one scale.
func (s Style) Changes(title string, labels []string, metrics []Dots) Figure {
	layout := s.newRows(labels)
	start := marker{colour: grey}
	var x span
	for _, d := range metrics {
		x.include(d.span().low, d.span().high)
	}
	var panels []*plot.Plot
	for _, d := range metrics {
		panels = append(panels, layout.panel(layout.across(len(metrics)), d.Label, x.padded(), func(f frame) {
			f.oracleAt(d.Oracle)
			for i, mean := range d.Means {
				f.StrokeLine2(
					draw.LineStyle{Color: faded(grey, 0.5), Width: 0.5},
					f.x(d.Starts[i]),
					f.row(i),
					f.x(mean.Value),
					f.row(i),
				)
				start.outline(f.Canvas, vg.Point{X: f.x(d.Starts[i]), Y: f.row(i)}, 2.2)
				f.whisker(markers[0], mean, f.row(i))
			}
		}))
	}
	before := entry{"before training", func(c draw.Canvas, at vg.Point) { start.outline(c, at, 2.2) }}
	key := s.legend(besideOracle(metrics[0].Oracle, before, whiskerEntry("after: "+meanLabel, markers[0]))...)
	return s.titled(title, slices.Insert(layout.strips(panels), 0, key)...)
}

func (d Dots) span() (x span) {
	x.include(d.Oracle)
	x.include(d.Starts...)
	for _, mean := range d.Means {
		x.include(mean.Low, mean.High)
	}
	for _, seeds := range d.Seeds {
		x.include(seeds...)
	}
	return x
}
