package envs

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// This file has the checks that every kind of file needs.

func mapped[From, To any](items []From, convert func(From) To) []To {
	return lo.Map(items, func(item From, _ int) To { return convert(item) })
}

// sumOver adds in the order of keys, so that rounding is the same every time.
func sumOver(keys []string, table map[string]float64) float64 {
	total := 0.0
	for _, key := range keys {
		total += table[key]
	}
	return total
}

func checkNames(list string, all []string, limit int) error {
	if len(all) == 0 || len(all) > limit {
		return document.At(list).Errorf("needs 1 to %d entries, not %d", limit, len(all))
	}
	for i, name := range all {
		if strings.TrimSpace(name) == "" {
			return document.At(list, i, "name").Errorf("must not be empty")
		}
		if slices.Contains(all[:i], name) {
			return document.At(list, i, "name").Errorf("%q is used twice", name)
		}
	}
	return nil
}

func checkTable(at document.Path, table map[string]float64, what string, valid []string, low, high float64) error {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if !slices.Contains(valid, key) {
			return at.At(key).Errorf("%s", document.Unknown(what, key, valid))
		}
		if err := document.Within(at.At(key), table[key], low, high); err != nil {
			return err
		}
	}
	return nil
}

// checkChances checks a distribution over names.
func checkChances(at document.Path, table map[string]float64, what string, valid []string) error {
	if err := checkTable(at, table, what, valid, 0, 1); err != nil {
		return err
	}
	total := sumOver(valid, table)
	if math.Abs(total-1) > 1e-6 {
		return at.Errorf("must sum to 1, not %.7g", total)
	}
	return nil
}

// checkMembers checks a list of distinct names.
func checkMembers(at document.Path, members []string, what string, valid []string) error {
	for i, name := range members {
		if err := document.OneOf(at.At(i), what, name, valid); err != nil {
			return err
		}
		if slices.Contains(members[:i], name) {
			return at.At(i).Errorf("%q is listed twice", name)
		}
	}
	return nil
}

// setOf takes members that have been checked.
func setOf(members, all []string) (set Set) {
	for _, name := range members {
		set |= 1 << slices.Index(all, name)
	}
	return set
}
