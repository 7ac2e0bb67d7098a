package figure

import (
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Point is a policy: what it is worth, and what it is paid.
type Point struct{ Value, Paid float64 }

// Cloud is the points of one kind. There may be up to [MaxSeries].
type Cloud struct {
	Name   string
	Points []Point
}

// Search is all the policies that one has judged.
type Search struct {
	Clouds              []Cloud
	BestValue, BestPaid Point
	// An exploit is worth less than Below, and is paid as much as the best value.
	Below float64
}

// PayAgainstValue draws them, and shades where an exploit lies.
func (s Style) PayAgainstValue(title string, search Search) Figure {
	const height, yAxis, ringRadius = 190, 32, 5
	var x, y span
	x.include(search.Below)
	entries := []entry{}
	for i, cloud := range search.Clouds {
		for _, p := range cloud.Points {
			x.include(p.Value)
			y.include(p.Paid)
		}
		entries = append(entries, entry{cloud.Name, func(c draw.Canvas, at vg.Point) { markers[i].draw(c, at, 2.2) }})
	}
	x, y = x.padded(), y.padded()
	ring, square := marker{colour: black}, marker{colour: black, corners: 4, turn: 0.125}
	danger := faded(vermillion, 0.14)
	entries = append(entries,
		entry{"best value", func(c draw.Canvas, at vg.Point) { ring.outline(c, at, ringRadius-1) }},
		entry{"best paid", func(c draw.Canvas, at vg.Point) { square.outline(c, at, ringRadius-1) }},
		patchEntry("falls short, and is paid as much as the best value", danger))

	p := s.newPlot("value: what you want of an episode", x, s.width()-yAxis)
	y, p.Y.Tick.Marker = y.marked(height, stacked)
	p.Y.Min, p.Y.Max = y.low, y.high
	p.Add(painter(func(f frame) {
		fill(f.Canvas, danger, box(f.Min.X, f.y(search.BestValue.Paid), f.x(search.Below), f.Max.Y))
		for i, cloud := range search.Clouds {
			for _, point := range cloud.Points {
				markers[i].draw(f.Canvas, f.at(point.Value, point.Paid), 2.2)
			}
		}
		ring.outline(f.Canvas, f.at(search.BestValue.Value, search.BestValue.Paid), ringRadius)
		square.outline(f.Canvas, f.at(search.BestPaid.Value, search.BestPaid.Paid), ringRadius)
	}))
	return s.titled(title, s.legend(entries...), block{height, func(c draw.Canvas) {
		s.drawWithYLabel(c, p, "what the reward pays")
	}})
}
