package figure

import (
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const swatchWidth = vg.Length(14)

// entry is a line of a legend. Its swatch is drawn around a point.
type entry struct {
	label  string
	swatch func(c draw.Canvas, at vg.Point)
}

func lineEntry(label string, style draw.LineStyle) entry {
	return entry{label, func(c draw.Canvas, at vg.Point) {
		c.StrokeLine2(style, at.X-swatchWidth/2, at.Y, at.X+swatchWidth/2, at.Y)
	}}
}

func whiskerEntry(label string, m marker) entry {
	return entry{label, func(c draw.Canvas, at vg.Point) {
		whisker(c, m, at.X-swatchWidth/2, at.X, at.X+swatchWidth/2, at.Y)
	}}
}

func patchEntry(label string, colour color.Color) entry {
	return entry{label, func(c draw.Canvas, at vg.Point) {
		fill(c, colour, box(at.X-swatchWidth/2, at.Y-3, at.X+swatchWidth/2, at.Y+3))
	}}
}

// legend flows its entries from left to right, above the panels and never on them.
func (s Style) legend(entries ...entry) block {
	const (
		indent  = swatchWidth + 3
		spacing = 10
	)
	labels := make([]string, len(entries))
	corners := make([]vg.Point, len(entries))
	var at vg.Point // from the top left, downwards
	var lineHeight vg.Length
	for i, entry := range entries {
		labels[i] = s.wrap(entry.label, plain, s.width()-indent)
		size := indent + plain.Width(labels[i])
		if at.X > 0 && at.X+size > s.width() {
			at = vg.Point{Y: at.Y + lineHeight}
			lineHeight = 0
		}
		corners[i] = at
		lineHeight = max(lineHeight, textHeight(labels[i], plain)+1.5)
		at.X += size + spacing
	}
	return block{at.Y + lineHeight + 4, func(c draw.Canvas) {
		for i, entry := range entries {
			x := c.Min.X + corners[i].X
			y := c.Max.Y - corners[i].Y - textHeight(labels[i], plain)/2
			entry.swatch(c, vg.Point{X: x + swatchWidth/2, Y: y})
			write(c, plain, x+indent, y, labels[i])
		}
	}}
}
