package cuda

import (
	"math"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/rewards"
)

// Term is a compiled reward term, with its weights in even and in odd updates.
type Term struct {
	Table   *Table
	Weights [2]rewards.Ramp
	// These two are set for a rubric whose judge errs, or whose saturated criteria are dropped.
	Rubric *rewards.Rubric
	Met    *Table // from [MetTable]
}

// Compile fills the term's tables, as [Table.Compile] does.
func (t Term) Compile(workers int) error {
	err := t.Table.Compile(workers)
	if err == nil && t.Met != nil {
		err = t.Met.Compile(workers)
	}
	return err
}

// TrueScoreTable is [TermTable] for a rubric, without its judge's errors.
func TrueScoreTable(env envs.Interview, term rewards.Term) (*Table, error) {
	return marksTable(env, term, term.Rubric.Score)
}

// MetTable describes the criteria of a rubric that each episode meets.
func MetTable(env envs.Interview, term rewards.Term) (*Table, error) {
	return marksTable(env, term, func(marks rewards.Marks) float64 { return math.Float64frombits(uint64(marks.Met)) })
}

func marksTable(env envs.Interview, term rewards.Term, figure func(rewards.Marks) float64) (*Table, error) {
	return TermTable(env, rewards.Term{Reads: term.Reads, Reward: func(t *envs.Transition) float64 {
		if !t.Done {
			return 0
		}
		return figure(term.Rubric.Mark(t))
	}})
}

// uploadTerm uploads whichever of a term's tables are not there yet.
func (t *Trainer) uploadTerm(spec *envs.Spec, used Term) {
	m := &t.tables
	if _, known := t.terms[used.Table]; !known {
		t.terms[used.Table] = term{
			Table:   used.Table.upload(m),
			Columns: upload(m, used.Table.columns),
			Hidden:  uint64(used.Table.hidden),
		}
	}
	if _, known := t.rubrics[used.Met]; known || used.Met == nil {
		return
	}
	uploaded := rubric{Met: used.Met.upload(m)}
	uploaded.FalsePositive, uploaded.FalseNegative = used.Rubric.ErrorRates()
	var points []float64
	for i, criterion := range used.Rubric.Criteria() {
		points = append(points, criterion.Points)
		if criterion.Points > 0 {
			uploaded.Positive |= 1 << i
		}
	}
	var applies []uint64
	for family := range spec.Families {
		for state := range spec.States {
			applies = append(applies, uint64(used.Rubric.Applies(family, state)))
		}
	}
	uploaded.Points = upload(m, points)
	uploaded.Applies = upload(m, applies)
	t.rubrics[used.Met] = uploaded
}

// termOf returns an uploaded term as a job has it.
func (t *Trainer) termOf(used Term) term {
	compiled := t.terms[used.Table]
	compiled.Weights = used.Weights
	if used.Met != nil {
		compiled.Judged = 1
		compiled.Rubric = t.rubrics[used.Met]
	}
	return compiled
}
