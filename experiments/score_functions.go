package experiments

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/rewards"
)

// addFunction adds term k, which sees whole episodes, to each episode's reward. Where the
// function abstains it adds nothing, as in TRL.
func (s *scorer) addFunction(played *batch, term *rewards.WeightedTerm, k int) error {
	paid := &s.scores.terms[k]
	paid.Weight = term.Weight
	paid.Rewards = resize(paid.Rewards, played.Episodes(), 0)
	if err := term.Function.Score(paid.Rewards, s.wholeEpisodes(played)); err != nil {
		return err
	}
	paid.Scored = nil
	if slices.ContainsFunc(paid.Rewards, math.IsNaN) {
		paid.Scored = make([]float64, played.Episodes())
	}
	total := 0.0
	scored := 0.0
	for episode, earned := range paid.Rewards {
		if math.IsNaN(earned) {
			continue
		}
		if !isBounded(term, earned) {
			return errBadReward(term.Label)
		}
		if paid.Scored != nil {
			paid.Scored[episode] = 1
		}
		total += earned
		scored++
		s.scores.rewards[episode] += term.Weight * earned
	}
	s.scores.termMeans[k] = total / max(scored, 1)
	estimator.FillUnscored(paid.Rewards, paid.Scored, played.groupSize())
	return nil
}

// wholeEpisodes unfolds the tree of a rollout. The episodes are valid until the next call.
func (s *scorer) wholeEpisodes(played *batch) []rewards.Episode {
	s.episodes = resize(s.episodes, played.Episodes(), 0)
	for i := range s.episodes {
		e := &s.episodes[i]
		e.Final = &played.Steps[played.LastStep(i)].Transition
		e.Actions = e.Actions[:0]
		for step := played.LastStep(i); step != 0; step = played.Steps[step].Before {
			e.Actions = append(e.Actions, played.Steps[step].Action)
		}
		slices.Reverse(e.Actions)
	}
	return s.episodes
}

// markUnscored finds the episodes on which every term abstains.
func (s *scorer) markUnscored(played *batch) {
	terms := s.scores.terms
	s.scores.scored = nil
	if len(terms) == 0 || slices.ContainsFunc(terms, func(term estimator.Term) bool { return term.Scored == nil }) {
		return
	}
	scored := make([]float64, played.Episodes())
	for _, term := range terms {
		floats.Add(scored, term.Scored)
	}
	for episode := range scored {
		scored[episode] = min(scored[episode], 1)
	}
	s.scores.scored = scored
	estimator.FillUnscored(s.scores.rewards, scored, played.groupSize())
}
