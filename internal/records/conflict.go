package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// ErrConflict is wrapped by the errors for a label, or an environment's name,
// that would have two meanings in one folder.
var ErrConflict = errors.New("one name cannot mean two things")

// conflict names the first difference between what a folder holds and what is to go into it.
func conflict(dir string, held, incoming []Condition) error {
	byLabel := lo.KeyBy(held, func(c Condition) string { return c.Label })
	byEnv := lo.KeyBy(
		lo.Filter(held, func(c Condition, _ int) bool { return c.EnvVersion != "" }),
		func(c Condition) string { return c.Env },
	)
	for _, c := range incoming {
		if err := byEnv[c.Env].envConflictWith(c, dir); err != nil {
			return err
		}
		if stored, ok := byLabel[c.Label]; ok {
			if err := stored.conflictWith(c, dir); err != nil {
				return err
			}
		}
	}
	if err := modelsOf(held).changedSource(modelsOf(incoming)); err != nil {
		return fmt.Errorf("%w: %s holds runs, but %w", ErrConflict, dir, err)
	}
	return nil
}

// envConflictWith takes two conditions in an environment of one name.
func (c Condition) envConflictWith(incoming Condition, dir string) error {
	switch {
	case c.EnvVersion != "" && incoming.EnvVersion != "" && c.EnvVersion != incoming.EnvVersion:
		corrections := lo.Without(lo.FromPtr(incoming.Rows).Corrections, lo.FromPtr(c.Rows).Corrections...)
		return &envChangeError{dir: dir, env: c.Env, corrections: corrections}
	case c.Rows != nil && incoming.Rows != nil && c.Rows.OnHeldOut != incoming.Rows.OnHeldOut:
		return fmt.Errorf("%w: episodes on the training rows of %s and on its held-out ones cannot share %s",
			ErrConflict, c.Env, dir)
	default:
		return nil
	}
}

func (c Condition) conflictWith(incoming Condition, dir string) error {
	if c.Settings != incoming.Settings {
		var before, now any
		err := errors.Join(json.Unmarshal([]byte(c.Settings), &before), json.Unmarshal([]byte(incoming.Settings), &now))
		if err != nil {
			return fmt.Errorf("%w: the settings of %s: %w", ErrConflict, c.Label, err)
		}
		return fmt.Errorf("%w: %s holds %s made differently: %s", ErrConflict, dir, c.Label, listChanges(before, now))
	}
	if err := c.difference(incoming.Basis); err != nil {
		return fmt.Errorf("%w: %s holds %s, but %w", ErrConflict, dir, c.Label, err)
	}
	return nil
}

// SameExperiment reports whether two conditions differ in nothing but their names.
func (c Condition) SameExperiment(other Condition) bool {
	sameEnv := c.Env == other.Env && c.EnvVersion == other.EnvVersion
	return sameEnv && c.Settings == other.Settings && c.difference(other.Basis) == nil && c.correction(other) == ""
}

// envChangeError says that an environment is not the one that a folder's runs had.
type envChangeError struct {
	dir, env    string
	changes     string   // if they are known
	corrections []string // of how its table is read
}

func (e *envChangeError) Error() string {
	text := fmt.Sprintf("%v: the environment %s has changed from the one in %s", ErrConflict, e.env, e.dir)
	if e.changes != "" {
		text += ": " + e.changes
	}
	if len(e.corrections) > 0 {
		text += ". If its table is as it was, the stored runs are wrong: an earlier rewardlab " +
			strings.Join(e.corrections, ", and ")
	}
	return text
}

func (e *envChangeError) Unwrap() error { return ErrConflict }

// nameEnvChanges adds to the error for a changed environment the keys in which a study
// differs from the folder's own. It returns any other error as it is.
func nameEnvChanges(err error, dir string, study []byte) error {
	changed, ok := errors.AsType[*envChangeError](err)
	if !ok {
		return err
	}
	now := envDefinitions(study)[changed.env]
	before := EnvDefinitions(dir)[changed.env]
	if before != nil && now != nil { // Without them, the error is only less exact.
		changed.changes = listChanges(before.Plain(), now.Plain())
	}
	return err
}

// listChanges words the first few differences between two values of JSON.
func listChanges(before, now any) string {
	const shown = 8
	changes := differences("", before, now)
	if len(changes) > shown {
		changes = append(changes[:shown], fmt.Sprintf("and %d more", len(changes)-shown))
	}
	return strings.Join(changes, "; ")
}

func differences(key string, before, now any) []string {
	oldParts := parts(before)
	newParts := parts(now)
	if oldParts == nil || newParts == nil {
		was := describe(before)
		is := describe(now)
		if was != is {
			return []string{fmt.Sprintf("%s was %.200s and is now %.200s", strings.TrimPrefix(key, "."), was, is)}
		}
		return nil
	}
	var all []string
	for _, inner := range slices.Sorted(slices.Values(lo.UniqKeys(oldParts, newParts))) {
		all = append(all, differences(key+inner, oldParts[inner], newParts[inner])...)
	}
	if len(all) == 0 && describe(before) != describe(now) {
		return []string{strings.TrimPrefix(key, ".") + " are in another order"}
	}
	return all
}

// parts returns the entries of a map, or the items of a list of maps, each under what
// follows its parent's key. An item goes by its name if it has one.
func parts(value any) map[string]any {
	if entries, ok := value.(map[string]any); ok {
		return lo.MapKeys(entries, func(_ any, key string) string { return "." + key })
	}
	items, _ := value.([]any)
	byKey := map[string]any{}
	for i, item := range items {
		entries, ok := item.(map[string]any)
		switch {
		case !ok:
			return nil
		case entries["name"] != nil:
			byKey[fmt.Sprint(".", entries["name"])] = item
		default:
			byKey[fmt.Sprintf("[%d]", i)] = item
		}
	}
	return lo.Ternary(len(byKey) > 0, byKey, nil)
}

func describe(value any) string {
	switch value := value.(type) {
	case nil:
		return "unset"
	case string:
		return value
	default:
		text, _ := json.Marshal(value) // It came from JSON, so this cannot fail.
		return string(text)
	}
}
