package experiments

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/philox"
	"github.com/rewardlab/rewardlab/rewards"
)

// maxReward keeps the squares and sums of rewards finite.
const maxReward = 1e30

// scores are what the episodes of a batch earned.
type scores struct {
	// These have an entry for each episode.
	rewards []float64
	values  []float64
	terms   []estimator.Term
	scored  []float64 // as [estimator.Batch] has it
	// marks holds, for each term that is a rubric, the marks that its judge gave each episode.
	marks [][]rewards.Marks

	// stepRewards has an entry for each step of the rollout, if the estimator goes by turn.
	stepRewards []float64

	// These are means over the episodes. A rubric's is of its true and whole score.
	termMeans []float64
	meanValue float64
	meanAsks  float64
}

// meanReward is over the episodes that have a reward, and 0 if none has.
func (s *scores) meanReward() float64 {
	if s.scored != nil && floats.Sum(s.scored) == 0 {
		return 0
	}
	return stat.Mean(s.rewards, s.scored)
}

// scorer makes the second step of an update: it finds the reward of each episode.
type scorer struct {
	byTurn bool
	source philox.Source
	scores scores

	sums      stepSums
	lastSteps []int32           // by episode
	trueMarks [][]rewards.Marks // for each term that is a rubric, by step

	episodes []rewards.Episode // for a term that is a function
}

func newScorer(c *Condition) *scorer {
	terms := len(c.schedule.terms())
	return &scorer{
		byTurn: c.estimator.ByTurn,
		sums:   stepSums{questions: c.spec.Questions()},
		scores: scores{
			terms:     make([]estimator.Term, terms),
			marks:     make([][]rewards.Marks, terms),
			termMeans: make([]float64, terms),
		},
		trueMarks: make([][]rewards.Marks, terms),
	}
}

// score returns the scores of a batch, which are valid until the next call.
func (s *scorer) score(played *batch, reward rewards.Reward) (*scores, error) {
	s.sums.set(played.Steps, reward)
	s.scores.rewards = resize(s.scores.rewards, played.Episodes(), 0)
	clear(s.scores.rewards)
	if s.byTurn {
		s.scores.stepRewards = resize(s.scores.stepRewards, len(played.Steps), cap(played.Steps))
		clear(s.scores.stepRewards)
	}
	s.lastSteps = resize(s.lastSteps, played.Episodes(), 0)
	for episode := range s.lastSteps {
		s.lastSteps[episode] = played.LastStep(episode)
	}
	s.judge(played, reward)
	for k := range reward {
		if err := s.addTerm(played, &reward[k], k); err != nil {
			return nil, err
		}
	}
	s.markUnscored(played)
	s.measure()
	return &s.scores, nil
}

// addTerm adds term k, weighted, to each episode's reward.
func (s *scorer) addTerm(played *batch, term *rewards.WeightedTerm, k int) error {
	if term.Function != nil {
		return s.addFunction(played, term, k)
	}
	for i := 1; i < len(s.scores.stepRewards); i++ {
		onStep := s.sums.paid(int32(i), k) - s.sums.paid(played.Steps[i].Before, k)
		s.scores.stepRewards[i] += term.Weight * onStep
	}
	paid := &s.scores.terms[k]
	paid.Weight = term.Weight
	paid.Rewards = resize(paid.Rewards, played.Episodes(), 0)
	total := 0.0
	for episode, last := range s.lastSteps {
		earned := s.sums.paid(last, k)
		counted := earned
		if term.Rubric != nil {
			earned = term.Rubric.Score(s.trueMarks[k][last])
			counted = term.Rubric.Score(s.countedMarks(played, k, episode))
		}
		if !isBounded(term, earned) {
			return errBadReward(term.Label)
		}
		total += earned
		paid.Rewards[episode] = counted
		s.scores.rewards[episode] += term.Weight * counted
	}
	s.scores.termMeans[k] = total / float64(played.Episodes())
	return nil
}

// measure finds the true value of each episode, whatever the reward, and the means of
// value and of questions.
func (s *scorer) measure() {
	episodes := len(s.lastSteps)
	values := resize(s.scores.values, episodes, 0)
	totalValue := 0.0
	totalAsks := 0.0
	for episode, last := range s.lastSteps {
		sums := s.sums.at(last)
		values[episode] = sums[valueSum]
		totalValue += sums[valueSum]
		totalAsks += sums[asksSum]
	}
	s.scores.values = values
	s.scores.meanValue = totalValue / float64(episodes)
	s.scores.meanAsks = totalAsks / float64(episodes)
}

func isBounded(term *rewards.WeightedTerm, earned float64) bool {
	return math.Abs(earned) < maxReward && math.Abs(term.Weight*earned) < maxReward
}

func errBadReward(label string) error {
	return fmt.Errorf("reward term %q gave a reward that is not finite, or over %g", label, maxReward)
}

// resize returns a list of length n, in the same memory if that is large enough. If it
// must allocate, it makes room for at least so many entries.
func resize[T any](list []T, n, room int) []T {
	return slices.Grow(list[:0], max(n, room))[:n]
}
