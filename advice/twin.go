package advice

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
)

// A language model is too slow to pilot, so the compact network stands in for it: its twin.

// twinRates are the twin's learning rates when the model has its default. They move in
// proportion to the model's. No rate of the network is known to match a model's, so the
// answer is that of the middle one, and the others show whether it depends on the choice.
var twinRates = []float64{1e-3, middleRate, 1e-2}

const middleRate = 3e-3

// cloningSteps is how long the twin imitates a model's own start.
const cloningSteps = 400

// The ways in which a twin can start.
const (
	FromModel   = "model"   // as a clone of the model's own start
	FromTeacher = "teacher" // from the lessons that the model will get
)

// Twin says how the compact network stood in for a language model.
type Twin struct {
	Start     string     `json:"start"`
	StepSizes []StepSize `json:"step_sizes"`
	// Depends reports whether the answer is not the same at every step size.
	Depends bool `json:"depends"`
}

// StepSize is the twin's answer at one learning rate.
type StepSize struct {
	LearningRate float64 `json:"learning_rate"`
	// Outcome is a forecast's. After a search it says whether the tuned settings did better.
	Outcome string `json:"outcome"`
	// Value is the pilots' mean. After a search it is what the tuned settings gain.
	Value float64 `json:"value"`
}

// ModelStarts returns, by condition, the starts of language models that can be had without
// training: a model as it comes, or a start of one of the seeds that a results folder holds. The
// folder may be "". It runs the models on the CPU, and none if there is no such start.
func ModelStarts(
	ctx context.Context, conditions []*experiments.Condition, seeds []int64, dir string,
) (map[*experiments.Condition]*experiments.Episodes, error) {
	device := experiments.NewModelDevice(experiments.ModelOptions{Dir: dir, Threads: runtime.GOMAXPROCS(0)})
	defer device.Close()
	starts := map[*experiments.Condition]*experiments.Episodes{}
	for _, c := range conditions {
		for i := 0; i < len(seeds) && starts[c] == nil && c.Settings().Policy.IsModel(); i++ {
			start, err := device.ReadStart(ctx, experiments.Run{Condition: c, Seed: seeds[i]})
			if err != nil {
				return nil, fmt.Errorf("the twin of %s clones the model's own start: %w", c.Label(), err)
			}
			starts[c] = start
		}
	}
	return starts, nil
}

// twinOf returns a language model's condition with the compact network in its place. The start
// may be nil. Any other condition is its own twin.
func twinOf(c *experiments.Condition, start *experiments.Episodes, rate float64) (*experiments.Condition, error) {
	if !c.Settings().Policy.IsModel() {
		return c, nil
	}
	network := experiments.DefaultSettings()
	model := experiments.DefaultModelSettings()
	return c.With(func(s *experiments.Settings) {
		s.Policy = experiments.Policy{Hidden: s.Policy.Hidden, TurnInput: true} // A model can count its turns.
		s.Train.LearningRate = twinRate(c, rate)
		s.Eval.Cases = network.Eval.Cases
		s.Eval.Samples = network.Eval.Samples
		s.Start.Steps = s.Start.Steps * network.Start.Steps / model.Start.Steps
		if start != nil {
			s.Start = network.Start
			s.Start.Teacher = "episodes"
			s.Start.Episodes = start
			s.Start.Steps = cloningSteps
		}
	})
}

func twinRate(c *experiments.Condition, rate float64) float64 {
	return rate * (c.Settings().Train.LearningRate / experiments.DefaultModelSettings().Train.LearningRate)
}

// newTwin has answerAt give the outcome and the value at each of the twin's rates.
func newTwin(
	c *experiments.Condition, start *experiments.Episodes, answerAt func(rate float64) (StepSize, error),
) (*Twin, error) {
	twin := &Twin{Start: lo.Ternary(start != nil, FromModel, FromTeacher)}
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

// String says in plain words what stood in for the model, and how far its answer can be trusted.
func (t *Twin) String() string {
	began := "It learnt from the model's teacher, and the model may begin better or worse than it did."
	if t.Start == FromModel {
		began = "It began as a clone of the model's own start."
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
