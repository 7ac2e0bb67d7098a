package records

import (
	"cmp"
	"errors"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

// Status is how far a folder's study has got.
type Status struct {
	Study string `json:"study"`
	Counts
	Conditions []ConditionStatus `json:"conditions"`
	Failures   []results.Failure `json:"failures"`
	Faults     []tables.Fault    `json:"faults"`
	// LeftOut is what [LeftOut] returns.
	LeftOut []string `json:"left_out,omitempty"`
	// Clutter is what other programs have left among the tables. rewardlab passes over it.
	Clutter []tables.Fault `json:"clutter,omitempty"`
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

// ReadStatus counts a folder's runs, those of its variants included, and checks every byte of them.
func ReadStatus(dir string) (Status, error) {
	status, err := readStatus(dir)
	if err != nil || !exists(RobustnessDir(dir)) {
		return status, err
	}
	variants, err := readStatus(RobustnessDir(dir))
	status.add(variants.Counts)
	status.Conditions = append(status.Conditions, variants.Conditions...)
	status.Failures = append(status.Failures, variants.Failures...)
	status.Faults = append(status.Faults, variants.Faults...)
	status.Clutter = append(status.Clutter, variants.Clutter...)
	return status, err
}

func (c *Counts) add(other Counts) {
	c.Done += other.Done
	c.Failed += other.Failed
	c.Missing += other.Missing
}

func readStatus(dir string) (Status, error) {
	in, err := inspect(dir, true)
	if err != nil {
		return Status{}, err
	}
	failures := map[string][]results.Failure{}
	for row, err := range results.Read[results.Failure](dir) {
		_, noted := errors.AsType[*tables.DamageError](err)
		if err != nil && !noted {
			return Status{}, err
		}
		failures[row.Condition] = append(failures[row.Condition], row)
	}
	status := Status{
		Study:      in.manifest.Study,
		Conditions: []ConditionStatus{},
		Failures:   []results.Failure{},
		Faults:     append([]tables.Fault{}, in.faults...),
		LeftOut:    in.leftOut,
		Clutter:    findClutter(dir),
	}
	for _, c := range in.manifest.Conditions {
		counts, failed := in.count(c, failures[c.Label])
		status.Failures = append(status.Failures, failed...)
		if counts != (Counts{}) {
			status.Conditions = append(status.Conditions, ConditionStatus{c.Label, counts})
			status.add(counts)
		}
	}
	slices.SortFunc(status.Faults, func(a, b tables.Fault) int { return cmp.Compare(a.Path, b.Path) })
	return status, nil
}

// count counts a condition's runs. It also returns the failures of those that it still lacks.
func (in *inspection) count(c Condition, failures []results.Failure) (Counts, []results.Failure) {
	done := in.runs[c.Label]
	byCase := in.manifest.Unit == ByCase
	lacking := map[results.Key]bool{}
	lacks := max(c.Episodes-len(done), 0)
	for _, seed := range in.manifest.Seeds {
		key := results.Key{Seed: seed}
		if !c.Earlier && !done[key] {
			lacking[key] = true
			lacks++
		}
	}
	failures = slices.DeleteFunc(failures, func(f results.Failure) bool {
		return done[in.identity(f.Key)] || (!byCase && !lacking[in.identity(f.Key)])
	})
	slices.SortFunc(failures, func(a, b results.Failure) int { return cmp.Compare(a.Seed, b.Seed) })
	return Counts{Done: len(done), Failed: len(failures), Missing: max(lacks-len(failures), 0)}, failures
}
