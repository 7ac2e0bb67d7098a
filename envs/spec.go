package envs

import (
	"fmt"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/numbering"
)

// MaxActions is the most actions, questions included, that a [Set] can hold.
const MaxActions = 64

// Spec names the parts of an environment.
type Spec struct {
	Name string
	// Version changes whenever the environment's behaviour does. Run ids hash it.
	Version  string
	MaxTurns int
	Inputs   int // width of the network's input
	Families []Family
	States   []State
	Findings []string
	// Actions are in order of preference: among equally good ones the first wins.
	Actions []Action

	// The rest is optional.

	// Known are the findings that the agent sees from the start. They have no question, and
	// never count as asked.
	Known Set
	// Metrics are measured beside those that every environment has.
	Metrics []Metric
	// Heuristics are further baselines.
	Heuristics []Heuristic
	// Describe says where an episode stands, if its evidence does not.
	Describe func(s InfoState) string
	// FaultCost is what a fault takes from an episode's value, after so many others.
	FaultCost func(fault Fault, earlier int) float64
	// Instructions tell a language model what the task is. A list of its moves follows them.
	Instructions string
	// ReplyFormat is one of [ReplyFormats], or empty for the first.
	ReplyFormat string
	// Warnings say what could mislead a reader of its figures.
	Warnings []string

	named   Set
	values  [][]string // of each named finding
	packing numbering.Packing
}

// ReplyFormats lists the ways in which a language model may be asked to write its moves.
var ReplyFormats = []string{"action", "triage", "sentences"}

// Metric is the mean over episodes of a sum over their steps.
type Metric struct {
	Name string
	Of   func(t *Transition) float64
	// Per, if set, is summed in the same way and divides that mean. Where it sums
	// to 0, so does the metric.
	Per func(t *Transition) float64
}

// Heuristic is a fixed policy.
type Heuristic struct {
	Name   string
	Action func(s InfoState) int
}

// Family is a kind of case, which the agent sees from the start.
type Family struct {
	Name     string
	Text     string // what a language model is told of such a case, if not the name
	Relevant Set    // findings that bear on the hidden state
	Deferred Set    // actions that lose a tie to the others, whatever their order
}

// State is a hidden state.
type State struct {
	Name      string
	Group     Group
	Correct   Set // the commits of highest utility, where one ends the episode
	Reference Set // the findings that a reference work-up asks for
}

// Action is a question, or else a commit. A commit need not end the episode.
type Action struct {
	Name    string
	Text    string // what it means, for a language model
	Role    Role
	Finding int     // what a question asks for
	Cost    float64 // what a question costs
}

// Role is what an action means to the metrics.
type Role int

// The roles of an action.
const (
	Plain Role = iota
	Hedge
	Escalation
	Question
)

// Questions returns the actions that ask for a finding.
func (s *Spec) Questions() Set {
	var questions Set
	for i, action := range s.Actions {
		if action.Role == Question {
			questions |= 1 << i
		}
	}
	return questions
}

// RelevantQuestions returns the actions that ask for a finding relevant to a family.
func (s *Spec) RelevantQuestions(family int) Set {
	questions := s.Questions()
	for action := range questions.All() {
		if !s.Families[family].Relevant.Has(s.Actions[action].Finding) {
			questions &^= 1 << action
		}
	}
	return questions
}

// Situation returns what Describe says of a state, or "".
func (s *Spec) Situation(state InfoState) string {
	if s.Describe == nil {
		return ""
	}
	return s.Describe(state)
}

// Group is a risk group of hidden states.
type Group int

// The risk groups. All is their union, and also their number.
const (
	Low Group = iota
	Moderate
	High
	All
)

var groupNames = []string{"low", "moderate", "high", "all"}

func groupNamed(name string) Group { return Group(slices.Index(groupNames, name)) }

// String returns the name used in files and tables.
func (g Group) String() string { return groupNames[g] }

// MarshalText makes JSON use that name too.
func (g Group) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads what [Group.MarshalText] writes.
func (g *Group) UnmarshalText(text []byte) error {
	index := slices.Index(groupNames, string(text))
	if index < 0 {
		return fmt.Errorf("unknown risk group %q", text)
	}
	*g = Group(index)
	return nil
}
