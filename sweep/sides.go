package sweep

import (
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/results"
)

// side is a claim's treatment or control: an arm, at some of its sweep points.
type side struct {
	Arm   string           `json:"arm"`
	Where map[string][]any `json:"where"`
	// isFixed is true for the start and the oracle, which are no arms.
	isFixed bool
}

// MarshalJSON writes a bare name where that says all.
func (s side) MarshalJSON() ([]byte, error) {
	if len(s.Where) == 0 {
		return json.Marshal(s.Arm)
	}
	type plain side
	return json.Marshal(plain(s))
}

func (r *claimReader) readSide(v *document.Value) (side, error) {
	var file struct {
		Arm   string          `json:"arm"`
		Where *document.Value `json:"where"`
	}
	var target any = &file.Arm
	if v.Kind == document.Map {
		target = &file
	}
	if err := v.Decode(target); err != nil {
		return side{}, err
	}
	var names []string
	for _, arm := range r.arms {
		names = append(names, arm.name)
	}
	isFixed := file.Arm == records.Start || (file.Arm == results.Oracle && !slices.Contains(names, file.Arm))
	switch {
	case isFixed && file.Where != nil:
		return side{}, file.Where.Errorf("%q is no arm, and sweeps nothing; put `where` on the treatment", file.Arm)
	case isFixed:
		return side{Arm: file.Arm, isFixed: true}, nil
	case file.Arm == "" && len(names) > 1:
		return side{}, v.Errorf("needs an `arm`, since the study has several")
	case file.Arm == "":
		file.Arm = names[0]
	case !slices.Contains(names, file.Arm):
		if slices.Contains(r.set.keys, "arms") {
			return side{}, errSetAside
		}
		return side{}, v.Errorf("%s", document.Unknown("arm", file.Arm, append(names, records.Start, results.Oracle)))
	}
	where, err := r.readWhere(file.Where, r.arms[slices.Index(names, file.Arm)])
	return side{Arm: file.Arm, Where: where}, err
}

// readWhere reads a `where` as it would a sweep, so each key has one value or a list.
func (r *claimReader) readWhere(v *document.Value, arm variant) (map[string][]any, error) {
	wanted, err := readGrid(v, "", slices.Concat(r.layer, arm.layer))
	if err != nil {
		return nil, err
	}
	swept := r.grid.with(arm.grid)
	where := map[string][]any{}
	for _, axis := range wanted {
		i := swept.find(axis.values[0].path)
		key := axis.values[0].key()
		if i < 0 {
			return nil, r.missing(
				"sweep", v.Errorf("arm %s does not sweep %s; `where` chooses among swept values", arm.name, axis.key),
			)
		}
		var texts []string
		for _, a := range swept[i].values {
			texts = append(texts, a.text())
		}
		for _, a := range axis.values {
			if slices.Contains(texts, a.text()) {
				where[key] = append(where[key], a.value)
			} else if !r.set.touches(key) {
				return nil, a.source.Errorf("%s", document.Unknown("swept value", a.text(), texts))
			}
		}
		if len(where[key]) == 0 {
			return nil, errSetAside
		}
	}
	return where, nil
}

// against yields the tests of a treatment. A key that both sides choose by is
// what they differ in, and so is not matched.
func (s side) against(control side, all []records.Condition, inEnvs map[string]bool) iter.Seq[records.Pair] {
	treatments := s.choose(all, inEnvs)
	if control.isFixed {
		return func(yield func(records.Pair) bool) {
			for _, treatment := range treatments {
				if !yield(records.Pair{Treatment: treatment.Label, Control: control.Arm}) {
					return
				}
			}
		}
	}
	var free []string
	for key := range s.Where {
		if control.Where[key] != nil {
			free = append(free, key)
		}
	}
	return comparison.Pairs(treatments, control.choose(all, inEnvs), free...)
}

func (s side) choose(all []records.Condition, inEnvs map[string]bool) []records.Condition {
	return slices.DeleteFunc(slices.Clone(all), func(c records.Condition) bool {
		for key, values := range s.Where {
			if !slices.ContainsFunc(values, func(value any) bool { return reflect.DeepEqual(value, c.Point[key]) }) {
				return true
			}
		}
		return c.Arm != s.Arm || !inEnvs[c.Env]
	})
}

// checkOracles refuses the oracle as a control in an environment that has none.
func (r *claimReader) checkOracles(control side, metric string, inEnvs map[string]bool) error {
	if !control.isFixed || control.Arm != results.Oracle {
		return nil
	}
	if lo.HasKey(r.metrics, metric) {
		return errors.New("the oracle is not measured by the study's own metrics")
	}
	for _, name := range slices.Sorted(maps.Keys(inEnvs)) {
		if err := r.study.tasks[name].NeedOracle("this control"); err != nil {
			return err
		}
	}
	return nil
}
