package figure

import (
	"fmt"
	"image/color"
	"slices"
	"strings"
	"unicode"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	leading  = 1.2
	maxLines = 6 // of one label
)

var plain = textStyle(7.5, false)

func textStyle(size vg.Length, bold bool) text.Style {
	face := font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
	if bold {
		face.Weight = xfont.WeightBold
	}
	return text.Style{Color: color.Black, Font: face, Handler: plot.DefaultTextHandler}
}

func aligned(style text.Style, side text.XAlignment) text.Style {
	style.XAlign = side
	return style
}

func textHeight(lines string, style text.Style) vg.Length {
	return vg.Length(strings.Count(lines, "\n")+1) * leading * style.Font.Size
}

// write centres lines of text on y. gonum's own would set them with no leading.
func write(c draw.Canvas, style text.Style, x, y vg.Length, lines string) {
	face := font.DefaultCache.Lookup(style.Font, style.Font.Size)
	baseline := y + textHeight(lines, style)/2 - 0.93*style.Font.Size
	c.SetColor(style.Color)
	for line := range strings.SplitSeq(lines, "\n") {
		if line != "" {
			c.FillString(face, vg.Point{X: x + vg.Length(style.XAlign)*face.Width(line), Y: baseline}, line)
		}
		baseline -= leading * style.Font.Size
	}
}

// legible replaces what the font lacks by its code point, so that two names never
// become the same row of boxes.
func legible(label string) string {
	face := font.DefaultCache.Lookup(plain.Font, plain.Font.Size).Face
	var out strings.Builder
	for _, r := range label {
		glyph, err := face.GlyphIndex(nil, r)
		switch {
		case unicode.IsSpace(r) || unicode.IsControl(r):
			out.WriteByte(' ')
		case glyph == 0 || err != nil:
			fmt.Fprintf(&out, "[U+%04X] ", r)
		default:
			out.WriteRune(r)
		}
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

// wrap breaks a label into lines no wider than limit, at spaces where it can. One
// of over maxLines loses its middle, since sweep points differ at the end.
func (s Style) wrap(label string, style text.Style, limit vg.Length) string {
	var lines []string
	for rest := []rune(legible(s.Relabel(label))); len(rest) > 0; {
		end := 1
		space := 0
		for ; end < len(rest); end++ {
			if rest[end] == ' ' {
				space = end
			}
			if style.Width(string(rest[:end+1])) > limit {
				break
			}
		}
		if end < len(rest) && space > 0 {
			end = space
		}
		lines = append(lines, string(rest[:end]))
		rest = []rune(strings.TrimSpace(string(rest[end:])))
	}
	if len(lines) > maxLines {
		lines = slices.Concat(lines[:maxLines-3], []string{"…"}, lines[len(lines)-2:])
	}
	return strings.Join(lines, "\n")
}

// wrapAll returns the wrapped labels, and the size of a box that holds any of them.
func (s Style) wrapAll(labels []string, style text.Style, limit vg.Length) (wrapped []string, size vg.Point) {
	for _, label := range labels {
		lines := s.wrap(label, style, limit)
		wrapped = append(wrapped, lines)
		size = vg.Point{X: max(size.X, style.Width(lines)), Y: max(size.Y, textHeight(lines, style))}
	}
	return wrapped, size
}
