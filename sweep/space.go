package sweep

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// Dimension is one setting that a search may change: among choices or, without any, over a range.
type Dimension struct {
	Key     string
	Choices []any
	Range
}

// Range is a stretch of numbers to search.
type Range struct {
	From float64 `json:"from" file:"required"`
	To   float64 `json:"to" file:"required"`
	// Log spreads the search evenly over the orders of magnitude.
	Log bool `json:"log,omitempty"`
	// Fade makes each number the start of a schedule. How far that falls towards 0 is searched too.
	Fade bool `json:"fade,omitempty"`
	// Whole is set for a setting that is a count.
	Whole bool `json:"-"`
}

// fixedInSearch are the settings that make a condition's task, start and budget.
var fixedInSearch = []string{"env", "start", "eval", "train.updates", "train.cases", "train.num_generations"}

// readSpace reads `tune`, whose keys may be dotted or nested.
func readSpace(v *document.Value, prefix string, earlier layer) (space []Dimension, err error) {
	entries, err := v.Entries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		key := prefix + entry.Key
		more := make([]Dimension, 1)
		if entry.Kind == document.Map && entry.Get("from") == nil && entry.Get("to") == nil {
			more, err = readSpace(entry, key+".", earlier)
		} else {
			more[0], err = readDimension(splitKey(key, earlier), entry)
		}
		if err != nil {
			return nil, err
		}
		space = append(space, more...)
		switch {
		case len(lo.UniqBy(space, func(d Dimension) string { return d.Key })) < len(space):
			return nil, entry.Errorf("searches a key that is already searched")
		case len(space) > maxSweptKeys:
			return nil, v.Errorf("searches more than the limit of %d keys", maxSweptKeys)
		}
	}
	return space, nil
}

func readDimension(path []string, v *document.Value) (Dimension, error) {
	key := strings.Join(path, ".")
	if slices.Contains(fixedInSearch, key) || slices.Contains(fixedInSearch, path[0]) {
		return Dimension{}, v.Errorf("a search never changes the environment, start, budget or evaluation")
	}
	if v.Kind != document.Map {
		choices, err := readAxis(path, v)
		if err != nil {
			return Dimension{}, err
		}
		values := lo.Map(choices, func(a assignment, _ int) any { return a.value })
		return Dimension{Key: choices[0].key(), Choices: values}, nil
	}
	return readRange(path, v)
}

func readRange(path []string, v *document.Value) (d Dimension, err error) {
	if err := v.Decode(&d.Range); err != nil {
		return d, err
	}
	first, err := readSetting(path, v.Get("from"))
	if err != nil {
		return d, err
	}
	if _, err := readSetting(path, v.Get("to")); err != nil {
		return d, err
	}
	d.Key = first[0].key()
	_, d.Whole = first[0].value.(int)
	switch {
	case d.From >= d.To:
		return d, v.Errorf("a range needs `from` under `to`; to try schedules, list them, or add fade: true")
	case d.Log && d.From <= 0:
		return d, v.Errorf("with log: true, `from` must be above 0")
	case d.Fade && !first[0].isWeight() && !takesRamp(path):
		return d, v.Errorf("%s takes no schedule, and so cannot fade", d.Key)
	default:
		return d, nil
	}
}

// plainSpace returns the key's value for study.yaml.
func plainSpace(space []Dimension) map[string]any {
	return lo.SliceToMap(space, func(d Dimension) (string, any) {
		return d.Key, lo.Ternary[any](d.Choices != nil, d.Choices, d.Range)
	})
}
