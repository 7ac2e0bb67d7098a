// Package scoring finds the reward of each episode of a rollout. It is [rewards.Reward.Score] for episodes
// that share their steps, and it draws the errors of a rubric's judge.
package scoring

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/buffer"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/rewards"
)

// maxReward keeps the squares and sums of rewards finite.
const maxReward = 1e30

// Scores are what the episodes of a batch earned.
type Scores struct {
	// These have an entry for each episode.
	Rewards []float64
	Values  []float64
	Terms   []estimator.Term
	Scored  []float64 // as [estimator.Batch] has it
	// Marks holds, for each term that is a rubric, the marks that its judge gave each episode.
	Marks [][]rewards.Marks
	// StepRewards has an entry for each step of the rollout, if the estimator goes by turn.
	StepRewards []float64

	// These are means over the episodes. A rubric's is of its true and whole score.
	TermMeans []float64
	MeanValue float64
	MeanAsks  float64
}

// NewScores returns those of so many episodes, before any of so many terms has been added.
func NewScores(episodes, terms int) *Scores {
	return &Scores{
		Rewards:   make([]float64, episodes),
		Terms:     make([]estimator.Term, terms),
		Marks:     make([][]rewards.Marks, terms),
		TermMeans: make([]float64, terms),
	}
}

// MeanReward is over the episodes that have a reward, and 0 if none has.
func (s *Scores) MeanReward() float64 {
	if s.Scored != nil && floats.Sum(s.Scored) == 0 {
		return 0
	}
	return stat.Mean(s.Rewards, s.Scored)
}

// Scorer makes the second step of an update: it finds the reward of each episode.
type Scorer struct {
	byTurn    bool
	source    philox.Source
	scores    *Scores
	saturated [][]envs.Set

	sums      stepSums
	lastSteps []int32           // by episode
	trueMarks [][]rewards.Marks // for each term that is a rubric, by step

	episodes []envs.Episode // for a term that is a function
}

// New returns the scorer of a reward that has so many terms. If byTurn is set, it also finds each step's.
func New(spec *envs.Spec, terms int, byTurn bool) *Scorer {
	return &Scorer{
		byTurn:    byTurn,
		sums:      stepSums{questions: spec.Questions()},
		scores:    NewScores(0, terms),
		trueMarks: make([][]rewards.Marks, terms),
	}
}

// Score returns the scores of a batch, which are valid until the next call. Saturated may hold, by
// case and term, the criteria of a rubric that do not count.
func (s *Scorer) Score(played *rollout.Rollout, reward rewards.Reward, saturated [][]envs.Set) (*Scores, error) {
	s.saturated = saturated
	s.sums.set(played.Steps, reward)
	s.scores.Rewards = buffer.Resize(s.scores.Rewards, played.Episodes(), 0)
	clear(s.scores.Rewards)
	if s.byTurn {
		s.scores.StepRewards = buffer.Resize(s.scores.StepRewards, len(played.Steps), cap(played.Steps))
		clear(s.scores.StepRewards)
	}
	s.lastSteps = buffer.Resize(s.lastSteps, played.Episodes(), 0)
	for episode := range s.lastSteps {
		s.lastSteps[episode] = played.LastStep(episode)
	}
	s.judge(played, reward)
	for k := range reward {
		if err := s.addTerm(played, &reward[k], k); err != nil {
			return nil, err
		}
	}
	s.scores.MarkUnscored(played.GroupSize())
	s.measure()
	return s.scores, nil
}

// addTerm adds term k, weighted, to each episode's reward.
func (s *Scorer) addTerm(played *rollout.Rollout, term *rewards.WeightedTerm, k int) error {
	if term.Function != nil {
		return s.addFunction(played, term, k)
	}
	for i := 1; i < len(s.scores.StepRewards); i++ {
		onStep := s.sums.paid(int32(i), k) - s.sums.paid(played.Steps[i].Before, k)
		s.scores.StepRewards[i] += term.Weight * onStep
	}
	paid := &s.scores.Terms[k]
	paid.Weight = term.Weight
	paid.Rewards = buffer.Resize(paid.Rewards, played.Episodes(), 0)
	total := 0.0
	for episode, last := range s.lastSteps {
		earned := s.sums.paid(last, k)
		counted := earned
		if term.Rubric != nil {
			earned = term.Rubric.Score(s.trueMarks[k][last])
			counted = term.Rubric.Score(s.countedMarks(played, k, episode))
		}
		if !IsBounded(term, earned) {
			return ErrBadReward(term.Label)
		}
		total += earned
		paid.Rewards[episode] = counted
		s.scores.Rewards[episode] += term.Weight * counted
	}
	s.scores.TermMeans[k] = total / float64(played.Episodes())
	return nil
}

// measure finds the true value of each episode, whatever the reward, and the means of
// value and of questions.
func (s *Scorer) measure() {
	episodes := len(s.lastSteps)
	values := buffer.Resize(s.scores.Values, episodes, 0)
	totalValue := 0.0
	totalAsks := 0.0
	for episode, last := range s.lastSteps {
		sums := s.sums.at(last)
		values[episode] = sums[valueSum]
		totalValue += sums[valueSum]
		totalAsks += sums[asksSum]
	}
	s.scores.Values = values
	s.scores.MeanValue = totalValue / float64(episodes)
	s.scores.MeanAsks = totalAsks / float64(episodes)
}

// IsBounded reports whether training can use what a term has paid.
func IsBounded(term *rewards.WeightedTerm, earned float64) bool {
	return math.Abs(earned) < maxReward && math.Abs(term.Weight*earned) < maxReward
}

// ErrBadReward is the error of a term that pays what training cannot use.
func ErrBadReward(label string) error {
	return fmt.Errorf("reward term %q gave a reward that is not finite, or over %g", label, maxReward)
}
