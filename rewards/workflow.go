package rewards

import (
	"fmt"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/oracles"
)

// These terms pay for the steps of a workflow. Their defaults are the dense reward
// of Disaster Response OpenEnv, which pays for a repeated step again.
func init() {
	registerBuiltin("classify_step", "In a workflow, each classification, by whether its team is right.",
		classifyOptions{repeatOptions: repeatOptions{true}, Right: 0.35, Wrong: 0.05, Reroute: -0.08}, classifyStep)
	registerBuiltin("priority_step", "In a workflow, each priority, by its distance from the right one.",
		priorityOptions{repeatOptions{true}, []float64{0.3, 0.12, 0.02}}, priorityStep)
	registerBuiltin(
		"submit_step",
		"In a workflow, each submitted ticket, by its score.",
		submitOptions{Base: 0.2, Scale: 0.8},
		submitStep,
	)
}

type repeatOptions struct {
	// Repeats pays for the step each time that it is taken on one ticket.
	Repeats bool `json:"repeats"`
}

func (o repeatOptions) pays(m *envs.Move) float64 {
	return indicator(o.Repeats || (!m.Loop && !m.Reroute))
}

// stageReward judges the move itself, since handing it one would cost as much as that.
type stageReward func(w envs.Queue, t *envs.Transition) float64

func atStage(task *oracles.Task, stage envs.Stage, pay stageReward) (Term, error) {
	workflow, ok := task.Env().(envs.Queue)
	if !ok {
		return Term{}, fmt.Errorf("this term is for a workflow, and %s is none", task.Spec().Name)
	}
	actions := workflow.Actions(stage)
	return Term{Reward: func(t *envs.Transition) float64 {
		if !actions.Has(t.Action) {
			return 0
		}
		return pay(workflow, t)
	}}, nil
}

type classifyOptions struct {
	repeatOptions
	Right   float64 `json:"right"`
	Wrong   float64 `json:"wrong"`
	Reroute float64 `json:"reroute"` // is added
}

func classifyStep(task *oracles.Task, o classifyOptions) (Term, error) {
	return atStage(task, envs.Classify, func(w envs.Queue, t *envs.Transition) float64 {
		m := w.Move(t)
		earned := o.Wrong
		if m.RightTeam {
			earned = o.Right
		}
		return o.pays(&m)*earned + indicator(m.Reroute)*o.Reroute
	})
}

type priorityOptions struct {
	repeatOptions
	ByDistance []float64 `json:"by_distance"` // the last holds for any farther
}

func priorityStep(task *oracles.Task, o priorityOptions) (Term, error) {
	if len(o.ByDistance) == 0 {
		return Term{}, document.At("by_distance").Errorf("needs at least one number")
	}
	return atStage(task, envs.SetPriority, func(w envs.Queue, t *envs.Transition) float64 {
		m := w.Move(t)
		return o.pays(&m) * o.ByDistance[min(m.Distance, len(o.ByDistance)-1)]
	})
}

type submitOptions struct {
	Base  float64 `json:"base"`
	Scale float64 `json:"scale"`
}

func submitStep(task *oracles.Task, o submitOptions) (Term, error) {
	return atStage(task, envs.Submit, func(w envs.Queue, t *envs.Transition) float64 {
		m := w.Move(t)
		return o.Base + o.Scale*m.Score
	})
}
