package advice

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// defaultSpace is what a search changes in a study without the key `tune`: the weights of the
// reward, and the settings of the algorithm that buy no further budget. docs/tune.md lists it.
func defaultSpace(study *sweep.Study, given *experiments.Condition) []sweep.Dimension {
	space := []sweep.Dimension{
		{Key: "train.learning_rate", Range: sweep.Range{From: 1e-4, To: 3e-2, Log: true}},
		{Key: "train.lr_scheduler_type", Choices: []any{"constant", "cosine"}},
		{Key: "train.beta", Range: sweep.Range{From: 1e-4, To: 0.3, Log: true}},
		{Key: "train.entropy_coef", Range: sweep.Range{From: 0, To: 0.5, Fade: true}},
		{Key: "train.estimator", Choices: []any{"grpo", "reinforce_plus_plus"}},
		{Key: "train.scale_rewards", Choices: []any{"group", "batch"}},
	}
	if given.Settings().Policy.IsModel() {
		space = space[1:] // The twin's best rate says nothing of the model's.
	}
	if given.Settings().Policy.Moves == "text" {
		for i := range space {
			space[i].Fade = false // TRL has no schedule for a setting.
		}
	}
	space = append(space, rewardSpace(given)...)
	// A choice that the condition cannot take is no choice. The one that it has always is.
	for i, d := range space {
		if d.Choices != nil {
			choices := lo.Union([]any{study.Setting(given, d.Key)}, d.Choices)
			space[i].Choices = lo.Filter(choices, func(choice any, _ int) bool {
				_, err := study.Vary(given, sweep.Changes{d.Key: choice})
				return err == nil
			})
		}
	}
	return slices.DeleteFunc(space, func(d sweep.Dimension) bool { return len(d.Choices) == 1 })
}

// rewardSpace lets each term but the outcome go from 0 to twice its weight. Where there are
// questions, it also tries credit for them, and where the outcome has no weight, some.
func rewardSpace(given *experiments.Condition) (space []sweep.Dimension) {
	const credit = "information_gain"
	ranges := map[string]sweep.Range{}
	for _, term := range given.Reward() {
		largest := largestWeight(term)
		if term.TermName() != "outcome" {
			ranges[term.Label] = sweep.Range{From: min(2*largest, 0), To: max(2*largest, 0)}
		}
	}
	if given.Task().Spec().Questions() != 0 && given.HasOneReward() {
		ranges[credit] = sweep.Range{From: 0, To: max(1, ranges[credit].To), Fade: true}
	}
	if given.Task().Live() != nil && !given.Settings().Reward["outcome"].HasWeight() {
		ranges["outcome"] = sweep.Range{From: 0, To: 1}
	}
	for _, label := range slices.Sorted(maps.Keys(ranges)) {
		space = append(space, sweep.Dimension{Key: "reward." + label, Range: ranges[label]})
	}
	return space
}

// largestWeight is the one furthest from 0 that a term has at any time.
func largestWeight(term rewards.WeightedTerm) float64 {
	if math.Abs(term.Schedule.From) > math.Abs(term.Weight) {
		return term.Schedule.From
	}
	return term.Weight
}

// checkSpace refuses a dimension with a value that the condition or the device cannot take.
func (s *search) checkSpace(given *experiments.Condition) error {
	for _, d := range s.space {
		if d.Key == "train.learning_rate" && given.Settings().Policy.IsModel() {
			return errors.New("tune: train.learning_rate is the language model's, of which its twin can say nothing")
		}
		values := d.Choices
		if values == nil {
			values = []any{valueAt(d, []float64{0, 0}), valueAt(d, []float64{1, 0})}
		}
		for _, value := range values {
			varied, err := s.study.Vary(given, sweep.Changes{d.Key: value})
			if err == nil {
				err = s.check(varied)
			}
			if err != nil {
				return fmt.Errorf("tune: %s cannot be %v: %w", d.Key, value, err)
			}
		}
	}
	return nil
}

// sidesOf counts the sides of the unit cube that a dimension takes.
func sidesOf(d sweep.Dimension) int { return lo.Ternary(d.Fade, 2, 1) }

// snapped returns the nearest point within the cube, with each choice at the middle of its stretch.
func snapped(space []sweep.Dimension, point []float64) []float64 {
	point = lo.Map(point, func(place float64, _ int) float64 { return min(max(place, 0), 1) })
	side := 0
	for _, d := range space {
		if d.Choices != nil {
			point[side] = (float64(choiceAt(d, point[side])) + 0.5) / float64(len(d.Choices))
		}
		side += sidesOf(d)
	}
	return point
}

func sidesOfChoices(space []sweep.Dimension) (sides []int) {
	for i, d := range space {
		if d.Choices != nil {
			sides = append(sides, lo.SumBy(space[:i], sidesOf))
		}
	}
	return sides
}

func choiceAt(d sweep.Dimension, place float64) int {
	return min(int(place*float64(len(d.Choices))), len(d.Choices)-1)
}

// changesAt returns the settings at a point of the cube.
func changesAt(space []sweep.Dimension, point []float64) sweep.Changes {
	changes := sweep.Changes{}
	for _, d := range space {
		changes[d.Key] = valueAt(d, point)
		point = point[sidesOf(d):]
	}
	return changes
}

// valueAt returns a dimension's value at places from 0 to 1. Under Fade, the second gives the share
// of the first value that is left at the end.
func valueAt(d sweep.Dimension, places []float64) any {
	place := places[0]
	if d.Choices != nil {
		return d.Choices[choiceAt(d, place)]
	}
	number := d.From + place*(d.To-d.From)
	if d.Log {
		number = d.From * math.Pow(d.To/d.From, place)
	}
	if d.Whole {
		return math.Round(number)
	}
	number = min(max(rounded(number, d.Range), d.From), d.To)
	if !d.Fade {
		return number
	}
	last := rounded(number*shareLeft(places[1]), d.Range)
	return lo.Ternary[any](last == number, number, rewards.Ramp{From: number, To: last, Over: 1})
}

// shareLeft gives a fifth of the places to none at all, and tells small shares apart more finely than large ones.
func shareLeft(place float64) float64 {
	const none = 0.2
	root := max(place-none, 0) / (1 - none)
	return root * root
}

// rounded keeps two digits, so that people can read and retype what was trained. It keeps more
// in a range so narrow that two would leave few values.
func rounded(number float64, r sweep.Range) float64 {
	narrowness := math.Log10(max(math.Abs(r.From), math.Abs(r.To)) / (r.To - r.From))
	digits := 2 + max(int(math.Round(narrowness)), 0)
	return lo.Must(strconv.ParseFloat(strconv.FormatFloat(number, 'g', digits, 64), 64))
}
