package figure

import (
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// span is the values that an axis must show.
type span struct {
	low, high float64
	used      bool
}

func (s *span) include(values ...float64) {
	for _, value := range values {
		if math.IsNaN(value) {
			continue
		}
		if !s.used {
			*s = span{low: value, high: value, used: true}
		}
		s.low = min(s.low, value)
		s.high = max(s.high, value)
	}
}

// padded leaves room for the marks at each end.
func (s span) padded() span {
	margin := 0.06 * (s.high - s.low)
	size := max(1, math.Abs(s.high))
	if margin < 1e-7*size {
		margin = 0.1 * size
	}
	return span{low: s.low - margin, high: s.high + margin, used: true}
}

// ticks returns round values that are as close as their labels allow, on an axis
// of some length.
func (s span) ticks(length vg.Length, room func(label string) vg.Length) plot.ConstantTicks {
	var finer plot.ConstantTicks
	for power := math.Floor(math.Log10((s.high - s.low) / 20)); ; power++ {
		for _, digit := range []float64{1, 2, 5} {
			step := digit * math.Pow(10, power)
			ticks := s.ticksEvery(step, int(max(-power, 0)))
			var needed vg.Length
			for _, tick := range ticks {
				needed = max(needed, room(tick.Label))
			}
			if len(ticks) < 2 && len(finer) > 1 { // One tick would give no scale.
				return plot.ConstantTicks{finer[0], finer[len(finer)-1]}
			}
			finer = ticks
			if length*vg.Length(step/(s.high-s.low)) >= needed {
				return ticks
			}
		}
	}
}

// marked returns the span with its ticks. Where a fair part of it is negative and would have
// no tick, it reaches down to one.
func (s span) marked(length vg.Length, room func(label string) vg.Length) (span, plot.ConstantTicks) {
	const fairPart = 0.1
	ticks := s.ticks(length, room)
	for range 3 { // The wider span may need wider steps.
		if len(ticks) < 2 || ticks[0].Value < 0 || s.low > -fairPart*(s.high-s.low) {
			break
		}
		s.low = -1.02 * (ticks[1].Value - ticks[0].Value)
		ticks = s.ticks(length, room)
	}
	return s, ticks
}

// ticksEvery returns the multiples of a step that lie in the span.
func (s span) ticksEvery(step float64, decimals int) (ticks plot.ConstantTicks) {
	for n := math.Ceil(s.low / step); n*step <= s.high; n++ {
		value := n * step
		label := strconv.FormatFloat(value, 'f', decimals, 64)
		if n == 0 {
			label = "0"
		} else if len(label) > 8 {
			label = strconv.FormatFloat(value, 'g', 8, 64)
		}
		ticks = append(ticks, plot.Tick{Value: value, Label: strings.Replace(label, "-", "−", 1)})
	}
	return ticks
}

// sideBySide and stacked give the room that a label needs along a horizontal and a vertical axis.
func sideBySide(label string) vg.Length { return plain.Width(label) + 10 }
func stacked(string) vg.Length          { return 13 }

// newPlot returns axes in the figures' type, with the horizontal one set up.
func (s Style) newPlot(label string, x span, length vg.Length) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font = plain.Font
		axis.Tick.Label.Font = plain.Font
		axis.Label.Padding = 2
		axis.Padding = 0
		axis.Tick.Length = 2.5
	}
	p.X.Tick.Label.YAlign = -1.2 // clear of the tick marks
	p.X.Label.Text = s.wrap(label, plain, length)
	x, p.X.Tick.Marker = x.marked(length, sideBySide)
	p.X.Min = x.low
	p.X.Max = x.high
	return p
}

// drawWithYLabel sets the label itself, since gonum's has no leading between its lines.
func (s Style) drawWithYLabel(c draw.Canvas, p *plot.Plot, label string) {
	data := p.DataCanvas(c)
	lines := s.wrap(label, plain, data.Size().Y)
	room := textHeight(lines, plain)
	p.Draw(draw.Crop(c, room+2, 0, 0, 0))
	c.Push()
	c.Translate(vg.Point{X: c.Min.X + room/2, Y: data.Center().Y})
	c.Rotate(math.Pi / 2)
	write(c, aligned(plain, text.XCenter), 0, 0, lines)
	c.Pop()
}

// frame is a panel's data area, with the places of values in it.
type frame struct {
	draw.Canvas
	x, y func(float64) vg.Length
}

func (f frame) at(x, y float64) vg.Point { return vg.Point{X: f.x(x), Y: f.y(y)} }

// painter is a [plot.Plotter] that leaves the axes' ranges alone.
type painter func(frame)

func (paint painter) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	paint(frame{Canvas: c, x: x, y: y})
}
