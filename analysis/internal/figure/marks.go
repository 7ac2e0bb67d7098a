package figure

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// The palette of Okabe and Ito, which colour-blind readers can tell apart.
var (
	blue       = color.NRGBA{0x00, 0x72, 0xB2, 0xFF}
	vermillion = color.NRGBA{0xD5, 0x5E, 0x00, 0xFF}
	green      = color.NRGBA{0x00, 0x9E, 0x73, 0xFF}
	orange     = color.NRGBA{0xE6, 0x9F, 0x00, 0xFF}
	purple     = color.NRGBA{0xCC, 0x79, 0xA7, 0xFF}
	sky        = color.NRGBA{0x56, 0xB4, 0xE9, 0xFF}
	grey       = color.NRGBA{0x88, 0x88, 0x88, 0xFF}
	black      = color.NRGBA{0x00, 0x00, 0x00, 0xFF}
)

var (
	oracleLine = draw.LineStyle{Color: black, Width: 0.8, Dashes: []vg.Length{3, 2}}
	gridLine   = draw.LineStyle{Color: color.Gray{0xE4}, Width: 0.4}
)

// marker is a colour and a shape, so that series also differ in greyscale.
type marker struct {
	colour  color.NRGBA
	corners int // of a regular polygon; 0 for a circle
	turn    float64
}

// MaxSeries is how many series one panel can keep apart.
const MaxSeries = 6

var markers = [MaxSeries]marker{
	{
		colour:  blue,
		corners: 0,
		turn:    0,
	}, {
		colour:  vermillion,
		corners: 4,
		turn:    0.125,
	}, {
		colour:  green,
		corners: 3,
		turn:    0.25,
	}, {
		colour:  orange,
		corners: 4,
		turn:    0,
	}, {
		colour:  purple,
		corners: 3,
		turn:    0.75,
	}, {
		colour:  sky,
		corners: 5,
		turn:    0.25,
	},
}

func (m marker) path(at vg.Point, radius vg.Length) (path vg.Path) {
	if m.corners == 0 {
		path.Move(at.Add(vg.Point{X: radius}))
		path.Arc(at, radius, 0, 2*math.Pi)
	}
	for corner := range m.corners {
		sin, cos := math.Sincos(2 * math.Pi * (m.turn + float64(corner)/float64(m.corners)))
		point := at.Add(vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(1.3 * radius))
		if corner == 0 {
			path.Move(point)
		} else {
			path.Line(point)
		}
	}
	path.Close()
	return path
}

func (m marker) draw(c draw.Canvas, at vg.Point, radius vg.Length) {
	c.SetColor(m.colour)
	c.Fill(m.path(at, radius))
}

func (m marker) outline(c draw.Canvas, at vg.Point, radius vg.Length) {
	c.SetLineStyle(draw.LineStyle{Color: m.colour, Width: 0.8})
	c.Stroke(m.path(at, radius))
}

func faded(colour color.NRGBA, opacity float64) color.NRGBA {
	colour.A = uint8(255 * opacity)
	return colour
}

func fill(c draw.Canvas, colour color.Color, area vg.Rectangle) {
	c.SetColor(colour)
	c.Fill(area.Path())
}

func box(left, bottom, right, top vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: vg.Point{X: left, Y: bottom}, Max: vg.Point{X: right, Y: top}}
}

// Range is a value and its interval, which is the value alone if it has none.
type Range struct{ Value, Low, High float64 }

// whisker draws a mean and its interval, lying down.
func whisker(c draw.Canvas, m marker, low, value, high, y vg.Length) {
	c.StrokeLine2(draw.LineStyle{Color: m.colour, Width: 1}, low, y, high, y)
	m.draw(c, vg.Point{X: value, Y: y}, 1.9)
}

// besideOracle adds the oracle's line to a legend. Its level is NaN where there is none.
func besideOracle(level float64, entries ...entry) []entry {
	if math.IsNaN(level) {
		return entries
	}
	return append(entries, lineEntry("oracle", oracleLine))
}
