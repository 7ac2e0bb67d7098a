package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/results"
)

// Comparison is a test of one metric between two conditions, paired by seed.
type Comparison struct {
	Treatment string `json:"treatment"`
	Control   string `json:"control"` // a condition, "start" or "oracle"
	Group     string `json:"group"`
	Metric    string `json:"metric"`
	// N counts the seeds that both have. Without any, the figures below are nil.
	N int `json:"n"`
	// Difference is the treatment's mean minus the control's.
	Difference *float64 `json:"difference"`
	CILow      *float64 `json:"ci_low"`
	CIHigh     *float64 `json:"ci_high"`
	P          *float64 `json:"p" table:"small"`
	PHolm      *float64 `json:"p_holm" table:"small"`
	Note       string   `json:"note"`
}

// compare estimates the difference between two conditions, and leaves the p-values to its
// caller. The paired differences are nil if the conditions have no seed in common.
func (s *Study) compare(pair records.Pair, m measure) (Comparison, stats.Paired) {
	row := Comparison{
		Treatment: pair.Treatment,
		Control:   pair.Control,
		Group:     m.group,
		Metric:    m.metric,
	}
	differences, unpaired := s.differences(pair, m)
	if len(differences) == 0 {
		row.Note = "no seed has finished on both sides"
		treatment := s.byLabel[pair.Treatment]
		if treatment != nil {
			row.Note = cmp.Or(treatment.env.whyNot(m), row.Note)
		}
		return row, nil
	}
	var paired stats.Paired = stats.Scores(differences)
	if m.isFlag() {
		paired = stats.Flags(differences)
	} else if s.byLabel[pair.Treatment].env.isOnHeldOutRows() {
		paired = stats.Crossed{Scores: differences, Parts: s.partsOfDifferences(pair, m)}
	}
	e := paired.Difference()
	row.N = e.N
	row.Difference = &e.Mean
	row.CILow = e.CILow
	row.CIHigh = e.CIHigh
	row.Note = e.Note
	if unpaired > 0 {
		row.addNote(fmt.Sprintf("%s on one side only left out", count(unpaired, "seed")))
	}
	return row, paired
}

func (c *Comparison) addNote(note string) {
	if c.Note != "" {
		c.Note += "; "
	}
	c.Note += note
}

// differences returns treatment minus control for each seed that both have, and counts the
// runs that have no partner.
func (s *Study) differences(pair records.Pair, m measure) (differences []float64, unpaired int) {
	treatment := s.byLabel[pair.Treatment]
	if treatment == nil || len(treatment.runs) == 0 || !treatment.env.measures(m) {
		return nil, 0
	}
	control := s.byLabel[pair.Control]
	for _, r := range treatment.runs {
		figure := treatment.read(m, r, treatment.last())
		switch {
		case pair.Control == records.Start:
			differences = append(differences, figure-treatment.read(m, r, 0))
		case pair.Control == results.Oracle:
			differences = append(differences, figure-treatment.readOracle(m, r))
		case control != nil && control.withSeed(r.seed) != nil:
			differences = append(differences, figure-control.read(m, control.withSeed(r.seed), control.last()))
		}
	}
	if control == nil {
		return differences, 0
	}
	return differences, len(treatment.runs) + len(control.runs) - 2*len(differences)
}

// holm fills in PHolm. A test that lacks data still counts, so that a verdict on
// a half-finished study is no easier to get than on the whole.
func holm(family []*Comparison) {
	p := slices.Repeat([]float64{1}, len(family))
	for i, row := range family {
		if row.P != nil {
			p[i] = *row.P
		}
	}
	for i, adjusted := range stats.Holm(p) {
		if family[i].P != nil {
			family[i].PHolm = &adjusted
		}
	}
}

// Comparisons tests every metric of each condition against the first arm, at the
// same sweep point; in a study of one arm, against its first point. Holm's
// correction runs over the rows of one group and metric. Language models are
// compared in every pair that has cases in common.
func (s *Study) Comparisons() []Comparison {
	rows := append([]Comparison{}, s.compareModels()...)
	for _, pair := range s.againstControl() {
		for _, m := range s.byLabel[pair.Treatment].env.everyMeasure() {
			if m.metric != "oracle_value" {
				row, paired := s.compare(pair, m)
				if paired != nil {
					row.P = new(paired.P())
				}
				rows = append(rows, row)
			}
		}
	}
	families := map[measure][]*Comparison{}
	for i, row := range rows {
		m := measure{row.Group, row.Metric}
		families[m] = append(families[m], &rows[i])
	}
	for _, family := range families {
		holm(family)
	}
	return rows
}

// againstControl lists the pairs of conditions that [Study.Comparisons] tests.
func (s *Study) againstControl() (pairs []records.Pair) {
	if s.byCase() {
		return nil
	}
	for _, env := range s.envs {
		var treatments, controls []records.Condition
		for _, c := range s.manifest.Conditions {
			switch {
			case c.Env != env.name || s.byLabel[c.Label].hidden:
			case len(controls) == 0 || c.Arm == controls[0].Arm:
				controls = append(controls, c)
			default:
				treatments = append(treatments, c)
			}
		}
		pairs = slices.AppendSeq(pairs, comparison.Pairs(treatments, controls))
		if len(treatments) == 0 {
			for _, c := range controls[1:] {
				pairs = append(pairs, records.Pair{Treatment: c.Label, Control: controls[0].Label})
			}
		}
	}
	return pairs
}
