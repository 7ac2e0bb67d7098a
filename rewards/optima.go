package rewards

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/oracles"
)

// This file solves for the policies that earn the most of a reward.

// optimum is two policies that both earn the most.
type optimum struct {
	first *oracles.Solution // breaks ties as the oracle does
	worst *oracles.Solution // breaks them towards the least value
}

// optima yields the optimum under each list of weights.
func (b Reward) optima(oracle *oracles.Oracle, seen lens, weights [][]float64) iter.Seq2[optimum, error] {
	return func(yield func(optimum, error) bool) {
		if b.isValue(seen, weights) {
			yield(optimum{first: oracle.Solution, worst: oracle.Solution}, nil)
			return
		}
		broken, err := b.breakingTies(oracle, weights)
		if err != nil {
			yield(optimum{}, err)
			return
		}
		pairs := lo.FlatMap(weights, func(list []float64, i int) [][]float64 {
			return [][]float64{append(slices.Clip(list), 0), broken[i]}
		})
		var first *oracles.Solution
		for solution, err := range b.solutions(oracle, seen, pairs) {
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
func (b Reward) solutions(oracle *oracles.Oracle, seen lens, weights [][]float64) iter.Seq2[*oracles.Solution, error] {
	return func(yield func(*oracles.Solution, error) bool) {
		terms := b.terms(seen)
		if len(weights[0]) > len(b) {
			terms = append(terms, oracles.Value)
		}
		env := oracle.Env()
		if seen.optimumDiscount == 0 { // Under a discount, an idle question can pay by putting off a loss.
			env = b.solvable(env, weights)
		}
		for solution, err := range oracles.SolveEach(env, b.Reads(), terms, weights) {
			if bad, ok := errors.AsType[*oracles.NotFiniteError](err); ok && bad.Term < len(b) {
				err = fmt.Errorf("reward term %q: %w", b[bad.Term].Label, err)
			}
			if !yield(solution, err) {
				return
			}
		}
	}
}

// terms returns each term as training sees it.
func (b Reward) terms(seen lens) []oracles.Reward {
	return lo.Map(b, func(term WeightedTerm, _ int) oracles.Reward { return seen.reweigh(term.Reward) })
}

// isValue reports whether there is one list of weights, under which training maximises just what the oracle does.
func (b Reward) isValue(seen lens, weights [][]float64) bool {
	isOutcome := len(b) == 1 && b[0].term == "outcome" && len(weights) == 1 && weights[0][0] == 1
	return isOutcome && seen.drawn == nil && seen.optimumDiscount == 0
}

func weightsOf(variants []Variant) [][]float64 {
	return lo.Map(variants, func(v Variant, _ int) []float64 { return v.Weights })
}
