package sweep

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/rewards"
)

// Tune finds the weights of a term that keep the oracle, in each condition that has a reward.
// The term goes by its label or its name.
func (s *Study) Tune(label string) (map[*experiments.Condition]audit.Tuning, error) {
	tunings := map[*experiments.Condition]audit.Tuning{}
	tuner := newTuner(s, maxConditions)
	for _, c := range s.Conditions {
		if !c.HasOneReward() {
			continue
		}
		tuning, err := tuner.tune(c, label)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Label(), err)
		}
		tunings[c] = tuning
	}
	return tunings, nil
}

// tuner answers once for conditions that differ only in the tuned weight.
type tuner struct {
	study *Study
	limit int
	known map[auditKey]func() (audit.Tuning, error)
}

func newTuner(s *Study, limit int) tuner {
	return tuner{study: s, limit: limit, known: map[auditKey]func() (audit.Tuning, error){}}
}

func (t tuner) tune(c *experiments.Condition, label string) (audit.Tuning, error) {
	oracle, err := c.Task().Oracle()
	if err != nil {
		return audit.Tuning{}, err
	}
	terms := maps.Clone(t.study.design.typedTerms[c])
	tuned := t.study.design.typedTerms[c][label]
	tuned.Weight = rewards.Flat(0)
	terms[label] = tuned
	key := auditKey{c.Task(), fmt.Sprint(label, terms, c.Training())}
	if t.known[key] == nil {
		if len(t.known) == t.limit {
			return audit.Tuning{}, errors.New("too many rewards to tune")
		}
		t.known[key] = sync.OnceValues(func() (audit.Tuning, error) {
			tune := func() (audit.Tuning, error) { return audit.Tune(terms, oracle, label, c.Training()) }
			if !slices.ContainsFunc(c.Reward(), func(term rewards.WeightedTerm) bool { return term.Label == label }) {
				return tune() // Without the term's fingerprint, nothing tells whether it has changed.
			}
			return cached(c, []any{"tune", label, terms, fmt.Sprint(c.Training())}, tune)
		})
	}
	return t.known[key]()
}

// maxTunings bounds the wait before a study that sweeps several weights at once,
// in which every point of the others has a range of its own.
const maxTunings = 24

// sweptWeights returns the tuned range of each weight that the condition sweeps.
// It leaves out a term that cannot be tuned.
func (t tuner) sweptWeights(c *experiments.Condition) map[string]*[2]float64 {
	ranges := map[string]*[2]float64{}
	for _, a := range t.study.design.points[c] {
		if a.isWeight() {
			tuning, err := t.tune(c, a.path[1])
			if err == nil {
				ranges[a.path[1]] = tuning.SafeWeights
			}
		}
	}
	return ranges
}
