// Package figure owns the look of the report's figures. It lays them out and draws them
// with gonum/plot, and knows nothing of studies.
package figure

import (
	"bytes"
	"fmt"
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	border = vg.Length(5)
	gap    = vg.Length(10) // between panels
	// A PNG has at least these many dots an inch, and these many across.
	pngDPI, pngWidth = 200, 1300
)

// Formats are those that [Figure.Render] takes.
var Formats = []string{"svg", "pdf", "png"}

// Style is what a reader chooses of a figure's look. Type has the same size at every width.
type Style struct {
	Inches   float64
	HasTitle bool
	// Relabel is given each text but the numbers on an axis.
	Relabel func(string) string
}

// IsNarrow is true of a column in a paper that has two.
func (s Style) IsNarrow() bool { return s.Inches < 5 }

// width is that within the border.
func (s Style) width() vg.Length { return vg.Length(s.Inches)*vg.Inch - 2*border }

// Figure is blocks from top to bottom.
type Figure struct {
	inches float64
	blocks []block
}

// block is a strip of a figure, as wide as the figure.
type block struct {
	height vg.Length
	draw   func(draw.Canvas)
}

func (s Style) titled(title string, blocks ...block) Figure {
	if !s.HasTitle {
		return Figure{s.Inches, blocks}
	}
	style := textStyle(9, true)
	title = s.wrap(title, style, s.width())
	heading := block{textHeight(title, style) + 4, func(c draw.Canvas) {
		write(c, style, c.Min.X, c.Max.Y-textHeight(title, style)/2, title)
	}}
	return Figure{s.Inches, append([]block{heading}, blocks...)}
}

// Render returns the figure as a file's contents.
func (f Figure) Render(format string) ([]byte, error) {
	pageWidth := vg.Length(f.inches) * vg.Inch
	height := 2 * border
	for _, block := range f.blocks {
		height += block.height
	}
	var canvas vg.CanvasWriterTo
	switch format {
	case "svg":
		canvas = &svg{Canvas: vgsvg.New(pageWidth, height)}
	case "pdf":
		canvas = newPDF(pageWidth, height)
	case "png":
		dpi := max(pngDPI, int(pngWidth/f.inches))
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(pageWidth, height), vgimg.UseDPI(dpi))}
	default:
		return nil, fmt.Errorf("no figure format %q", format)
	}
	page := draw.New(canvas)
	fill(page, color.White, page.Rectangle)
	left := draw.Crop(page, border, -border, border, -border)
	for _, block := range f.blocks {
		left.Min.Y = left.Max.Y - block.height
		block.draw(left)
		left.Max.Y = left.Min.Y
	}
	var file bytes.Buffer
	_, err := canvas.WriteTo(&file)
	return file.Bytes(), err
}

// columns cuts a canvas into n panels.
func columns(c draw.Canvas, n, i int) draw.Canvas {
	return draw.Tiles{Rows: 1, Cols: n, PadX: gap}.At(c, i, 0)
}

// fitting returns how many panels of some least width fit side by side, which is at least one.
func fitting(total, least vg.Length) int { return max(int((total+gap)/(least+gap)), 1) }

func panelWidth(total vg.Length, n int) vg.Length { return (total+gap)/vg.Length(n) - gap }
