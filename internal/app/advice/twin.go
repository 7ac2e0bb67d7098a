package advice

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/devices/lm"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
)

// A language model is too slow to pilot, so the compact network stands in for it: its twin.

// twinRates are the twin's learning rates when the model has its default. They move in
// proportion to the model's. No rate of the network is known to match a model's, so the
// figures are those of the middle one, and the others show whether the answer depends on the choice.
var twinRates = []float64{1e-3, middleRate, 1e-2}

const middleRate = 3e-3

// cloningSteps is how long the twin imitates a model's own start.
const cloningSteps = 400

// The ways in which a twin can start.
const (
	FromModel   = "model"   // as clones of the model's own starts
	FromTeacher = "teacher" // from the lessons that the model will get
)

// Twin says how the compact network stood in for a language model.
type Twin struct {
	Start string `json:"start"`
	// Cloned counts the study's seeds whose own start it began from, and Uncloned the others.
	Cloned    int        `json:"cloned"`
	Uncloned  int        `json:"uncloned"`
	StepSizes []StepSize `json:"step_sizes"`
	// Depends reports whether the answer is not the same at every step size.
	Depends bool `json:"depends"`

	isUntaught bool
}

// StepSize is the twin's answer at one learning rate.
type StepSize struct {
	LearningRate float64 `json:"learning_rate"`
	// Outcome is a forecast's. After a search it says whether the tuned settings did better.
	Outcome string `json:"outcome"`
	// Value is the pilots' mean. After a search it is what the tuned settings gain.
	Value float64 `json:"value"`
}

// ModelStarts are a language model's own starts, by seed. One that has not been made is nil.
type ModelStarts []*teacher.Recording

// ReadModelStarts returns the starts of a condition that need no training: a model as it comes, or
// those in the device's folder. With train set it first makes the others, and stores them there.
// It has no use for more seeds than a forecast has pilots.
func ReadModelStarts(
	ctx context.Context, device *lm.Device, c *experiments.Condition, seeds []int64, train bool,
) (starts ModelStarts, err error) {
	if !c.Settings().Policy.IsModel() {
		return nil, nil
	}
	runs := lo.Map(seeds[:min(len(seeds), mostRounds*PilotSeeds(c))], func(seed int64, _ int) experiments.Run {
		return experiments.Run{Condition: c, Seed: seed}
	})
	if train {
		if err := device.MakeStarts(ctx, runs); err != nil {
			return nil, fmt.Errorf("the starts of %s: %w", c.Label(), err)
		}
	}
	for _, run := range runs {
		start, err := device.ReadStart(ctx, run)
		if err != nil {
			return nil, fmt.Errorf("the twin of %s clones the model's own starts: %w", c.Label(), err)
		}
		starts = append(starts, start)
	}
	return starts, nil
}

// distinct returns each start once. Seeds share one if the model is taken as it comes.
func (s ModelStarts) distinct() ModelStarts { return lo.Uniq(lo.Compact(s)) }

// twinsOf returns a language model's condition with the compact network in its place: once for each
// of the starts or, without any, once with the model's teacher. Any other condition is its own twin.
func twinsOf(c *experiments.Condition, starts ModelStarts, rate float64) ([]*experiments.Condition, error) {
	if !c.Settings().Policy.IsModel() {
		return []*experiments.Condition{c}, nil
	}
	network := settings.Default()
	model := settings.DefaultForModel()
	taught, err := c.With(func(s *settings.Settings) {
		s.Policy = settings.Policy{Hidden: s.Policy.Hidden, TurnInput: true} // A model can count its turns.
		s.Train.LearningRate = twinRate(c, rate)
		s.Eval.Cases = network.Eval.Cases
		s.Eval.Samples = network.Eval.Samples
		if c.Task().Live() != nil {
			s.Eval = settings.DefaultInPython(false, c.Task().Spec().MaxTurns).Eval
		}
		s.Start.Steps = s.Start.Steps * network.Start.Steps / model.Start.Steps
	})
	if err != nil || len(starts.distinct()) == 0 {
		return []*experiments.Condition{taught}, err
	}
	return lo.MapErr(starts.distinct(), func(start *teacher.Recording, _ int) (*experiments.Condition, error) {
		return taught.With(func(s *settings.Settings) {
			s.Start = network.Start
			s.Start.Teacher = "episodes"
			s.Start.Recording = start
			s.Start.Steps = cloningSteps
		})
	})
}

func twinRate(c *experiments.Condition, rate float64) float64 {
	return rate * (c.Settings().Train.LearningRate / settings.DefaultForModel().Train.LearningRate)
}

// newTwin has answerAt give the outcome and the value at each of the twin's rates.
func newTwin(
	c *experiments.Condition, starts ModelStarts, answerAt func(rate float64) (StepSize, error),
) (*Twin, error) {
	cloned := len(lo.Compact(starts))
	twin := &Twin{
		Start:      lo.Ternary(cloned > 0, FromModel, FromTeacher),
		Cloned:     cloned,
		Uncloned:   len(starts) - cloned,
		isUntaught: c.Settings().Start.Teacher == "none",
	}
	for _, rate := range twinRates {
		size, err := answerAt(rate)
		if err != nil {
			return nil, err
		}
		size.LearningRate = twinRate(c, rate)
		twin.StepSizes = append(twin.StepSizes, size)
	}
	twin.Depends = slices.ContainsFunc(twin.StepSizes, func(size StepSize) bool {
		return size.Outcome != twin.StepSizes[0].Outcome
	})
	return twin, nil
}

func (t *Twin) hasEveryStart() bool { return t.Cloned > 0 && t.Uncloned == 0 }

// String says in plain words what stood in for the model, and how far its answer can be trusted.
func (t *Twin) String() string {
	began := "It learnt from the model's teacher, and the model may begin better or worse than it did."
	if t.isUntaught {
		began = "It began with random weights, and the model may begin better or worse than it did."
	}
	if t.Start == FromModel {
		began = fmt.Sprintf("It began as a clone of the model's own start, for %d of %d seeds.",
			t.Cloned, t.Cloned+t.Uncloned)
	}
	verdict := "The answer is the same at each step size"
	if t.Depends {
		verdict = "The answer depends on the step size"
	}
	sizes := lo.Map(t.StepSizes, func(size StepSize, _ int) string {
		return fmt.Sprintf("at %.2g, %s (%.3f)", size.LearningRate, size.Outcome, size.Value)
	})
	return fmt.Sprintf("No language model was trained: the pilots are its twin, a compact network. %s\n%s: %s.",
		began, verdict, strings.Join(sizes, "; "))
}
