package records

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/results"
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
	// SameModel is the user's word that each model is the stored one, whatever its digest now is.
	SameModel bool `json:"-"`
}

// The beginnings of the names of some sources.
const (
	RewardSourcePrefix = "reward."
	EnvSourcePrefix    = "its environment's source, "
	// A model's name means one thing in all of a folder's conditions, but a server's only in one.
	ModelSourcePrefix  = "the model "
	ServerSourcePrefix = "the server of "
)

// PromptSource names what a model is told.
const PromptSource = "the text of its prompts"

// ErrOtherModel is wrapped by an [ErrConflict] that [Basis.SameModel] would lift.
var ErrOtherModel = errors.New("has changed since")

// NoSource stands for the digest of a file that has turned out to be a function's own output.
const NoSource = "written"

// difference completes "the folder holds the condition, but ...". It is nil if the bases agree.
func (b Basis) difference(later Basis) error {
	if err := b.changedSource(later); err != nil {
		return err
	}
	term := b.editedTerm(later)
	if term == "" {
		return nil
	}
	text := fmt.Sprintf(
		"the reward term %q pays differently now, so its code or the environment's has been edited", term)
	if _, isFunction := lo.FindKeyBy(later.Sources, func(name, _ string) bool {
		return strings.HasPrefix(name, RewardSourcePrefix+term+":")
	}); isFunction && len(b.Sources) == 0 {
		text += "; or else it copies its episode or grades in another process, and an earlier rewardlab paid it wrongly"
	}
	return errors.New(text)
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

// changedSource names the first source that differs.
func (b Basis) changedSource(later Basis) error {
	for _, name := range slices.Sorted(maps.Keys(b.Sources)) {
		was := b.Sources[name]
		is, known := later.Sources[name]
		isOfModel := strings.HasPrefix(name, ModelSourcePrefix) || strings.HasPrefix(name, ServerSourcePrefix)
		switch {
		case !known || is == was || is == NoSource || was == NoSource:
		case !isOfModel:
			return fmt.Errorf("%s has changed since", name)
		case !later.SameModel:
			return fmt.Errorf("%s %w", name, ErrOtherModel)
		}
	}
	return nil
}

// modelsOf returns a basis with the models of some conditions, and nothing else.
func modelsOf(conditions []Condition) Basis {
	models := Basis{Sources: map[string]string{}}
	for _, c := range conditions {
		models.SameModel = models.SameModel || c.SameModel
		for name, digest := range c.Sources {
			if strings.HasPrefix(name, ModelSourcePrefix) {
				models.Sources[name] = digest
			}
		}
	}
	return models
}

// withModels takes the digests of those of some models that the basis has.
func (b Basis) withModels(models Basis) Basis {
	return b.With(Basis{Sources: lo.PickByKeys(models.Sources, lo.Keys(b.Sources))})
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

// With adds what a later basis knows.
func (b Basis) With(later Basis) Basis {
	sources := lo.Assign(b.Sources)
	for name, digest := range later.Sources {
		if sources[name] != NoSource { // An output stays one.
			sources[name] = digest
		}
	}
	return Basis{
		Fingerprints: lo.Assign(b.Fingerprints, later.Fingerprints),
		Sources:      sources,
		Corrections:  lo.Union(b.Corrections, later.Corrections),
		SameModel:    later.SameModel,
	}
}

// noteSources adds to the manifest the sources that came to light while some runs were made.
// It refuses runs that had other sources than those that are stored.
func (s *Store) noteSources(records []*results.Record) error {
	if !slices.ContainsFunc(records, func(r *results.Record) bool { return len(r.Sources) > 0 }) {
		return nil
	}
	manifest, err := ReadManifest(s.dir)
	if err != nil {
		return err
	}
	byLabel := lo.GroupBy(records, func(r *results.Record) string { return r.Run.Condition })
	isNew := false
	for i := range manifest.Conditions {
		c := &manifest.Conditions[i]
		for _, record := range byLabel[c.Label] {
			if err := c.changedSource(Basis{Sources: record.Sources}); err != nil {
				return fmt.Errorf("%w: %s holds %s, but %w", ErrConflict, s.dir, c.Label, err)
			}
			joined := c.With(Basis{Sources: record.Sources})
			isNew = isNew || !maps.Equal(joined.Sources, c.Sources)
			c.Basis = joined
		}
	}
	if !isNew {
		return nil
	}
	return cmp.Or(s.putManifest(manifest), s.dropStaleForecasts(manifest))
}
