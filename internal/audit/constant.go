package audit

import (
	"math"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/internal/base/cores"
	"github.com/rewardlab/rewardlab/internal/probe"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// A term that pays every episode the same has not been tested by any of them.

// ConstantTerms lists the user's own terms that were never seen to vary. It tries each on episodes
// that stray from the oracle and then, where it can be solved, on every policy.
func ConstantTerms(reward rewards.Reward, oracle *oracles.Oracle) (labels []string, err error) {
	own := lo.Filter(reward, func(term rewards.WeightedTerm, _ int) bool { return term.IsUsers() })
	err = cores.ShareAmong(1, len(own), func(k int) error {
		varies, err := varies(rewards.Reward{own[k]}, oracle)
		if !varies {
			labels = append(labels, own[k].Label)
		}
		return err
	})
	return labels, err
}

// ValueVaries reports whether some episodes of an environment are worth more than others.
func ValueVaries(oracle *oracles.Oracle) (bool, error) {
	return varies(rewards.Reward{{Term: rewards.Term{Reward: oracles.Value}}}, oracle)
}

// varies is for a reward of one term.
func varies(reward rewards.Reward, oracle *oracles.Oracle) (bool, error) {
	const episodes = 256
	exact, inexact := reward.Exact(false)
	if inexact != nil {
		var release func()
		exact, release = reward.ForRun(0)
		defer release()
	}
	scores, err := exact.Score(oracle.Env(), probe.Sample(oracle.Task, episodes))
	if err != nil {
		return false, err
	}
	if earned := scores.Sums(0); differ(floats.Min(earned), floats.Max(earned)) {
		return true, nil
	}
	if inexact != nil {
		return false, nil
	}
	mostAndLeast := [][]float64{{1}, {-1}}
	var extremes []float64
	solved := oracles.SolveEach(oracle.Env(), exact.Reads(), terms(exact, objective{}), mostAndLeast)
	for solution, tooLarge := range solved {
		if tooLarge == nil {
			extremes = append(extremes, solution.Earns())
		}
	}
	return len(extremes) == 2 && differ(extremes[0], -extremes[1]), nil
}

func differ(a, b float64) bool { return math.Abs(a-b) > equalRewards*max(math.Abs(a), math.Abs(b)) }
