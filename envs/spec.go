package envs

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
}

// Family is a kind of case, which the agent sees from the start.
type Family struct {
	Name     string
	Relevant Set // findings that bear on the hidden state
}

// State is a hidden state.
type State struct {
	Name  string
	Group Group
}

// Action is a question or a commit.
type Action struct {
	Name    string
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

// Evidence returns the answers that s has seen, by the findings' names.
func (s *Spec) Evidence(state InfoState) map[string]bool {
	evidence := map[string]bool{}
	for f := range state.Asked.All() {
		evidence[s.Findings[f]] = state.Present.Has(f)
	}
	return evidence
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

// String returns the name used in files and tables.
func (g Group) String() string { return groupNames[g] }

// MarshalText makes JSON use that name too.
func (g Group) MarshalText() ([]byte, error) { return []byte(g.String()), nil }
