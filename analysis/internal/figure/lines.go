package figure

import (
	"math"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	linePanelHeight   = vg.Length(118)
	minLinePanelWidth = vg.Length(135)
	maxMarkers        = 12 // along one line
	bandOpacity       = 0.2
)

var shade = faded(grey, 0.25)

// Series is a line with a band.
type Series struct {
	Name string
	X    []float64
	Y    []Range
}

// Panel is up to [MaxSeries] series beside the oracle's level.
type Panel struct {
	Title, Subtitle string
	XLabel, YLabel  string
	Series          []Series
	Oracle          float64
	Shaded          *[2]float64 // a range of x, if any
}

// Lines draws rows of panels. The panels of a row have the same series, and those
// with the same YLabel the same scale. shaded says what a shaded range means.
func (s Style) Lines(title string, rows [][]Panel, shaded string) Figure {
	scales := map[string]span{}
	across := 0
	for _, panel := range slices.Concat(rows...) {
		scale := scales[panel.YLabel]
		scale.include(panel.Oracle)
		for _, series := range panel.Series {
			for _, y := range series.Y {
				scale.include(y.Low, y.High)
			}
		}
		scales[panel.YLabel] = scale
	}
	for _, row := range rows {
		across = max(across, len(row))
	}
	across = min(max(across, 2), s.LinePanelsAcross())
	var blocks []block
	sameName := func(a, b Series) bool { return a.Name == b.Name }
	for i, row := range rows {
		if i == 0 || !slices.EqualFunc(row[0].Series, rows[i-1][0].Series, sameName) {
			blocks = append(blocks, s.lineLegend(row[0], shaded))
		}
		for strip := range slices.Chunk(row, across) {
			blocks = append(blocks, s.lineRow(strip, across, scales))
		}
	}
	return s.titled(title, blocks...)
}

// LinePanelsAcross is how many panels of [Style.Lines] fit side by side. A longer row goes on below.
func (s Style) LinePanelsAcross() int { return fitting(s.width(), minLinePanelWidth) }

func (s Style) lineLegend(panel Panel, shaded string) block {
	var entries []entry
	for i, series := range panel.Series {
		entries = append(entries, whiskerEntry(series.Name, markers[i]))
	}
	entries = besideOracle(panel.Oracle, entries...)
	if shaded != "" {
		entries = append(entries, patchEntry(shaded, shade))
	}
	return s.legend(entries...)
}

func (s Style) lineRow(row []Panel, across int, scales map[string]span) block {
	const yAxis = 32 // about what its labels take
	length := panelWidth(s.width(), across) - yAxis
	titles := make([]string, len(row))
	titleHeight := vg.Length(0)
	for i, panel := range row {
		if panel.Title != "" {
			titles[i] = s.wrap(panel.Title, plain, length) + "\n" + s.wrap(panel.Subtitle, plain, length)
			titleHeight = max(titleHeight, textHeight(titles[i], plain)+2)
		}
	}
	widestNumbers := lo.Max(lo.MapToSlice(scales, func(_ string, scale span) vg.Length { return numbersWidth(scale) }))
	return block{titleHeight + linePanelHeight + gap, func(c draw.Canvas) {
		for i, panel := range row {
			area := draw.Crop(columns(c, across, i), 0, 0, gap, -titleHeight)
			write(
				c,
				aligned(plain, text.XCenter),
				area.Max.X-length/2,
				area.Max.Y+2+textHeight(titles[i], plain)/2,
				titles[i],
			)
			// Every panel leaves room for the widest numbers, so that the axes of a column line up.
			scale := scales[panel.YLabel]
			area = draw.Crop(area, widestNumbers-numbersWidth(scale), 0, 0, 0)
			s.drawWithYLabel(area, s.linePlot(panel, length, scale), panel.YLabel)
		}
	}}
}

// lineAxis returns the vertical axis of a panel that shows some values.
func lineAxis(values span) (span, plot.ConstantTicks) {
	return values.padded().marked(linePanelHeight-25, stacked)
}

