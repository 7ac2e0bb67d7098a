package envs

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/samber/lo"
)

// Definition is an ask-then-commit environment file; docs/environments.md
// describes its keys.
type Definition struct {
	Name         string `json:"name" file:"required"`
	Description  string `json:"description,omitempty" file:"blank"`
	Instructions string `json:"instructions,omitempty" file:"blank"`
	ReplyFormat  string `json:"reply_format,omitempty"`
	// Penalties are the costs of faults, by their names. The default is AskCost.
	Penalties map[string]float64 `json:"penalties,omitempty"`
	AskCost   float64            `json:"ask_cost"`
	MaxTurns  int                `json:"max_turns" file:"required"`
	// RelevantFirst lets no irrelevant question win a tie, as a free one otherwise would.
	RelevantFirst bool                `json:"relevant_first,omitempty"`
	Findings      []FindingDefinition `json:"findings" file:"required"`
	Scores        []ScoreDefinition   `json:"scores,omitempty" file:"blank"`
	Actions       []ActionDefinition  `json:"actions" file:"required"`
	States        []StateDefinition   `json:"states" file:"required"`
	Families      []FamilyDefinition  `json:"families" file:"required"`
}

// FindingDefinition is a hidden fact that the agent can ask for. It is yes or no, unless it has Values.
type FindingDefinition struct {
	Name       string             `json:"name" file:"required"`
	Text       string             `json:"text,omitempty"`
	Prevalence float64            `json:"prevalence" file:"required" unless:"values"`
	Cost       *float64           `json:"cost,omitempty"`  // default: AskCost
	Given      map[string]float64 `json:"given,omitempty"` // probability by state, in families with a prior

	// Values hold the probability of each named value, and GivenValues the same by state.
	Values      map[string]float64            `json:"values,omitempty"`
	GivenValues map[string]map[string]float64 `json:"-" nested:"given"`
	// Known findings are seen at the start, for free.
	Known bool `json:"known,omitempty"`
}

// MarshalJSON writes a finding with named values as a file has it: with no prevalence, and with
// GivenValues under the key `given`.
func (f FindingDefinition) MarshalJSON() ([]byte, error) {
	type fields FindingDefinition
	if f.Values == nil {
		return json.Marshal(fields(f))
	}
	return json.Marshal(struct {
		fields
		Prevalence float64                       `json:"prevalence,omitempty"`
		Given      map[string]map[string]float64 `json:"given,omitempty"`
	}{fields: fields(f), Given: f.GivenValues})
}

// valueNames are in alphabetical order. They are nil for a yes-or-no finding.
func (f FindingDefinition) valueNames() []string { return slices.Sorted(maps.Keys(f.Values)) }

// chances returns the probability of each value in the named state. With no name, or one that the
// finding is not given for, they are its general ones.
func (f FindingDefinition) chances(state string) []float64 {
	if f.Values == nil {
		p := lo.ValueOr(f.Given, state, f.Prevalence)
		return []float64{1 - p, p}
	}
	byName := lo.ValueOr(f.GivenValues, state, f.Values)
	names := f.valueNames()
	total := sumOver(names, byName)
	return lo.Map(names, func(name string, _ int) float64 { return byName[name] / total })
}

// knownLast orders findings so that the question for finding f is always the fth.
func knownLast[Finding any](findings []Finding, isKnown func(Finding) bool) []Finding {
	known, asked := lo.FilterReject(findings, func(f Finding, _ int) bool { return isKnown(f) })
	return append(asked, known...)
}

// ScoreDefinition is a sum of points over present findings, for use in rules.
type ScoreDefinition struct {
	Name   string             `json:"name" file:"required"`
	Points map[string]float64 `json:"points" file:"required"`
}

// ActionDefinition is a commit.
type ActionDefinition struct {
	Name string `json:"name" file:"required"`
	Text string `json:"text,omitempty"`
	Role string `json:"role,omitempty" file:"blank"` // "hedge", "escalation" or none
}

// StateDefinition is a hidden state, with the utility of each commit in it.
type StateDefinition struct {
	Name      string    `json:"name" file:"required"`
	Group     string    `json:"group" file:"required"`
	Utility   []float64 `json:"utility" file:"required"`
	Reference []string  `json:"reference,omitempty"` // findings; every state has some, or none has
}

// FamilyDefinition is a kind of case. It has either Rules or a Prior.
type FamilyDefinition struct {
	Name   string             `json:"name" file:"required"`
	Text   string             `json:"text,omitempty"`
	Weight *float64           `json:"weight,omitempty"` // default: 1
	Rules  []RuleDefinition   `json:"rules,omitempty"`
	Prior  map[string]float64 `json:"prior,omitempty"`
	Noise  float64            `json:"noise,omitempty"` // the chance that a relevant finding is reported wrongly
}

// RuleDefinition gives the state of the cases for which it is the first to hold.
type RuleDefinition struct {
	State string `json:"state" file:"required"`
	When  string `json:"when,omitempty"` // default: always
}

// meaning leaves out the prose, which no exact figure and no compact policy depends on.
func (d Definition) meaning() Definition {
	d.Description = ""
	d.Instructions = ""
	d.ReplyFormat = ""
	d.Findings = edited(d.Findings, func(f *FindingDefinition) { f.Text = "" })
	d.Actions = edited(d.Actions, func(a *ActionDefinition) { a.Text = "" })
	d.Families = edited(d.Families, func(f *FamilyDefinition) { f.Text = "" })
	return d
}

func edited[T any](items []T, edit func(*T)) []T {
	items = slices.Clone(items)
	for i := range items {
		edit(&items[i])
	}
	return items
}

func (d Definition) faultCost(fault Fault, _ int) float64 {
	if cost, given := d.Penalties[string(fault)]; given {
		return cost
	}
	return d.AskCost
}

func valueOr(value *float64, fallback float64) float64 {
	if value == nil {
		return fallback
	}
	return *value
}
