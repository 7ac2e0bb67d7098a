package scoring

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/internal/train/buffer"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/rewards"
)

// addFunction calls term k, which sees whole episodes.
func (s *Scorer) addFunction(played *rollout.Rollout, term *rewards.WeightedTerm, k int) error {
	s.episodes = buffer.Resize(s.episodes, played.Episodes(), 0)
	for i := range s.episodes {
		played.Record(&s.episodes[i], i)
	}
	earned := buffer.Resize(s.scores.Terms[k].Rewards, played.Episodes(), 0)
	if err := term.Function.Score(earned, s.episodes); err != nil {
		return err
	}
	return s.scores.AddWhole(term, k, earned, played.GroupSize())
}

// AddWhole adds what each episode has earned of term k to its reward, and keeps that list. Where the
// term abstains, with NaN, it adds nothing, as in TRL.
func (s *Scores) AddWhole(term *rewards.WeightedTerm, k int, byEpisode []float64, groupSize int) error {
	paid := &s.Terms[k]
	paid.Weight = term.Weight
	paid.Rewards = byEpisode
	paid.Scored = nil
	if slices.ContainsFunc(paid.Rewards, math.IsNaN) {
		paid.Scored = make([]float64, len(s.Rewards))
	}
	total := 0.0
	scored := 0.0
	for episode, earned := range paid.Rewards {
		if math.IsNaN(earned) {
			continue
		}
		if !IsBounded(term, earned) {
			return ErrBadReward(term.Label)
		}
		if paid.Scored != nil {
			paid.Scored[episode] = 1
		}
		total += earned
		scored++
		s.Rewards[episode] += term.Weight * earned
	}
	s.TermMeans[k] = total / max(scored, 1)
	estimator.FillUnscored(paid.Rewards, paid.Scored, groupSize)
	return nil
}

// MarkUnscored finds the episodes on which every term abstains.
func (s *Scores) MarkUnscored(groupSize int) {
	terms := s.Terms
	s.Scored = nil
	if len(terms) == 0 || slices.ContainsFunc(terms, func(term estimator.Term) bool { return term.Scored == nil }) {
		return
	}
	scored := make([]float64, len(s.Rewards))
	for _, term := range terms {
		floats.Add(scored, term.Scored)
	}
	for episode := range scored {
		scored[episode] = min(scored[episode], 1)
	}
	s.Scored = scored
	estimator.FillUnscored(s.Rewards, scored, groupSize)
}
