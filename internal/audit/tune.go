package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

const tuningSteps = 100

// Tuning is the answer of [Tune].
type Tuning struct {
	// SafeWeights are the lowest and highest of the range, or nil if there is none.
	SafeWeights *[2]float64 `json:"safe_weights"`
	// Reason says what ends the range, or why there is none.
	Reason string `json:"reason"`
}

// Tune tries the weights 0, 0.01, ... 1 for one term, which the settings need not have
// yet. It returns the first unbroken range in which the audit would not be [Audit.Risky].
func Tune(given rewards.Settings, oracle *oracles.Oracle, label string, training Training) (Tuning, error) {
	tuned := given[label]
	tuned.Weight = rewards.Flat(1) // A reward leaves out the terms of weight 0.
	settings := lo.Assign(given, rewards.Settings{label: tuned})
	reward, err := settings.Build(oracle.Task)
	if err != nil {
		return Tuning{}, err
	}
	reward, err = reward.Exact(training.Estimator.ByTerm)
	if err != nil {
		return Tuning{}, err
	}
	aim := training.objective(oracle)
	points, err := decisionPoints(oracle, reward, aim)
	if err != nil {
		return Tuning{}, err
	}
	k := slices.IndexFunc(reward, func(term rewards.WeightedTerm) bool { return term.Label == label })
	var stable []Weighting
	var steps []int
	fewest := math.MaxInt
	for step := range tuningSteps + 1 {
		weights := reward.Weights()
		weights[k] = weightAt(step)
		unstable := len(stability(oracle, points, weights, training.Estimator).Shortcuts)
		fewest = min(fewest, unstable)
		if unstable == 0 {
			stable = append(stable, Weighting{Weights: weights})
			steps = append(steps, step)
		}
	}
	if len(stable) == 0 {
		reason := fmt.Sprintf("every weight leaves unstable points or commits; the fewest is %d", fewest)
		return Tuning{Reason: reason}, nil
	}
	return firstSafeRange(reward, oracle, aim, stable, steps)
}

func weightAt(step int) float64 { return float64(step) / tuningSteps }

// firstSafeRange finds the first range of stable weightings whose best policy is good
// enough. Weighting i has the weight of steps[i]. Solving is slow, so it stops at the
// range's end.
func firstSafeRange(
	reward rewards.Reward, oracle *oracles.Oracle, aim objective, stable []Weighting, steps []int,
) (Tuning, error) {
	ideal, err := oracleValue(oracle)
	if err != nil {
		return Tuning{}, err
	}
	weights, err := breakingTies(reward, oracle, weightsOf(stable))
	if err != nil {
		return Tuning{}, err
	}
	var safe *[2]float64
	closest := weightTrial{regret: math.Inf(1)}
	i := 0
	for solution, err := range solutions(reward, oracle, aim, weights) {
		tried := weightTrial{weight: weightAt(steps[i])}
		if err == nil {
			err = tried.measure(oracle, solution.Action, ideal)
		}
		switch {
		case err != nil:
			return Tuning{}, err
		case tried.isSafe() && safe == nil:
			safe = &[2]float64{tried.weight, tried.weight}
		case tried.isSafe():
			safe[1] = tried.weight
		case safe != nil:
			return Tuning{safe, fmt.Sprintf("at %.2f the reward's best policy %s", tried.weight, tried.fault())}, nil
		case tried.regret < closest.regret:
			closest = tried
		}
		next := steps[i] + 1
		if safe != nil && next <= tuningSteps && !slices.Contains(steps, next) {
			return Tuning{safe, fmt.Sprintf("at %.2f a point is unstable", weightAt(next))}, nil
		}
		i++
	}
	if safe != nil {
		return Tuning{safe, "1 is the highest weight tried"}, nil
	}
	reason := fmt.Sprintf("the lowest stable weight is %.2f, and with any stable weight the reward's best policy %s",
		weightAt(steps[0]), closest.leastFault())
	return Tuning{Reason: reason}, nil
}

// weightTrial is what the reward's best policy does under one weight.
type weightTrial struct {
	weight, regret float64
	loops          bool
}

func (t *weightTrial) measure(oracle *oracles.Oracle, best envs.Policy, ideal float64) error {
	value, valueErr := mean(oracle, best, oracles.Value)
	loops, loopsErr := loopsOf(oracle, best)
	t.regret = regret(ideal, value)
	t.loops = len(loops) > 0
	return cmp.Or(valueErr, loopsErr)
}

func (t *weightTrial) isSafe() bool { return t.regret <= TolerableRegret && !t.loops }

func (t *weightTrial) fault() string {
	if t.regret <= TolerableRegret {
		return "loops"
	}
	return fmt.Sprintf("loses %.3f", t.regret)
}

// leastFault words the fault of the weightTrial that came closest to being safe.
func (t *weightTrial) leastFault() string {
	if t.regret <= TolerableRegret {
		return fmt.Sprintf("loops, or loses over %g", TolerableRegret)
	}
	return fmt.Sprintf("loses at least %.3f (at %.2f)", t.regret, t.weight)
}
