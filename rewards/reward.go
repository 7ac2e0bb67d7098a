package rewards

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/oracles"
)

// Settings are the `reward` of a study: weighted terms by label.
type Settings map[string]TermSettings

// TermSettings is one use of a term.
type TermSettings struct {
	Term    string // default: the label
	Weight  Ramp
	Options map[string]any
	// Builder, if set, builds the term in the place of a registered one. Options then go
	// unchecked, and serve only to tell its runs from those of other rewards.
	Builder Builder
}

// Builder is a term whose options are settled, such as a function that a study has read from a file.
type Builder interface {
	Build(task *oracles.Task) (Term, error)
}

// HasWeight reports whether the term ever has a weight.
func (t TermSettings) HasWeight() bool { return t.Weight.From != 0 || t.Weight.To != 0 }

// MarshalJSON writes the study file's form: a bare weight where that says all.
func (t TermSettings) MarshalJSON() ([]byte, error) {
	if t.Term == "" && len(t.Options) == 0 && t.Weight.IsFlat() {
		return json.Marshal(t.Weight.To)
	}
	fields := map[string]any{"weight": t.Weight.Plain()}
	maps.Copy(fields, t.Options)
	if t.Term != "" {
		fields["term"] = t.Term
	}
	return json.Marshal(fields)
}

// Canonical checks the terms and drops whatever says nothing: default options,
// and terms of weight 0 other than "outcome", whose default weight is 1. Settings
// that mean the same thus get the same run ids.
func (s Settings) Canonical() (Settings, error) {
	canonical := Settings{}
	for _, label := range slices.Sorted(maps.Keys(s)) {
		entry, err := s[label].canonical(label)
		if err != nil {
			return nil, document.At(label).Wrap(err)
		}
		if entry.HasWeight() || label == "outcome" {
			canonical[label] = entry
		}
	}
	return canonical, nil
}

func (t TermSettings) canonical(label string) (TermSettings, error) {
	t.Weight = t.Weight.Canonical()
	if err := t.Weight.Check(-math.MaxFloat64, math.MaxFloat64); err != nil {
		notFinite := errors.New("the weight must be a finite number")
		return t, lo.Ternary(t.Weight.IsFlat(), notFinite, document.At("weight").Wrap(err))
	}
	if t.Term == label {
		t.Term = ""
	}
	if t.Builder != nil {
		return t, nil
	}
	term, err := lookup(cmp.Or(t.Term, label))
	if err != nil && lo.HasKey(t.Options, "function") {
		return t, errors.New("a function needs `term: python`")
	}
	if err != nil {
		return t, err
	}
	if lo.HasKey(t.Options, "from") && !lo.HasKey(term.Options, "from") {
		return t, errors.New("a schedule goes under the term's weight, as in {weight: {from: 0.3, to: 0}}")
	}
	t.Options, err = term.resolve(t.Options)
	if err != nil {
		return t, err
	}
	maps.DeleteFunc(t.Options, func(key string, value any) bool { return reflect.DeepEqual(value, term.Options[key]) })
	return t, nil
}

func (t TermSettings) build(label string, task *oracles.Task) (Term, error) {
	if t.Builder != nil {
		return t.Builder.Build(task)
	}
	found, err := lookup(cmp.Or(t.Term, label))
	if err != nil {
		return Term{}, err
	}
	if err := task.RefuseLive("this term"); err != nil && !slices.Contains(liveTerms, found.Name) {
		return Term{}, fmt.Errorf("%w; there the terms are %s and python", err, strings.Join(liveTerms, ", "))
	}
	return found.build(task, t.Options)
}

// Reward is a sum of weighted terms, bound to an environment. They are in the order of their labels.
type Reward []WeightedTerm

// WeightedTerm is one weighted term of a reward.
type WeightedTerm struct {
	Label string
	// Weight is that of one update. Unless [Reward.At] has set it, that is the last.
	Weight float64
	Term
	Schedule Ramp
	name     string // its registered name
}

// Build builds the terms for a task, leaving out
// those whose weight is always 0.
func (s Settings) Build(task *oracles.Task) (Reward, error) {
	canonical, err := s.Canonical()
	if err != nil {
		return nil, err
	}
	var reward Reward
	for _, label := range slices.Sorted(maps.Keys(canonical)) {
		entry := canonical[label]
		if !entry.HasWeight() {
			continue
		}
		term, err := entry.build(label, task)
		if err != nil {
			return nil, document.At(label).Wrap(err)
		}
		reward = append(reward, WeightedTerm{
			Label:    label,
			Weight:   entry.Weight.To,
			Term:     term,
			Schedule: entry.Weight,
			name:     cmp.Or(entry.Term, label),
		})
	}
	return reward, nil
}

// At returns the reward with the weights of one of so many updates, in the memory of an earlier one.
func (r Reward) At(update, updates int, earlier Reward) Reward {
	now := earlier[:0]
	now = append(now, r...)
	for k := range now {
		now[k].Weight = now[k].Schedule.At(update, updates)
	}
	return now
}

// Sum returns the weighted sum of the terms for one transition.
func (r Reward) Sum(t *envs.Transition) float64 {
	total := 0.0
	for i := range r {
		total += r[i].Weight * r[i].Reward(t)
	}
	return total
}

// TermName returns the name under which the term is registered.
func (t WeightedTerm) TermName() string { return t.name }

// Reads returns all that the terms read.
func (r Reward) Reads() envs.Reads {
	var reads envs.Reads
	for _, term := range r {
		reads.Seen |= term.Reads.Seen
		reads.Hidden |= term.Reads.Hidden
	}
	return reads
}

// Weights returns the reward's weights, in its order.
func (r Reward) Weights() []float64 {
	weights := make([]float64, len(r))
	for k, term := range r {
		weights[k] = term.Weight
	}
	return weights
}

// IsUsers reports whether the user has written the term: as code, as a formula or as a rubric.
func (t WeightedTerm) IsUsers() bool {
	return t.Function != nil || t.probed != nil || t.Rubric != nil || t.name == "expression"
}

// HasRubric reports whether any of the terms is a [Rubric].
func (r Reward) HasRubric() bool {
	return slices.ContainsFunc(r, func(term WeightedTerm) bool { return term.Rubric != nil })
}
