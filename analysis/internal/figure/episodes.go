package figure

import (
	"image/color"

	"github.com/samber/lo"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Episode is what a policy did on a case, and what that was worth.
type Episode struct {
	Steps         string
	OracleSteps   string // empty if they are not known
	Value, Oracle float64
}

// Episodes writes out an episode in each row, beside its value and the oracle's.
func (s Style) Episodes(title string, labels []string, episodes []Episode) Figure {
	const valueWidth = 75
	layout := s.newRows(labels)
	style := textStyle(6.5, false)
	layout.inset = s.width() - layout.labelWidth - valueWidth
	var steps, oracleSteps []string
	var x span
	for _, episode := range episodes {
		steps = append(steps, episode.Steps)
		oracleSteps = append(oracleSteps, lo.Ternary(episode.OracleSteps == "", "", "oracle: "+episode.OracleSteps))
		x.include(episode.Value, episode.Oracle)
	}
	steps, size := s.wrapAll(steps, style, layout.inset-gap)
	oracleStyle := style
	oracleStyle.Color = color.Gray{0x66}
	oracleSteps, oracleSize := s.wrapAll(oracleSteps, oracleStyle, layout.inset-gap)
	layout.height = max(layout.height, size.Y+oracleSize.Y+4)
	p := layout.panel(1, "value", x.padded(), func(f frame) {
		for i, episode := range episodes {
			f.StrokeLine2(
				oracleLine,
				f.x(episode.Oracle),
				f.row(i)-layout.height/2,
				f.x(episode.Oracle),
				f.row(i)+layout.height/2,
			)
			markers[0].draw(f.Canvas, vg.Point{X: f.x(episode.Value), Y: f.row(i)}, 2.2)
		}
	})
	value := entry{"this episode", func(c draw.Canvas, at vg.Point) { markers[0].draw(c, at, 2.2) }}
	return s.titled(title, s.legend(value, lineEntry("oracle, on the same case", oracleLine)),
		layout.block([]*plot.Plot{p}, func(c draw.Canvas, i int, at vg.Point) {
			c.StrokeLine2(gridLine, c.Min.X, at.Y+layout.height/2, at.X+layout.inset, at.Y+layout.height/2)
			write(c, style, at.X+3, at.Y+textHeight(oracleSteps[i], style)/2, steps[i])
			write(c, oracleStyle, at.X+3, at.Y-textHeight(steps[i], style)/2, oracleSteps[i])
		}))
}
