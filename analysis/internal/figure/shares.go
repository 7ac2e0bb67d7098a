package figure

import (
	"fmt"
	"strconv"

	"github.com/samber/lo"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

// Shares draws a distribution over 0, 1, 2... in each row, as shaded cells. The
// first row is any oracle's.
func (s Style) Shares(title, xLabel string, labels []string, shares [][]float64, hasOracle bool) Figure {
	layout := s.newRows(labels)
	p := layout.grid(xLabel, lo.Times(len(shares[0]), strconv.Itoa), func(f frame, cell vg.Point) {
		for i, row := range shares {
			for count, share := range row {
				if share >= 0.005 {
					f.cell(count, i, cell, share, fmt.Sprintf("%.0f", 100*share))
				}
			}
		}
		if hasOracle {
			f.StrokeLine2(oracleLine, f.Min.X, f.y(-0.5), f.Max.X, f.y(-0.5))
		}
	})
	key := s.legend(
		patchEntry("10", tint(0.1)), patchEntry("50", tint(0.5)), patchEntry("100 per cent of episodes", tint(1)),
	)
	return s.titled(title, key, layout.block([]*plot.Plot{p}, nil))
}
