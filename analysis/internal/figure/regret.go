package figure

import (
	"slices"

	"gonum.org/v1/plot"
)

// Regret is a condition's regret, and the part that its reward accounts for.
type Regret struct {
	Total  Range
	Reward *float64 // nil if there is no audit
}

// Regrets draws the reward's part from 0, and under it training's part from there
// to the total. The two have lanes of their own since training's can be negative.
func (s Style) Regrets(title string, labels []string, regrets []Regret) Figure {
	const lane = minRowHeight/2 - 2
	x := span{used: true}
	for _, r := range regrets {
		x.include(r.Total.Low, r.Total.High)
		if r.Reward != nil {
			x.include(*r.Reward)
		}
	}
	layout := s.newRows(labels)
	unsplit := faded(grey, 0.45)
	p := layout.panel(1, "regret: the oracle's value minus the policy's", x.padded(), func(f frame) {
		for i, r := range regrets {
			y := f.row(i)
			if r.Reward == nil {
				fill(f.Canvas, unsplit, box(f.x(0), y-lane, f.x(r.Total.Value), y))
			} else {
				fill(f.Canvas, vermillion, box(f.x(0), y, f.x(*r.Reward), y+lane))
				fill(f.Canvas, sky, box(f.x(*r.Reward), y-lane, f.x(r.Total.Value), y))
			}
			f.whisker(meanMarker, r.Total, y-lane/2)
		}
		f.oracleAt(0)
	})
	entries := []entry{patchEntry("the reward's part", vermillion), patchEntry("training's part", sky)}
	if slices.ContainsFunc(regrets, func(r Regret) bool { return r.Reward == nil }) {
		entries = append(entries, patchEntry("no audit to split by", unsplit))
	}
	entries = append(entries, whiskerEntry("total, with 95% interval", meanMarker), lineEntry("oracle", oracleLine))
	return s.titled(title, s.legend(entries...), layout.block([]*plot.Plot{p}, nil))
}
