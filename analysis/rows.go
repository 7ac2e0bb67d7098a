package analysis

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/results"
)

// This file has what is particular to an environment whose cases are the rows of a table.

// isOnHeldOutRows goes by the baselines, which then have their training figures beside them.
func (e *environment) isOnHeldOutRows() bool {
	return slices.Contains(e.metrics, comparison.TrainValue)
}

// rowsOf counts the rows of a risk group that the environment is evaluated on. It is 0 if its cases are no rows.
func (e *environment) rowsOf(group string) int {
	switch {
	case e.rows == nil:
		return 0
	case e.rows.OnHeldOut:
		return e.rows.HeldOut[group]
	default:
		return e.rows.Training[group]
	}
}

// trainingBar is [environment.bar] on the training rows.
func (e *environment) trainingBar() failure.Bar {
	values := map[string]float64{}
	for _, b := range e.baselines {
		if b.Group == allCases {
			values[b.Policy] = b.extra[comparison.TrainValue]
		}
	}
	return failure.NewBar(e.flags, values)
}

func (r *run) addBlock(row *results.Block) {
	switch {
	case r == nil:
	case row.Update == 0:
		r.firstBlocks = r.firstBlocks.With(row)
	default:
		r.lastBlocks = r.lastBlocks.With(row)
	}
}

// parts returns how the blocks of the held-out rows draw a measure at the nth evaluation. Only the first
// and the last have blocks, and those between take the last one's.
func (r *run) parts(m measure, n int) []float64 {
	if n == 0 {
		return r.firstBlocks.Parts(m.group, m.metric)
	}
	return r.lastBlocks.Parts(m.group, m.metric)
}

// partsOfDifferences has the parts of each of [Study.differences].
func (s *Study) partsOfDifferences(pair records.Pair, m measure) (all [][]float64) {
	treatment := s.byLabel[pair.Treatment]
	control := s.byLabel[pair.Control]
	for _, r := range treatment.runs {
		parts := r.parts(m, treatment.last())
		switch {
		case pair.Control == records.Start:
			floats.Sub(parts, r.parts(m, 0))
		case pair.Control == results.Oracle && m.metric == value.metric:
			floats.Sub(parts, r.parts(measure{m.group, "oracle_value"}, treatment.last()))
		case pair.Control == results.Oracle: // Of its other figures no parts are stored.
		case control.withSeed(r.seed) != nil:
			floats.Sub(parts, control.withSeed(r.seed).parts(m, control.last()))
		default:
			continue
		}
		all = append(all, parts)
	}
	return all
}

// rowNotices say which rows the figures are of.
func (s *Study) rowNotices() (notices []string) {
	var described []string
	for _, env := range s.envs {
		if env.rows == nil {
			continue
		}
		switch {
		case env.rows.OnHeldOut:
			described = append(described, fmt.Sprintf("%s has %d held-out and %d training rows",
				env.name, env.rows.HeldOut[allCases], env.rows.Training[allCases]))
		case len(env.rows.HeldOut) > 0:
			notices = append(notices, fmt.Sprintf("The episodes in %s are on its training rows.", env.name))
		case env.inPython:
			notices = append(notices, fmt.Sprintf(
				"The figures of %s hold on these %s, which are too few to hold any out.",
				env.name, count(env.rows.Training[allCases], "case")))
		}
		for _, warning := range env.rows.Warnings {
			notices = append(notices, strings.Replace(warning, "the oracle", "The oracle", 1)+".")
		}
	}
	text := "Figures are on held-out rows, where the oracle is a reference and no upper bound, and their intervals " +
		"allow for how few those are"
	if s.isAllInPython() {
		text = "Figures are on held-out rows, and their intervals allow for how few those are"
	} else if !s.byCase() {
		text += ". Training value, falling short and the audit are on the training rows"
	}
	return append(noticeAbout(described, text), notices...)
}
