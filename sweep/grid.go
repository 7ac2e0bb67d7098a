package sweep

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/rewards"
)

// axis is one key of a sweep, and its values.
type axis struct {
	key    string // as typed
	values layer
}

// grid is the axes of a sweep, sorted by key.
type grid []axis

// readGrid reads a `sweep`, whose keys may be dotted or nested.
func readGrid(sweep *document.Value, prefix string, earlier layer) (grid, error) {
	entries, err := sweep.Entries()
	if err != nil {
		return nil, err
	}
	var all grid
	for _, entry := range entries {
		more := grid{{key: prefix + entry.Key}}
		if entry.Kind == document.Map {
			more, err = readGrid(entry, more[0].key+".", earlier)
		} else {
			more[0].values, err = readAxis(splitKey(more[0].key, earlier), entry)
		}
		if err != nil {
			return nil, err
		}
		if len(all.with(more)) < len(all)+len(more) {
			return nil, entry.Errorf("sweeps a key that is already swept")
		}
		all = all.with(more)
		if len(all) > maxSweptKeys {
			return nil, sweep.Errorf("sweeps more than the limit of %d keys", maxSweptKeys)
		}
	}
	return all, nil
}

func readAxis(path []string, list *document.Value) (layer, error) {
	if path[0] == "env" {
		return nil, list.Errorf("only the study's own `sweep` takes an environment's numbers. Each point is an " +
			"environment, which a claim chooses as in `env: \"refill[ask_cost=0.01]\"`")
	}
	var values layer
	seen := map[string]bool{}
	for _, item := range list.AsList() {
		read, err := readSetting(weightIfRamp(path, item), item)
		switch {
		case err != nil:
			return nil, err
		case path[0] == "eval":
			return nil, list.Errorf("eval cannot be swept: every condition is measured alike")
		case isPath(path):
			return nil, list.Errorf("a path cannot be part of a label; give each folder an arm, or sweep start.arm")
		case read[0].value == nil:
			return nil, item.Errorf("expected a weight; sweep an option by its own key, as in reward.TERM.OPTION")
		case seen[read[0].text()]:
			return nil, item.Errorf("%s is listed twice; a duplicate is no second sample", read[0].text())
		}
		seen[read[0].text()] = true
		values = append(values, read[0])
	}
	if len(values) == 0 {
		return nil, list.Errorf("needs at least one value")
	}
	return values, nil
}

// weightIfRamp lets a sweep of reward.TERM, which is one of its weight, hold schedules.
func weightIfRamp(path []string, item *document.Value) []string {
	if len(path) == 2 && path[0] == "reward" && item.Kind == document.Map && item.Get("from") != nil {
		return []string{path[0], path[1], "weight"}
	}
	return path
}

// text spells the value the same way, however it was typed.
func (a assignment) text() string {
	switch a.value.(type) {
	case string, bool, int, float64, rewards.Ramp:
		return fmt.Sprint(a.value)
	default:
		encoded, _ := json.Marshal(a.value) // Decoded YAML is always valid JSON.
		return string(encoded)
	}
}

func (g grid) find(path []string) int {
	return slices.IndexFunc(g, func(a axis) bool { return slices.Equal(a.values[0].path, path) })
}

// with adds axes, which replace any that sweep the same setting.
func (g grid) with(more grid) grid {
	kept := slices.DeleteFunc(slices.Clone(g), func(a axis) bool { return more.find(a.values[0].path) >= 0 })
	return slices.SortedFunc(slices.Values(append(kept, more...)), func(a, b axis) int {
		return strings.Compare(a.key, b.key)
	})
}

// size is a float, since the size of a refused grid may overflow an int.
func (g grid) size() float64 {
	size := 1.0
	for _, axis := range g {
		size *= float64(len(axis.values))
	}
	return size
}

// points yields each point's label and assignments. The last axis moves fastest.
func (g grid) points() iter.Seq2[string, layer] {
	return func(yield func(string, layer) bool) {
		for n := range int(g.size()) {
			words := make([]string, len(g))
			point := make(layer, len(g))
			for i, axis := range slices.Backward(g) {
				point[i] = axis.values[n%len(axis.values)]
				words[i] = axis.key + "=" + point[i].text()
				n /= len(axis.values)
			}
			if !yield(strings.Join(words, ","), point) {
				return
			}
		}
	}
}
