package rewards

import (
	"math"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/cores"
	"github.com/rewardlab/rewardlab/internal/probe"
	"github.com/rewardlab/rewardlab/oracles"
)

// A term that pays every episode the same has not been tested by any of them.

// ConstantTerms lists the user's own terms that were never seen to vary. It tries each on episodes
// that stray from the oracle and then, where it can be solved, on every policy.
func (b Reward) ConstantTerms(oracle *oracles.Oracle) (labels []string, err error) {
	own := lo.Filter(b, func(term WeightedTerm, _ int) bool { return term.isUsers() })
	err = cores.ShareAmong(1, len(own), func(k int) error {
		varies, err := Reward{own[k]}.varies(oracle)
		if !varies {
			labels = append(labels, own[k].Label)
		}
		return err
	})
	return labels, err
}

func (p WeightedTerm) isUsers() bool {
	return p.Function != nil || p.probed != nil || p.Rubric != nil || p.term == "expression"
}

// ValueVaries reports whether some episodes of an environment are worth more than others.
func ValueVaries(oracle *oracles.Oracle) (bool, error) {
	return Reward{{Term: Term{Reward: oracles.Value}}}.varies(oracle)
}

// varies is for a reward of one term.
func (b Reward) varies(oracle *oracles.Oracle) (bool, error) {
	const episodes = 256
	exact, inexact := b.Exact(Estimator{})
	if inexact != nil {
		var release func()
		exact, release = b.ForRun(0)
		defer release()
	}
	earned := make([]float64, episodes)
	err := exact.payEpisodes(oracle.Env(), probe.Sample(oracle, episodes),
		func(episode, _ int, _ *envs.Transition, paid float64) { earned[episode] += paid })
	if err != nil || differ(floats.Min(earned), floats.Max(earned)) {
		return err == nil, err
	}
	if inexact != nil {
		return false, nil
	}
	mostAndLeast := [][]float64{{1}, {-1}}
	var extremes []float64
	for solution, tooLarge := range oracles.SolveEach(oracle.Env(), exact.Reads(), exact.terms(lens{}), mostAndLeast) {
		if tooLarge == nil {
			extremes = append(extremes, solution.Earns())
		}
	}
	return len(extremes) == 2 && differ(extremes[0], -extremes[1]), nil
}

func differ(a, b float64) bool { return math.Abs(a-b) > equalRewards*max(math.Abs(a), math.Abs(b)) }
