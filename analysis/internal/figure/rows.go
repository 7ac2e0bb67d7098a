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
	minRowHeight     = vg.Length(14)
	minRowPanelWidth = vg.Length(62)
)

// rows lays out a figure with a labelled row for each condition, which keeps long
// names level and apart. Row i, from the top, is at y = -i in every panel.
type rows struct {
	Style
	labels             []string
	labelWidth, height vg.Length
	// inset is a column between labels and panels, for the caller to fill.
	inset vg.Length
}

func (s Style) newRows(labels []string) rows {
	share := lo.Ternary[vg.Length](s.IsNarrow(), 0.45, 0.36) // of the width, at most
	wrapped, size := s.wrapAll(labels, plain, share*s.width())
	return rows{Style: s, labels: wrapped, labelWidth: size.X + 5, height: max(minRowHeight, size.Y+4)}
}

func (r rows) panelWidth(panels int) vg.Length {
	return panelWidth(r.width()-r.labelWidth-r.inset, panels)
}

// across returns how many of some panels stand side by side, so that they fit and leave no hole.
func (r rows) across(panels int) int {
	across := min(panels, fitting(r.panelWidth(1), minRowPanelWidth))
	for panels%across != 0 {
		across--
	}
	return across
}

// strips repeats the labels for each strip of panels.
func (r rows) strips(panels []*plot.Plot) (blocks []block) {
	for strip := range slices.Chunk(panels, r.across(len(panels))) {
		blocks = append(blocks, r.block(strip, nil), block{gap / 2, func(draw.Canvas) {}})
	}
	return blocks[:len(blocks)-1]
}

// panel returns one of so many panels, with a rule between its rows.
func (r rows) panel(panels int, label string, x span, paint painter) *plot.Plot {
	p := r.newPlot(label, x, r.panelWidth(panels))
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
	probe := draw.Canvas{Rectangle: box(0, 0, r.width(), r.width())}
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
