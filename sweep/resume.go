package sweep

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/document"
	"github.com/rewardlab/rewardlab/results"
)

// unchanged objects to a stored run whose label now means something else.
func (s *Study) unchanged(dir string) func(results.Run) error {
	conditions := map[string]*experiments.Condition{}
	for _, condition := range s.Conditions {
		conditions[condition.Label()] = condition
	}
	return func(stored results.Run) error {
		condition := conditions[stored.Condition]
		if condition == nil || (experiments.Run{Condition: condition, Seed: stored.Seed}).ID() == stored.RunID {
			return nil
		}
		var before map[string]any
		now, err := document.ToMap(condition.Settings())
		if err = cmp.Or(err, json.Unmarshal([]byte(stored.Settings), &before)); err != nil {
			return fmt.Errorf("the settings of run %s in %s: %w", stored.RunID, dir, err)
		}
		changes := cmp.Or(strings.Join(differences("", before, now), "; "), "the environment "+stored.Env+" has changed")
		return fmt.Errorf("%w: %s holds runs of %s that were made differently: %s. Choose another folder with --out, or another name for the arm",
			ErrRefused, dir, stored.Condition, changes)
	}
}

func differences(key string, before, now any) []string {
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := now.(map[string]any)
	if !wasMap || !isMap {
		if was, is := describe(before), describe(now); was != is {
			return []string{fmt.Sprintf("%s was %s and is now %s", key[1:], was, is)}
		}
		return nil
	}
	keys := maps.Clone(oldMap)
	maps.Copy(keys, newMap)
	var all []string
	for _, inner := range slices.Sorted(maps.Keys(keys)) {
		all = append(all, differences(key+"."+inner, oldMap[inner], newMap[inner])...)
	}
	return all
}

func describe(value any) string {
	if value == nil {
		return "unset"
	}
	return assignment{value: value}.text()
}
