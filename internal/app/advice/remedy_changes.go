package advice

import (
	"math"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// This file lists the changes that a remedy is made of. None touches the dynamics, the value or the start.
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
		lo.Ternary(given.Task().Live() == nil, nil, exploring(given)),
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

// exploring has the settings that go together in [settings.Exploring]. A language model keeps its number of passes,
// which would multiply both its time and its step size.
func exploring(given *experiments.Condition) sweep.Changes {
	train := settings.Exploring(given.Task().Spec().MaxTurns).Train
	if given.Settings().Policy.IsModel() {
		train.NumIterations = given.Settings().Train.NumIterations
	}
	return sweep.Changes{
		"train.estimator":         train.Estimator,
		"train.lam":               train.Lam,
		"train.num_iterations":    train.NumIterations,
		"train.lr_scheduler_type": train.LRSchedulerType,
		"train.beta":              train.Beta.To,
		"train.entropy_coef":      fading(train.EntropyCoef.From, train.EntropyCoef.To),
	}
}

// changesToHack are for a reward in which a search has found an exploit, the narrowest first. The size of a
// charge, and of more value, goes by what would just take the exploit's lead away.
func changesToHack(study *sweep.Study, s *Subject) []sweep.Changes {
	given := s.Condition
	found := &s.Search.Result
	lead := max(found.Lead.Mean, 0) + found.Margin
	weightOf := func(label string) float64 { return given.Settings().Reward[label].Weight.To }
	moreValue := func(factor float64) sweep.Changes {
		weight := weightOf("outcome") + factor*lead/found.Lost.Mean
		return sweep.Changes{"reward.outcome": roundedUp(max(weight, 0.1))}
	}
	terms := changesToTerms(given)
	payOnce := terms[0]
	arguments := changesToArguments(study, s)
	changes := append(slices.Clone(arguments), payOnce)
	if len(arguments) > 0 { // Without its bonus, it may still lack a charge.
		changes = append(changes, lo.Assign(arguments[0], sweep.Changes{"reward.outcome": weightOf("outcome") + 1}))
	}
	if extraTurns := found.BestPaid.Turns - found.BestValue.Turns; extraTurns > 0 {
		charge := roundedUp(weightOf("step_cost") + 1.1*lead/extraTurns)
		changes = append(changes, sweep.Changes{"reward.step_cost": charge})
	}
	lowered := lo.Filter(terms, func(change sweep.Changes, _ int) bool {
		return len(change) == 1 && !lo.HasKey(change, "reward.env") && !lo.HasKey(change, "reward.outcome")
	})
	changes = append(append(changes, lowered...), moreValue(2), lo.Assign(payOnce, moreValue(1)), moreValue(8))
	return append(changes, terms...)
}

// changesToArguments set to 0 the argument that pays the exploit most, then the next too, and so on. They are
// left out of a study with other environments, which --set would give them to.
func changesToArguments(study *sweep.Study, s *Subject) (changes []sweep.Changes) {
	isOther := func(c *experiments.Condition) bool {
		return inPython(c) == nil || inPython(c).Python != inPython(s.Condition).Python
	}
	if len(s.clues.arguments) == 0 || slices.ContainsFunc(study.Conditions, isOther) {
		return nil
	}
	zeroed := sweep.Changes{}
	for _, argument := range s.clues.arguments {
		if argument.lead > 0 {
			key := sweep.ArgumentPrefix + argument.Name
			if len(zeroed) > 0 { // It may also pay for something useful.
				changes = append(changes, lo.Assign(zeroed, sweep.Changes{key: times(0.3, argument.Value)}))
			}
			zeroed = lo.Assign(zeroed, sweep.Changes{key: 0.0})
			changes = append(changes, zeroed)
		}
	}
	return changes
}

// roundedUp keeps one digit.
func roundedUp(number float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(max(number, 1e-9))))
	return times(math.Ceil(number/unit), unit)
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
