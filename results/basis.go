package results

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"
)

// Basis is what decides a condition's results, but shows in neither its settings nor the version
// of its environment. Two bases agree unless they differ in something that both know.
type Basis struct {
	// Fingerprints sum up what each reward term pays, by its label. They change with a term's code.
	Fingerprints map[string]float64 `json:"fingerprints,omitempty"`
	// Sources has a digest of each file, model or server that the condition draws on, by name.
	Sources map[string]string `json:"sources,omitempty"`
	// Corrections say why results of this condition are wrong if they were stored without Sources.
	Corrections []string `json:"corrections,omitempty"`
}

// RewardSourcePrefix begins the name of each source of a reward function.
const RewardSourcePrefix = "reward."

// NoSource stands for the digest of a file that has turned out to be a function's own output.
const NoSource = "written"

// difference completes "the folder holds the condition, but ...". It is empty if the bases agree.
func (b Basis) difference(other Basis) string {
	if name := changedSource(b.Sources, other.Sources); name != "" {
		return name + " has changed since"
	}
	term := b.editedTerm(other)
	if term == "" {
		return ""
	}
	text := fmt.Sprintf("the reward term %q pays differently now, so its code or the environment's has been edited", term)
	if len(b.Sources) == 0 && len(other.Sources) > 0 {
		text += "; or else it copies its episode or grades in another process, and an earlier rewardlab paid it wrongly"
	}
	return text
}

// correction says why a condition's stored runs are wrong, if one of the same settings knows that
// they are. A manifest that was rebuilt cannot tell what stored them.
func (c Condition) correction(other Condition) string {
	if len(c.Sources) > 0 || c.EnvVersion == "" {
		return ""
	}
	return lo.FirstOrEmpty(other.Corrections)
}

// wrongRuns refuses to let some conditions join the held ones whose runs they know to be wrong.
func wrongRuns(dir string, held, incoming []Condition) error {
	byLabel := lo.KeyBy(held, func(c Condition) string { return c.Label })
	for _, c := range incoming {
		if reason := byLabel[c.Label].correction(c); reason != "" {
			return fmt.Errorf("%w: an earlier rewardlab stored wrong results for %s in %s: %s",
				ErrConflict, c.Label, dir, reason)
		}
	}
	return nil
}

func changedSource(before, now map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		is, known := now[name]
		if known && is != before[name] && is != NoSource && before[name] != NoSource {
			return name
		}
	}
	return ""
}

// editedTerm names a term whose fingerprints differ by more than rounding, if there is one.
func (b Basis) editedTerm(other Basis) string {
	for _, term := range slices.Sorted(maps.Keys(b.Fingerprints)) {
		before := b.Fingerprints[term]
		now, known := other.Fingerprints[term]
		if known && math.Abs(now-before) > 1e-9*max(math.Abs(before), 1) {
			return term
		}
	}
	return ""
}

// with adds what a later basis knows.
func (b Basis) with(later Basis) Basis {
	sources := lo.Assign(b.Sources)
	for name, digest := range later.Sources {
		// An output is listed only if it had passed for a source, and then stays one.
		if sources[name] != NoSource && (digest != NoSource || sources[name] != "") {
			sources[name] = digest
		}
	}
	return Basis{
		Fingerprints: lo.Assign(b.Fingerprints, later.Fingerprints),
		Sources:      sources,
		Corrections:  lo.Union(b.Corrections, later.Corrections),
	}
}

// noteSources adds to the manifest the sources that came to light while some runs were made.
// It refuses runs that had other sources than those that are stored.
func (s *Store) noteSources(records []*Record) error {
	if !slices.ContainsFunc(records, func(r *Record) bool { return len(r.Sources) > 0 }) {
		return nil
	}
	manifest, err := ReadManifest(s.dir)
	if err != nil {
		return err
	}
	byLabel := lo.GroupBy(records, func(r *Record) string { return r.Run.Condition })
	isNew := false
	for i := range manifest.Conditions {
		c := &manifest.Conditions[i]
		for _, record := range byLabel[c.Label] {
			if name := changedSource(c.Sources, record.Sources); name != "" {
				return fmt.Errorf("%w: %s holds %s, but %s has changed since", ErrConflict, s.dir, c.Label, name)
			}
			joined := c.with(Basis{Sources: record.Sources})
			isNew = isNew || !maps.Equal(joined.Sources, c.Sources)
			c.Basis = joined
		}
	}
	if !isNew {
		return nil
	}
	return cmp.Or(s.putManifest(manifest), s.dropStaleForecasts(manifest))
}
