package audit

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// This file solves for the policies that earn the most of a reward.

// optimum is two policies that both earn the most.
type optimum struct {
	first *oracles.Solution // breaks ties as the oracle does
	worst *oracles.Solution // breaks them towards the least value
}

// optima yields the optimum under each list of weights.
func optima(
	reward rewards.Reward, oracle *oracles.Oracle, aim objective, weights [][]float64,
) iter.Seq2[optimum, error] {
	return func(yield func(optimum, error) bool) {
		if isValue(reward, aim, weights) {
			yield(optimum{first: oracle.Solution, worst: oracle.Solution}, nil)
			return
		}
		broken, err := breakingTies(reward, oracle, weights)
		if err != nil {
			yield(optimum{}, err)
			return
		}
		pairs := lo.FlatMap(weights, func(list []float64, i int) [][]float64 {
			return [][]float64{append(slices.Clip(list), 0), broken[i]}
		})
		var first *oracles.Solution
		for solution, err := range solutions(reward, oracle, aim, pairs) {
			if first == nil && err == nil {
				first = solution
				continue
			}
			if !yield(optimum{first: first, worst: solution}, err) {
				return
			}
			first = nil
		}
	}
}

// solutions yields the best policy under each list of weights. The lists may all have one weight
// more than the reward has terms, which is then that of the value.
func solutions(
	reward rewards.Reward, oracle *oracles.Oracle, aim objective, weights [][]float64,
) iter.Seq2[*oracles.Solution, error] {
	return func(yield func(*oracles.Solution, error) bool) {
		terms := terms(reward, aim)
		if len(weights[0]) > len(reward) {
			terms = append(terms, oracles.Value)
		}
		env := oracle.Env()
		if aim.optimumDiscount == 0 { // Under a discount, an idle question can pay by putting off a loss.
			env = solvable(reward, env, weights)
		}
		for solution, err := range oracles.SolveEach(env, reward.Reads(), terms, weights) {
			if bad, ok := errors.AsType[*oracles.NotFiniteError](err); ok && bad.Term < len(reward) {
				err = fmt.Errorf("reward term %q: %w", reward[bad.Term].Label, err)
			}
			if !yield(solution, err) {
				return
			}
		}
	}
}

// terms returns each term as training sees it.
func terms(reward rewards.Reward, aim objective) []oracles.Reward {
	return lo.Map(reward, func(term rewards.WeightedTerm, _ int) oracles.Reward { return aim.reweigh(term.Reward) })
}

// isValue reports whether there is one list of weights, under which training maximises just what the oracle does.
func isValue(reward rewards.Reward, aim objective, weights [][]float64) bool {
	isOutcome := len(reward) == 1 && reward[0].TermName() == "outcome" && len(weights) == 1 && weights[0][0] == 1
	return isOutcome && aim.drawn == nil && aim.optimumDiscount == 0
}

func weightsOf(weightings []Weighting) [][]float64 {
	return lo.Map(weightings, func(v Weighting, _ int) []float64 { return v.Weights })
}
