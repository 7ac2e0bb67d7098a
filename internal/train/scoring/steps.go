package scoring

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/buffer"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// The sums of a step are these two, and then one for each term.
const (
	valueSum = iota
	asksSum
	firstTermSum
)

// stepSums hold, for each step of a rollout, what its episodes have earned from their start up to
// there. Episodes that act alike share their steps, so a term is asked about each once.
type stepSums struct {
	questions envs.Set
	terms     []oracles.Reward
	width     int
	sums      []float64
}

// set goes through the steps once for all terms, since a workflow's do not fit in a processor's cache.
func (s *stepSums) set(steps []rollout.Step, reward rewards.Reward) {
	s.terms = s.terms[:0]
	for k := range reward {
		if reward[k].Function != nil || reward[k].Rubric != nil { // These judge whole episodes.
			s.terms = append(s.terms, func(*envs.Transition) float64 { return 0 })
		} else {
			s.terms = append(s.terms, reward[k].Reward)
		}
	}
	s.width = firstTermSum + len(reward)
	s.sums = buffer.Resize(s.sums, len(steps)*s.width, cap(steps)*s.width)
	for i := 1; i < len(steps); i++ {
		step := &steps[i]
		before := int(step.Before) * s.width
		after := i * s.width
		isQuestion := int32(s.questions >> (step.Action & 63) & 1)
		s.sums[after+valueSum] = s.sums[before+valueSum] + step.Value()
		s.sums[after+asksSum] = s.sums[before+asksSum] + float64(isQuestion)
		for k := range s.terms {
			paid := s.terms[k](&step.Transition)
			s.sums[after+firstTermSum+k] = s.sums[before+firstTermSum+k] + paid
		}
	}
}

func (s *stepSums) at(step int32) []float64 { return s.sums[int(step)*s.width:] }

// paid returns what term k has paid up to a step.
func (s *stepSums) paid(step int32, k int) float64 { return s.sums[int(step)*s.width+firstTermSum+k] }
