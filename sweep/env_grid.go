package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/live"
	"github.com/rewardlab/rewardlab/internal/python"
)

// This file sweeps an environment's numbers, or any key of one in Python.
// Each point is an environment of its own, named as in
// refill[ask_cost=0.01].

const envPrefix = "env."

// envAxis is one swept key of the environments, and its values.
type envAxis struct {
	key    string // with its prefix
	values []*document.Value
}

// envGrid is the axes, sorted by key.
type envGrid []envAxis

// takeEnvGrid removes the environments' keys from a study's `sweep`. A flag narrows its key to one value.
func takeEnvGrid(sweep *document.Value, flags []override) (envGrid, error) {
	byKey := map[string]envAxis{}
	if sweep != nil && sweep.Kind == document.Map {
		var own []*document.Value
		own, sweep.Items = lo.FilterReject(sweep.Items, func(entry *document.Value, _ int) bool {
			return strings.HasPrefix(entry.Key+".", envPrefix)
		})
		if err := addEnvAxes(byKey, "", own); err != nil {
			return nil, err
		}
	}
	for _, flag := range flags {
		byKey[flag.key] = envAxis{key: flag.key, values: []*document.Value{flag.value}}
	}
	grid := envGrid(lo.Values(byKey))
	slices.SortFunc(grid, func(a, b envAxis) int { return strings.Compare(a.key, b.key) })
	return grid, nil
}

// addEnvAxes takes keys that may be dotted or nested.
func addEnvAxes(byKey map[string]envAxis, prefix string, entries []*document.Value) error {
	for _, entry := range entries {
		key := prefix + entry.Key
		switch {
		case entry.Kind == document.Map:
			if err := addEnvAxes(byKey, key+".", entry.Items); err != nil {
				return err
			}
		case key+"." == envPrefix:
			return entry.Errorf("list environments under the study's `env`; a sweep takes their numbers, " +
				"as in env.ask_cost")
		case lo.HasKey(byKey, key):
			return entry.Errorf("sweeps a key that is already swept")
		case len(entry.AsList()) == 0:
			return entry.Errorf("needs at least one value")
		default:
			byKey[key] = envAxis{key: key, values: entry.AsList()}
		}
	}
	return nil
}

// check lets an environment in Python have any value, and any other only numbers.
func (a envAxis) check(isInPython bool) error {
	seen := map[string]bool{}
	for _, value := range a.values {
		for _, number := range value.AsList() {
			if err := number.Decode(new(float64)); err != nil && !isInPython {
				return err
			}
		}
		if seen[spell(value)] {
			return value.Errorf("%s is listed twice; a duplicate is no second sample", spell(value))
		}
		seen[spell(value)] = true
	}
	return nil
}

// spell writes a number, or a list of them, the same way however it was typed.
func spell(value *document.Value) string {
	var number float64
	var numbers []float64
	switch {
	case value.Decode(&number) == nil:
		return fmt.Sprint(number)
	case value.Decode(&numbers) == nil:
		return string(lo.Must(json.Marshal(numbers)))
	case value.Kind == document.Scalar && python.InFile(value.Text):
		return filepath.Base(value.Text)
	case value.Kind == document.Scalar:
		return value.Text
	default:
		return string(value.JSON())
	}
}

// size is a float, since the size of a refused grid may overflow an int.
func (g envGrid) size() float64 {
	size := 1.0
	for _, axis := range g {
		size *= float64(len(axis.values))
	}
	return size
}

// points returns a definition at each point. The last axis moves fastest.
func (g envGrid) points(source envSource) (all []*document.Value, err error) {
	for _, axis := range g {
		if err := axis.check(source.isInPython()); err != nil {
			return nil, err
		}
	}
	for n := range int(g.size()) {
		point := source.definition.Clone()
		words := make([]string, len(g))
		for i, axis := range slices.Backward(g) {
			value := axis.values[n%len(axis.values)]
			key := strings.TrimPrefix(axis.key, envPrefix)
			if err := putNumber(point, key, value, point.Get("actions")); err != nil {
				return nil, value.Errorf("%v", err)
			}
			if !source.isInPython() || !axis.completes() {
				words[i] = key + "=" + spell(value)
			}
			n /= len(axis.values)
		}
		rename(point, lo.Compact(words))
		all = append(all, point)
	}
	return all, nil
}

// completes reports whether the axis only fills in a key of an environment in Python, as --set env.value does.
func (a envAxis) completes() bool {
	return len(a.values) == 1 && !strings.HasPrefix(a.key, envPrefix+"args.")
}

func rename(point *document.Value, words []string) {
	if code := point.Get("python"); code != nil && point.Get("name") == nil {
		point.Put(&document.Value{Kind: document.Scalar, Text: live.DefaultName(code.Text)}, "name")
	}
	if name := point.Get("name"); name != nil && len(words) > 0 {
		name.Text += "[" + strings.Join(words, ",") + "]"
	}
}

// putNumber stores a value under a dotted key, of which a part may itself hold dots. An item of a list
// goes by its name or its position from 0, and a utility by its action's name too.
func putNumber(parent *document.Value, key string, value, actions *document.Value) error {
	names := namesOfItems(parent, actions)
	chosen, rest := longestPrefix(names, key)
	if chosen < 0 && parent.Kind == document.List {
		chosen, rest = longestPrefix(lo.Times(len(names), strconv.Itoa), key)
	}
	switch {
	case chosen < 0 && (parent.Kind == document.Map || parent.Kind == document.Null):
		// Building the environment will check the key.
		parent.Put(value, strings.Split(key, ".")...)
		return nil
	case chosen < 0:
		first, _, _ := strings.Cut(key, ".")
		return errors.New(document.Unknown("entry of "+parent.Key, first, names))
	case rest != "":
		return putNumber(parent.Items[chosen], rest, value, actions)
	}
	replacement := *value
	replacement.Key = parent.Items[chosen].Key
	parent.Items[chosen] = &replacement
	return nil
}

// longestPrefix returns the index of the longest name that a dotted key begins with, or -1, and
// what follows it.
func longestPrefix(names []string, key string) (chosen int, rest string) {
	chosen = -1
	for i, name := range names {
		after, fits := strings.CutPrefix(key+".", name+".")
		if fits && (chosen < 0 || len(name) > len(names[chosen])) {
			chosen = i
			rest = strings.TrimSuffix(after, ".")
		}
	}
	return chosen, rest
}

func namesOfItems(parent, actions *document.Value) []string {
	return lo.Map(parent.Items, func(item *document.Value, i int) string {
		if parent.Key == "utility" && actions != nil && i < len(actions.Items) {
			item = actions.Items[i]
		}
		switch {
		case parent.Kind == document.Map:
			return item.Key
		case item.Get("name") != nil:
			return item.Get("name").Text
		default:
			return strconv.Itoa(i)
		}
	})
}

// withSweptEnvs lets the name of an environment stand for all the points of its sweep.
func withSweptEnvs(names, all []string) []string {
	return lo.FlatMap(names, func(name string, _ int) []string {
		points := lo.Filter(all, func(env string, _ int) bool { return strings.HasPrefix(env, name+"[") })
		return lo.Ternary(len(points) == 0 || slices.Contains(all, name), []string{name}, points)
	})
}
