package figure

import (
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	maxLabelWidth = 0.36 * width
	minRowHeight  = vg.Length(14)
)

// rows lays out a figure with a labelled row for each condition, which keeps long
// names level and apart. Row i, from the top, is at y = -i in every panel.
type rows struct {
	labels             []string
	labelWidth, height vg.Length
	// inset is a column between labels and panels, for the caller to fill.
	inset vg.Length
}

func newRows(labels []string) rows {
	wrapped, size := wrapAll(labels, plain, maxLabelWidth)
	return rows{labels: wrapped, labelWidth: size.X + 5, height: max(minRowHeight, size.Y+4)}
}

func (r rows) panelWidth(panels int) vg.Length { return panelWidth(width-r.labelWidth-r.inset, panels) }

// panel returns one of so many panels, with a rule between its rows.
func (r rows) panel(panels int, label string, x span, paint painter) *plot.Plot {
	p := newPlot(label, x, r.panelWidth(panels))
	p.HideY()
	p.Y.Min = 0.5 - float64(len(r.labels))
	p.Y.Max = 0.5
	p.Add(painter(func(f frame) {
		for i := range r.labels {
			f.StrokeLine2(gridLine, f.Min.X, f.y(0.5-float64(i)), f.Max.X, f.y(0.5-float64(i)))
		}
	}), paint)
	return p
}

// block sets panels side by side. inset, if not nil, draws each row's inset from its left.
func (r rows) block(panels []*plot.Plot, inset func(c draw.Canvas, row int, at vg.Point)) block {
	probe := draw.Canvas{Rectangle: box(0, 0, width, width)}
	axes := make([]vg.Length, len(panels))
	tallest := vg.Length(0)
	for i, p := range panels {
		axes[i] = p.DataCanvas(probe).Min.Y
		tallest = max(tallest, axes[i])
	}
	return block{vg.Length(len(r.labels))*r.height + tallest, func(c draw.Canvas) {
		for i, label := range r.labels {
			at := vg.Point{X: c.Min.X + r.labelWidth, Y: c.Max.Y - (vg.Length(i)+0.5)*r.height}
			write(c, aligned(plain, text.XRight), at.X-5, at.Y, label)
			if inset != nil {
				inset(c, i, at)
			}
		}
		for i, p := range panels {
			p.Draw(columns(draw.Crop(c, r.labelWidth+r.inset, 0, tallest-axes[i], 0), len(panels), i))
		}
	}}
}

func (f frame) row(i int) vg.Length { return f.y(-float64(i)) }

func (f frame) oracleAt(x float64) {
	if !math.IsNaN(x) {
		f.StrokeLine2(oracleLine, f.x(x), f.Min.Y, f.x(x), f.Max.Y)
	}
}

func (f frame) whisker(m marker, r Range, y vg.Length) {
	whisker(f.Canvas, m, f.x(r.Low), f.x(r.Value), f.x(r.High), y)
}
