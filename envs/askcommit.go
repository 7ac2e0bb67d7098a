package envs

import (
	"math/rand/v2"
	"slices"
)

// AskCommit is the environment of a [Definition] or a [TableDefinition]: each turn the agent
// asks for a finding, or commits to an action and ends the episode.
//
// Its findings are in file order, but that the known ones come last. Its actions are the
// commits, then a question for each finding that is not known. Its inputs are the family, the
// yes-or-no findings seen present, those seen absent, and then the named values.
type AskCommit struct {
	definition Definition
	spec       Spec
	commits    int
	actions    Set
	effects    []effect    // by action
	inputs     [][][]int32 // by finding and value
	population *Population
	tooLarge   error

	// Its cases come from just one of these.
	families []*familyModel
	table    *Table
}

// effect is what an action does. Questions and commits have the same fields, so that a step need
// not branch on a random choice.
type effect struct {
	turns     int32
	asks      Set    // no finding, for a commit
	detail    uint64 // the bits of a case's Detail that the answer shows
	cost      float64
	utilities []float64 // by hidden state
}

// New checks a definition and builds its environment. It keeps d's slices and
// maps, which must not change afterwards.
func New(d Definition) (*AskCommit, error) {
	if err := d.validate(); err != nil {
		return nil, err
	}
	e := newAskCommit(d)
	d = e.definition
	var err error
	e.spec.Version, err = digest(d.meaning())
	if err != nil {
		return nil, err
	}
	if err := e.setValues(mapped(d.Findings, FindingDefinition.valueNames)); err != nil {
		return nil, err
	}
	if err := e.modelFamilies(); err != nil {
		return nil, err
	}
	_, e.tooLarge = e.number(Reads{})
	e.numberInputs()
	e.population, err = e.modelPopulation()
	if err != nil {
		return nil, err
	}
	return e, nil
}

// newAskCommit builds all that does not depend on where the cases come from.
func newAskCommit(d Definition) *AskCommit {
	d.Findings = knownLast(d.Findings, func(f FindingDefinition) bool { return f.Known })
	e := &AskCommit{definition: d, commits: len(d.Actions)}
	e.spec = Spec{
		Name:         d.Name,
		MaxTurns:     d.MaxTurns,
		FaultCost:    d.faultCost,
		Instructions: d.Instructions,
		ReplyFormat:  d.ReplyFormat,
	}
	for _, action := range d.Actions {
		e.spec.Actions = append(e.spec.Actions, Action{Name: action.Name, Text: action.Text, Role: roles[action.Role]})
	}
	for f, finding := range d.Findings {
		e.spec.Findings = append(e.spec.Findings, finding.Name)
		if finding.Known {
			e.spec.Known |= 1 << f
			continue
		}
		e.spec.Actions = append(e.spec.Actions, Action{
			Name:    finding.Name,
			Text:    finding.Text,
			Role:    Question,
			Finding: f,
			Cost:    valueOr(finding.Cost, d.AskCost),
		})
	}
	e.actions = 1<<len(e.spec.Actions) - 1
	for _, state := range d.States {
		e.spec.States = append(e.spec.States, State{
			Name:      state.Name,
			Group:     groupNamed(state.Group),
			Correct:   highest(state.Utility),
			Reference: setOf(state.Reference, e.spec.Findings),
		})
	}
	if e.spec.States[0].Reference != 0 {
		e.spec.Metrics = examMetrics(e.spec.States)
	}
	return e
}

func highest(utilities []float64) (actions Set) {
	for action, utility := range utilities {
		if utility == slices.Max(utilities) {
			actions |= 1 << action
		}
	}
	return actions
}

// setValues names the values of each finding, which settles what each action does.
func (e *AskCommit) setValues(names [][]string) error {
	if err := e.spec.setValues(names); err != nil {
		return err
	}
	states := e.definition.States
	for commit := range e.commits {
		utilities := mapped(states, func(s StateDefinition) float64 { return s.Utility[commit] })
		e.effects = append(e.effects, effect{utilities: utilities})
	}
	for _, question := range e.spec.Actions[e.commits:] {
		e.effects = append(e.effects, effect{
			turns:     1,
			asks:      1 << question.Finding,
			detail:    e.spec.packing[question.Finding].Mask,
			cost:      question.Cost,
			utilities: make([]float64, len(states)),
		})
	}
	return nil
}

