package rewards

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"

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
	Weight  float64
	Options map[string]any
	// Ramp, if set, makes the weight change over training. In canonical settings, Weight is
	// then its last value.
	Ramp *Ramp
	// Builder, if set, builds the term in the place of a registered one. Options then go
	// unchecked, and serve only to tell its runs from those of other rewards.
	Builder Builder
}

// Builder is a term whose options are settled, such as a function that a study has read from a file.
type Builder interface {
	Build(oracle *oracles.Oracle) (Term, error)
}

// HasWeight reports whether the term ever has a weight.
func (i TermSettings) HasWeight() bool { return i.Weight != 0 || i.Ramp != nil }

// MarshalJSON writes the study file's form: a bare weight where that says all.
func (i TermSettings) MarshalJSON() ([]byte, error) {
	if i.Term == "" && len(i.Options) == 0 && i.Ramp == nil {
		return json.Marshal(i.Weight)
	}
	fields := map[string]any{"weight": i.Weight}
	if i.Ramp != nil {
		fields["weight"] = i.Ramp
	}
	maps.Copy(fields, i.Options)
	if i.Term != "" {
		fields["term"] = i.Term
	}
	return json.Marshal(fields)
}

// Canonical checks the terms and drops whatever says nothing: default options,
// and terms of weight 0 other than "outcome", whose default weight is 1. Settings
// that mean the same thus get the same run ids.
func (r Settings) Canonical() (Settings, error) {
	canonical := Settings{}
	for _, label := range slices.Sorted(maps.Keys(r)) {
		entry, err := r[label].canonical(label)
		if err != nil {
			return nil, document.At(label).Wrap(err)
		}
		if entry.HasWeight() || label == "outcome" {
			canonical[label] = entry
		}
	}
	return canonical, nil
}

func (i TermSettings) canonical(label string) (TermSettings, error) {
	if err := i.Ramp.checkAsWeight(); err != nil {
		return i, document.At("weight").Wrap(err)
	}
	i.Weight, i.Ramp = i.Ramp.Settle(i.Weight)
	if math.IsNaN(i.Weight) || math.IsInf(i.Weight, 0) {
		return i, errors.New("the weight must be a finite number")
	}
	if i.Term == label {
		i.Term = ""
	}
	if i.Builder != nil {
		return i, nil
	}
	term, err := lookup(cmp.Or(i.Term, label))
	if err != nil && lo.HasKey(i.Options, "function") {
		return i, errors.New("a function needs `term: python`")
	}
	if err != nil {
		return i, err
	}
	if lo.HasKey(i.Options, "from") && !lo.HasKey(term.Options, "from") {
		return i, errors.New("a schedule goes under the term's weight, as in {weight: {from: 0.3, to: 0}}")
	}
	i.Options, err = term.resolve(i.Options)
	if err != nil {
		return i, err
	}
	maps.DeleteFunc(i.Options, func(key string, value any) bool { return reflect.DeepEqual(value, term.Options[key]) })
	return i, nil
}

func (i TermSettings) build(label string, oracle *oracles.Oracle) (Term, error) {
	if i.Builder != nil {
		return i.Builder.Build(oracle)
	}
	found, err := lookup(cmp.Or(i.Term, label))
	if err != nil {
		return Term{}, err
	}
	return found.build(oracle, i.Options)
}

// Reward is a sum of weighted terms, bound to an environment. They are in the order of their labels.
type Reward []WeightedTerm

// WeightedTerm is one weighted term of a reward.
type WeightedTerm struct {
	Label  string
	Weight float64 // under a ramp, its last value
	Term
	Ramp *Ramp // nil if the weight never changes

	term string // its registered name
}

// Build builds the terms for a task, leaving out
// those whose weight is always 0.
func (r Settings) Build(oracle *oracles.Oracle) (Reward, error) {
	canonical, err := r.Canonical()
	if err != nil {
		return nil, err
	}
	var reward Reward
	for _, label := range slices.Sorted(maps.Keys(canonical)) {
		entry := canonical[label]
		if !entry.HasWeight() {
			continue
		}
		term, err := entry.build(label, oracle)
		if err != nil {
			return nil, document.At(label).Wrap(err)
		}
		reward = append(reward, WeightedTerm{
			Label:  label,
			Weight: entry.Weight,
			Term:   term,
			Ramp:   entry.Ramp,
			term:   cmp.Or(entry.Term, label),
		})
	}
	return reward, nil
}

// Sum returns the weighted sum of the terms for one transition.
func (b Reward) Sum(t *envs.Transition) float64 {
	total := 0.0
	for i := range b {
		total += b[i].Weight * b[i].Reward(t)
	}
	return total
}

// TermName returns the name under which the part's term is registered.
func (p WeightedTerm) TermName() string { return p.term }

// Reads returns all that the terms read.
func (b Reward) Reads() envs.Reads {
	var reads envs.Reads
	for _, term := range b {
		reads.Seen |= term.Reads.Seen
		reads.Hidden |= term.Reads.Hidden
	}
	return reads
}
