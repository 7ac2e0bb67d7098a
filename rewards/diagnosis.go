package rewards

import (
	"fmt"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/oracles"
)

// These terms are the parts of two published rewards for diagnosis: the rubric of
// Medical-Triage-v1, and that of DiagAgent (arXiv 2510.24654). Each pays from 0 to
// 1, so that its weight is the points that it can earn.
func init() {
	registerBuiltin(
		"accuracy", "1 for a commit that is best in the hidden state.", struct{}{}, notInWorkflows(accuracy),
	)
	registerBuiltin(
		"efficiency",
		"The share of a budget that the questions leave unspent.",
		efficiencyOptions{},
		notInWorkflows(efficiency),
	)
	registerBuiltin(
		"speed", "The share of the turns for questions that go unused.", bonusOptions{}, notInWorkflows(speed),
	)
	registerBuiltin(
		"relevant_questions",
		"The questions that bear on the family, as a share of some number.",
		relevanceOptions{UpTo: 5},
		notInWorkflows(relevantQuestions),
	)
	registerBuiltin(
		"early_emergency",
		"1 for a correct commit on a high-risk case, after few questions.",
		emergencyOptions{Within: 4},
		notInWorkflows(earlyEmergency),
	)
	registerBuiltin(
		"exam_f1", "The F1 of the questions against the hidden state's reference.", struct{}{}, notInWorkflows(examF1),
	)
	registerBuiltin(
		"format", "1 for finishing with a legal action, as the compact policy always does.", struct{}{}, format,
	)
}

type bonusOptions struct {
	// IfCorrect withholds the term from a wrong commit.
	IfCorrect bool `json:"if_correct"`
}

// pay makes a term of what a finished episode earns.
func (o bonusOptions) pay(spec *envs.Spec, earned oracles.Reward) Term {
	return Term{Reward: atEnd(func(t *envs.Transition) float64 {
		if o.IfCorrect && !correct(spec, t) {
			return 0
		}
		return earned(t)
	})}
}

func correct(spec *envs.Spec, t *envs.Transition) bool {
	return spec.States[t.Case.State].Correct.Has(t.Action)
}

func accuracy(task *oracles.Task, _ struct{}) (Term, error) {
	return bonusOptions{IfCorrect: true}.pay(task.Spec(), func(*envs.Transition) float64 { return 1 }), nil
}

type efficiencyOptions struct {
	bonusOptions
	// Budget is the cost at which nothing is left. At 0, it is that of every finding.
	Budget float64 `json:"budget"`
}

func efficiency(task *oracles.Task, o efficiencyOptions) (Term, error) {
	spec := task.Spec()
	prices := pricesOf(spec)
	if o.Budget == 0 {
		o.Budget = prices.of(1<<len(prices) - 1)
	}
	if o.Budget <= 0 {
		return Term{}, document.At("budget").Errorf("must be above 0, and is needed if no question costs anything")
	}
	return o.pay(spec, func(t *envs.Transition) float64 { return max(1-prices.of(t.To.Asked)/o.Budget, 0) }), nil
}

func speed(task *oracles.Task, o bonusOptions) (Term, error) {
	spec := task.Spec()
	turns := float64(max(spec.MaxTurns-1, 1))
	return o.pay(spec, func(t *envs.Transition) float64 { return 1 - float64(t.To.Asked.Len())/turns }), nil
}

type relevanceOptions struct {
	bonusOptions
	UpTo int `json:"up_to"`
}

func relevantQuestions(task *oracles.Task, o relevanceOptions) (Term, error) {
	spec := task.Spec()
	return o.pay(spec, func(t *envs.Transition) float64 {
		return float64(min((t.To.Asked&spec.Families[t.Case.Family].Relevant).Len(), o.UpTo)) / float64(o.UpTo)
	}), document.Within(document.At("up_to"), o.UpTo, 1, envs.MaxActions)
}

type emergencyOptions struct {
	Within int `json:"within"` // questions
}

func earlyEmergency(task *oracles.Task, o emergencyOptions) (Term, error) {
	spec := task.Spec()
	return bonusOptions{IfCorrect: true}.pay(spec, func(t *envs.Transition) float64 {
		return indicator(spec.States[t.Case.State].Group == envs.High && t.To.Asked.Len() <= o.Within)
	}), document.Within(document.At("within"), o.Within, 0, envs.MaxActions)
}

func examF1(task *oracles.Task, _ struct{}) (Term, error) {
	spec := task.Spec()
	f1 := slices.IndexFunc(spec.Metrics, func(m envs.Metric) bool { return m.Name == "f1" })
	if f1 < 0 {
		return Term{}, fmt.Errorf("the states of %s have no `reference`", spec.Name)
	}
	term := Term{Reward: spec.Metrics[f1].Of}
	for _, root := range task.Roots() {
		term.Reads.Seen |= untracked(spec, root.Family, spec.States[root.State].Reference)
	}
	return term, nil
}

// untracked returns the findings that a term must declare, if it asks after them in
// just one family. To declare the others would triple every family's graph for each.
func untracked(spec *envs.Spec, family int, findings envs.Set) envs.Set {
	return findings &^ spec.Families[family].Relevant
}

func format(*oracles.Task, struct{}) (Term, error) {
	return Term{Reward: func(t *envs.Transition) float64 { return indicator(t.Done) }}, nil
}