// numberInputs gives each value of a hand-written finding an input of its own.
func (e *AskCommit) numberInputs() {
	present := int32(len(e.spec.Families))
	yesOrNoFindings := int32(len(e.spec.Findings) - e.spec.named.Len())
	next := present + 2*yesOrNoFindings
	e.inputs = make([][][]int32, len(e.spec.Findings))
	for f := range e.inputs {
		if !e.spec.named.Has(f) {
			e.inputs[f] = [][]int32{{present + yesOrNoFindings}, {present}}
			present++
			continue
		}
		for range e.spec.Values(f) {
			e.inputs[f] = append(e.inputs[f], []int32{next})
			next++
		}
	}
	e.spec.Inputs = int(next)
}

// askable returns the findings that have a question.
func (e *AskCommit) askable() Set { return e.actions >> e.commits }

// Definition returns what the environment was built from, for reading. Of a table it has just
// the keys that a hand-written environment has too.
func (e *AskCommit) Definition() Definition { return e.definition }

// File implements [Filed].
func (e *AskCommit) File() any {
	if e.table != nil {
		return e.table.Stored()
	}
	return e.definition
}

// Table returns the table whose rows are its cases, or nil.
func (e *AskCommit) Table() *Table { return e.table }

// Utilities implements [Interview].
func (e *AskCommit) Utilities() [][]float64 {
	return mapped(e.definition.States, func(s StateDefinition) []float64 { return s.Utility })
}

// Population implements [Interview].
func (e *AskCommit) Population() *Population { return e.population }

// Spec implements [Env].
func (e *AskCommit) Spec() *Spec { return &e.spec }

// Draw implements [Env]. Of a table it draws a training row.
func (e *AskCommit) Draw(group Group, random rand.Source) Case {
	return e.population.Draw(group, random)
}

// Graph implements [Env].
func (e *AskCommit) Graph(reads Reads) (Graph, error) {
	if e.tooLarge != nil {
		return nil, e.tooLarge
	}
	if e.table != nil {
		return tableGraph{tableNodes: e.table.nodes(), hidden: reads.Hidden}, nil
	}
	return e.modelGraph(reads)
}

// Start implements [Env].
func (e *AskCommit) Start(c Case) InfoState {
	known := e.spec.packing.Only(c.answers(), uint64(e.spec.Known))
	return InfoState{Family: int32(c.Family), Evidence: Evidence{Present: Set(known.Low)}, Memory: known.High}
}

// Legal implements [Env].
func (e *AskCommit) Legal(s InfoState) Set {
	if int(s.Turn) >= e.spec.MaxTurns-1 {
		return 1<<e.commits - 1
	}
	return e.actions &^ (s.Asked << e.commits)
}

// Step implements [Env].
func (e *AskCommit) Step(t *Transition) {
	effect := &e.effects[t.Action]
	s := t.From
	s.Turn += effect.turns
	s.Asked |= effect.asks
	s.Present |= effect.asks & t.Case.Findings
	s.Memory |= effect.detail & t.Case.Detail
	t.To = s
	t.Utility = effect.utilities[t.Case.State]
	t.Cost = effect.cost
	t.Done = effect.asks == 0
}

// Inputs implements [Env].
func (e *AskCommit) Inputs(dst []int32, s InfoState) []int32 {
	dst = append(dst, s.Family)
	answers := s.Seen().answers()
	for f := range (s.Asked | e.spec.Known).All() {
		for _, input := range e.inputs[f][e.spec.packing.Value(answers, f)] { //nolint:staticcheck // A copy is slower.
			dst = append(dst, input)
		}
	}
	return dst
}

// AnswerInputs implements [Interview].
func (e *AskCommit) AnswerInputs(finding, value int) []int32 { return e.inputs[finding][value] }
