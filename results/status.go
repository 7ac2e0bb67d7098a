package results

import (
	"cmp"
	"errors"
	"slices"
)

// Status is how far a folder's study has got.
type Status struct {
	Study string `json:"study"`
	Counts
	Conditions []ConditionStatus `json:"conditions"`
	Failures   []Failure         `json:"failures"`
	Faults     []Fault           `json:"faults"`
}

// Counts divide runs. Those of a damaged batch are missing. Done includes any
// that the study last run does not ask for.
type Counts struct {
	Done    int `json:"done"`
	Failed  int `json:"failed"`
	Missing int `json:"missing"`
}

// ConditionStatus counts the runs of one condition.
type ConditionStatus struct {
	Condition string `json:"condition"`
	Counts
}

// ReadStatus counts a folder's runs, and checks every byte of them.
func ReadStatus(dir string) (Status, error) {
	in, err := inspect(dir, true)
	if err != nil {
		return Status{}, err
	}
	failures := map[Key]Failure{}
	for row, err := range Read[Failure](dir) {
		if _, noted := errors.AsType[*DamageError](err); err != nil && !noted {
			return Status{}, err
		}
		failures[Key{Condition: row.Condition, Seed: row.Seed}] = row
	}
	status := Status{Study: in.manifest.Study, Conditions: []ConditionStatus{}, Failures: []Failure{}, Faults: append([]Fault{}, in.faults...)}
	for _, c := range in.manifest.Conditions {
		counts := Counts{Done: len(in.seeds[c.Label])}
		for _, seed := range in.manifest.Seeds {
			switch failure, failed := failures[Key{Condition: c.Label, Seed: seed}]; {
			case c.Earlier || in.seeds[c.Label][seed]:
			case failed:
				counts.Failed++
				status.Failures = append(status.Failures, failure)
			default:
				counts.Missing++
			}
		}
		if counts != (Counts{}) {
			status.Conditions = append(status.Conditions, ConditionStatus{c.Label, counts})
			status.Counts = Counts{status.Done + counts.Done, status.Failed + counts.Failed, status.Missing + counts.Missing}
		}
	}
	slices.SortFunc(status.Faults, func(a, b Fault) int { return cmp.Compare(a.Path, b.Path) })
	return status, nil
}
