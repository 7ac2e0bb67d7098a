package advice

import (
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// This file lists the changes that a remedy is made of. None touches the environment or the start.
// They need not suit the condition: a search drops those that it refuses, or that change nothing.

// singleChanges are in the order in which a small budget tries them.
func singleChanges(given *experiments.Condition, isHackable bool) []sweep.Changes {
	if isHackable {
		return slices.Concat(changesToTerms(given), changesToTraining(given), addedCredit(given))
	}
	return slices.Concat(changesToTraining(given), changesToTerms(given), addedCredit(given))
}

func changesToTraining(given *experiments.Condition) []sweep.Changes {
	changes := []sweep.Changes{
		{"train.schedule": "joint"},
		{"train.case_sampling": "natural"},
		{"train.gamma": 1.0},
		{"train.multi_objective_aggregation": "sum_then_normalize"},
		{"train.scale_rewards": "batch"},
		{"train.estimator": "grpo"},
		{"train.estimator": "reinforce_plus_plus"},
	}
	if !given.Settings().Policy.IsModel() { // The twin's best rate says nothing of the model's.
		for _, factor := range []float64{3, 10, 0.3} {
			rate := times(factor, given.Settings().Train.LearningRate)
			changes = append(changes, sweep.Changes{"train.learning_rate": rate})
		}
	}
	return append(changes,
		sweep.Changes{"train.entropy_coef": fading(0.1, 0)},
		sweep.Changes{"train.entropy_coef": fading(0.3, 0)},
		sweep.Changes{"train.entropy_coef": 0.0},
		sweep.Changes{"train.beta": 0.0},
		sweep.Changes{"train.scale_rewards": "group"},
	)
}

// changesToTerms pay a step once, add the outcome, and drop, lower, raise or fade each other term.
func changesToTerms(given *experiments.Condition) (changes []sweep.Changes) {
	const outcome = "reward.outcome"
	others := lo.Reject(given.Reward(), func(term rewards.WeightedTerm, _ int) bool { return term.Label == "outcome" })
	payOnce := sweep.Changes{}
	outcomeAlone := sweep.Changes{outcome: 1.0}
	for _, term := range others {
		key := "reward." + term.Label
		weight := largestWeight(term)
		for _, changed := range []any{0.0, times(0.3, weight), fading(weight, 0), times(3, weight)} {
			changes = append(changes, sweep.Changes{key: changed})
		}
		outcomeAlone[key] = 0.0
		if paysRepeats(term) {
			payOnce[key+".repeats"] = false
		}
	}
	moreOutcome := []sweep.Changes{{outcome: 1.0}}
	if weight := given.Settings().Reward["outcome"].Weight.To; weight > 0 && len(others) > 0 {
		moreOutcome = []sweep.Changes{{outcome: times(3, weight)}}
	}
	return slices.Concat([]sweep.Changes{payOnce}, moreOutcome, []sweep.Changes{outcomeAlone}, changes)
}

func paysRepeats(term rewards.WeightedTerm) bool {
	return slices.ContainsFunc(rewards.Definitions(), func(d rewards.Definition) bool {
		return d.Name == term.TermName() && d.Options["repeats"] == true
	})
}

// addedCredit pays for good questions, unless the reward does so already.
func addedCredit(given *experiments.Condition) []sweep.Changes {
	if readsPosterior(given) || given.Task().Spec().Questions() == 0 {
		return nil
	}
	const key = "reward.information_gain"
	return []sweep.Changes{{key: 0.1}, {key: fading(1, 0.1)}}
}

// readsPosterior reports whether the reward has a term that a real task could not work out.
func readsPosterior(c *experiments.Condition) bool {
	terms := []string{"information_gain", "value_of_information", "oracle_advantage"}
	return slices.ContainsFunc(c.Reward(), func(p rewards.WeightedTerm) bool {
		return slices.Contains(terms, p.TermName())
	})
}

func fading(from, to float64) rewards.Ramp { return rewards.Ramp{From: from, To: to, Over: 1} }

// times rounds a product, so that people can read and retype it.
func times(factor, number float64) float64 {
	return lo.Must(strconv.ParseFloat(strconv.FormatFloat(factor*number, 'g', 3, 64), 64))
}
