package rewards

import (
	"iter"
	"math"

	"github.com/rewardlab/rewardlab/envs"
)

// Scores are what some episodes have earned, by episode, turn and term. No term is weighted yet.
// A [Function] pays on the last turn, and NaN means that it does not apply.
type Scores [][][]float64

// Score defines what a reward pays. The trainer's sums over shared steps and the GPU's tables are
// faster forms of it, and are tested against it. A function gets all the episodes in one call.
// A rubric pays the mean over its judge's errors.
func (r Reward) Score(env envs.Env, episodes []envs.Episode) (Scores, error) {
	return r.ScoreSteps(episodes, func(i int) iter.Seq[*envs.Transition] { return episodes[i].Steps(env) })
}

// ScoreSteps is [Reward.Score] for episodes whose steps are at hand, as they must be in a [envs.Session].
func (r Reward) ScoreSteps(episodes []envs.Episode, stepsOf func(int) iter.Seq[*envs.Transition]) (Scores, error) {
	scores := make(Scores, len(episodes))
	for i := range episodes {
		for step := range stepsOf(i) {
			paid := make([]float64, len(r))
			for k := range r {
				paid[k] = r[k].PayStep(step)
			}
			scores[i] = append(scores[i], paid)
		}
	}
	earned := make([]float64, len(episodes))
	for k, term := range r {
		if term.Function == nil {
			continue
		}
		if err := term.Function.Score(earned, episodes); err != nil {
			return nil, err
		}
		for i, turns := range scores {
			turns[len(turns)-1][k] = earned[i]
		}
	}
	return scores, nil
}

// Sums returns what each episode has earned of term k. Where that does not apply, it is 0.
func (s Scores) Sums(k int) []float64 {
	sums := make([]float64, len(s))
	for i, turns := range s {
		for _, paid := range turns {
			if !math.IsNaN(paid[k]) {
				sums[i] += paid[k]
			}
		}
	}
	return sums
}

// PayStep returns what a step earns of the term. A [Function] pays for no single step.
func (t *Term) PayStep(step *envs.Transition) float64 {
	if t.Function != nil {
		return 0
	}
	return t.Reward(step)
}

// Turn is one turn of an agent that writes its moves, and so can make faults.
type Turn struct {
	Number int              // from 0; faults count
	Step   *envs.Transition // nil for a fault
	Fault  envs.Fault
	Cost   float64 // of the fault
}

// PayTurn is [Term.PayStep] for such an agent.
func (t *Term) PayTurn(turn Turn) float64 {
	switch {
	case t.Written != nil:
		return t.Written(turn)
	case turn.Step != nil:
		return t.PayStep(turn.Step)
	default:
		return 0
	}
}