// numbersWidth is the room that the tick labels of that axis take.
func numbersWidth(values span) vg.Length {
	_, ticks := lineAxis(values)
	return lo.Max(lo.Map(ticks, func(tick plot.Tick, _ int) vg.Length { return plain.Width(tick.Label) }))
}

func (s Style) linePlot(panel Panel, length vg.Length, y span) *plot.Plot {
	var x span
	for _, series := range panel.Series {
		x.include(series.X...)
	}
	x = x.padded()
	p := s.newPlot(panel.XLabel, x, length)
	y, ticks := lineAxis(y)
	p.Y.Min = y.low
	p.Y.Max = y.high
	p.Y.Tick.Marker = ticks
	p.Add(painter(func(f frame) {
		for _, tick := range ticks {
			f.StrokeLine2(gridLine, f.Min.X, f.y(tick.Value), f.Max.X, f.y(tick.Value))
		}
		if r := panel.Shaded; r != nil && r[0] < x.high && r[1] > x.low {
			fill(f.Canvas, shade, box(f.x(max(r[0], x.low))-0.5, f.Min.Y, f.x(min(r[1], x.high))+0.5, f.Max.Y))
		}
		for i, series := range panel.Series {
			series.drawBand(f, markers[i])
		}
		for i, series := range panel.Series {
			series.drawUnder(f, markers[i], panel.Series[i+1:])
			series.drawLine(f, markers[i])
		}
		if !math.IsNaN(panel.Oracle) {
			f.StrokeLine2(oracleLine, f.Min.X, f.y(panel.Oracle), f.Max.X, f.y(panel.Oracle))
		}
		for i, series := range panel.Series {
			series.drawMarkers(f, i, len(panel.Series))
		}
	}))
	return p
}

func (s Series) drawBand(f frame, m marker) {
	outline := make([]vg.Point, 2*len(s.X))
	for i, x := range s.X {
		outline[i] = f.at(x, s.Y[i].Low)
		outline[len(outline)-1-i] = f.at(x, s.Y[i].High)
	}
	if len(s.X) == 1 {
		f.StrokeLines(draw.LineStyle{Color: faded(m.colour, 2*bandOpacity), Width: 3}, outline)
	} else {
		f.FillPolygon(faded(m.colour, bandOpacity), outline)
	}
}

func (s Series) drawLine(f frame, m marker) {
	points := make([]vg.Point, len(s.X))
	for i, x := range s.X {
		points[i] = f.at(x, s.Y[i].Value)
	}
	f.StrokeLines(draw.LineStyle{Color: m.colour, Width: 1}, points)
}

// drawUnder widens each stretch of a line that later ones will cover, so that it shows on both their sides.
func (s Series) drawUnder(f frame, m marker, later []Series) {
	const near = 1 // in points
	covers := func(other Series, i int) bool {
		return i < len(other.X) && other.X[i] == s.X[i] &&
			math.Abs(float64(f.y(other.Y[i].Value)-f.y(s.Y[i].Value))) < near
	}
	for i := 1; i < len(s.X); i++ {
		covering := lo.CountBy(later, func(other Series) bool { return covers(other, i-1) && covers(other, i) })
		if covering > 0 {
			style := draw.LineStyle{Color: m.colour, Width: 1 + 1.6*vg.Length(covering)}
			f.StrokeLines(style, []vg.Point{f.at(s.X[i-1], s.Y[i-1].Value), f.at(s.X[i], s.Y[i].Value)})
		}
	}
}

// drawMarkers marks the nth of so many series. Where there are several they take
// turns, so that lines that coincide all show.
func (s Series) drawMarkers(f frame, n, all int) {
	stride := 1 + (len(s.X)-1)/maxMarkers
	turns := 1
	if all > 2 && len(s.X) > all {
		turns = all
	}
	for i := len(s.X) - 1 - n%turns*stride; i >= 0; i -= turns * stride {
		markers[n].draw(f.Canvas, f.at(s.X[i], s.Y[i].Value), 1.9)
	}
}
