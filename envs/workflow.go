package envs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// Workflow is the environment of a [WorkflowDefinition]: a queue of tickets, each
// of which is classified, given a priority, answered and submitted.
//
// A tier is both a family and a hidden state. It has no findings and no questions:
// what is hidden is the kind of each ticket, of which the agent sees only cues.
type Workflow struct {
	definition WorkflowDefinition
	known      workflowNames
	spec       Spec
	replies    []Set // the points of each
	// first holds the first action of each stage. Later stages come first, so that
	// a tie goes to moving on.
	first        [Submit + 1]int
	options      [Submit + 1]int
	stages       []Stage // by action
	dearest      int     // the most that a ticket can cost
	kinds        []ticketKind
	tiers        []tier
	byGroup      *Population
	inputs       workflowInputs
	draftsBefore [Submit + 2]int
	stations     []station
	nodes        int
}

// Stage is a step in the handling of a ticket.
type Stage int

// The stages, in their order.
const (
	Classify Stage = iota
	SetPriority
	DraftReply
	Submit
)

// String returns the name that the stage's actions begin with.
func (s Stage) String() string {
	return [...]string{"classify", "set_priority", "draft_reply", "submit_ticket"}[s]
}

// NewWorkflow checks a definition and builds its environment. It keeps d's slices
// and maps, which must not change afterwards.
func NewWorkflow(d WorkflowDefinition) (*Workflow, error) {
	w := &Workflow{definition: d, known: d.names()}
	if err := d.validate(w.known); err != nil {
		return nil, err
	}
	version, err := digest(d.meaning())
	if err != nil {
		return nil, err
	}
	w.spec = Spec{
		Name:         d.Name,
		Version:      version,
		Metrics:      w.metrics(),
		Describe:     w.describe,
		Instructions: d.Instructions,
		FaultCost:    func(_ Fault, earlier int) float64 { return d.Penalties.Invalid.after(earlier) },
	}
	if err := w.listActions(); err != nil {
		return nil, err
	}
	w.kinds = mapped(d.Tickets, w.newTicketKind)
	if err := w.listTiers(); err != nil {
		return nil, err
	}
	if err := w.listStations(); err != nil {
		return nil, document.At("tiers").Errorf("%v", err)
	}
	w.placeInputs()
	if len(d.Keywords) > 0 {
		w.spec.Heuristics = []Heuristic{{"keyword_heuristic", w.keywordHeuristic()}}
	}
	return w, nil
}

func (w *Workflow) listActions() error {
	var replies []string
	for points := range Set(1) << len(w.known.points) {
		if points.Len() == w.definition.ReplyPoints {
			w.replies = append(w.replies, points)
			replies = append(replies, strings.Join(members(points, w.known.points), ", "))
		}
	}
	for stage, choices := range slices.Backward([][]string{w.known.teams, w.known.priorities, replies, {""}}) {
		w.first[stage] = len(w.spec.Actions)
		w.options[stage] = len(choices)
		for _, choice := range choices {
			w.stages = append(w.stages, Stage(stage))
			w.spec.Actions = append(w.spec.Actions, Action{
				Name: strings.TrimSuffix(Stage(stage).String()+": "+choice, ": "),
			})
		}
	}
	if len(w.spec.Actions) > MaxActions {
		return document.At("points").Errorf(
			"%d teams, %d priorities and %d possible replies are over the limit of %d together",
			w.options[Classify],
			w.options[SetPriority],
			len(replies),
			MaxActions-1,
		)
	}
	byCost := func(a, b PricedDefinition) int { return a.Cost - b.Cost }
	w.dearest = slices.MaxFunc(w.definition.Teams, byCost).Cost + slices.MaxFunc(w.definition.Priorities, byCost).Cost
	return nil
}

func members(set Set, all []string) (some []string) {
	for i := range set.All() {
		some = append(some, all[i])
	}
	return some
}

// Definition returns what the environment was built from, for reading.
func (w *Workflow) Definition() WorkflowDefinition { return w.definition }

// File implements [Filed].
func (w *Workflow) File() any { return w.definition }

// Spec implements [Env].
func (w *Workflow) Spec() *Spec { return &w.spec }

// Start implements [Env].
func (w *Workflow) Start(c Case) InfoState {
	return InfoState{Family: int32(c.Family), Memory: uint64(progress(0).with(look, w.ticket(&c, 0).look))}
}

// Legal implements [Env]. While spare turns last, the step just taken may be taken
// again, and a ticket just classified may go to another team.
func (w *Workflow) Legal(s InfoState) Set {
	p := progress(s.Memory)
	stage := p.stage()
	legal := w.Actions(stage)
	switch {
	case stage == Classify || p.spareUsed() == w.definition.SpareTurns:
	case stage == SetPriority:
		legal |= w.Actions(Classify)
	default:
		legal |= 1 << (w.first[stage-1] + p.choice(stage-1))
	}
	return legal
}

// Actions returns those of a stage.
func (w *Workflow) Actions(stage Stage) Set { return (1<<w.options[stage] - 1) << w.first[stage] }

// parse returns an action's stage, and its place among that stage's.
func (w *Workflow) parse(action int) (stage Stage, choice int) {
	stage = w.stages[action]
	return stage, action - w.first[stage]
}

// Step implements [Env]. Submitting earns the ticket's share of the mean score, and
// a penalty is paid when it is incurred.
func (w *Workflow) Step(t *Transition) {
	p := progress(t.From.Memory)
	penalties := &w.definition.Penalties
	t.Utility = 0
	t.Cost = 0
	t.Done = false
	stage, choice := w.parse(t.Action)
	switch {
	case stage == Submit:
		p = w.submit(t, p)
	case stage == p.stage():
		p = p.choose(stage, choice)
	case choice == p.choice(stage):
		t.Cost = penalties.Loop.after(p.get(loops))
		p = p.add(loops, 1)
	default:
		t.Cost = penalties.Reroute.after(p.get(reroutes))
		p = p.add(reroutes, 1).choose(stage, choice)
	}
	t.To = InfoState{Family: t.From.Family, Turn: t.From.Turn + 1, Memory: uint64(p)}
}

func (w *Workflow) submit(t *Transition, p progress) progress {
	score, overBudget := w.score(t.Case.Family, p, w.ticket(&t.Case, p.get(place)).ticketKind)
	places := len(w.tiers[t.Case.Family].places)
	t.Utility = score / float64(places)
	if overBudget {
		t.Cost = w.definition.Penalties.Overflow.after(p.get(overflows))
		p = p.add(overflows, 1)
	}
	p = p.add(spent, w.price(p)).add(place, 1).with(team, 0).with(priority, 0).with(reply, 0)
	t.Done = p.get(place) == places
	if t.Done {
		return p
	}
	return p.with(look, w.ticket(&t.Case, p.get(place)).look)
}

// price is what the ticket in hand will take of the budget.
func (w *Workflow) price(p progress) int {
	return w.definition.Teams[p.choice(Classify)].Cost + w.definition.Priorities[p.choice(SetPriority)].Cost
}

// workflowInputs holds where each block of the network's input begins.
type workflowInputs struct{ cues, stage, chosen, spare, shortfall int }

func (w *Workflow) placeInputs() {
	next := func(width int) int {
		w.spec.Inputs += width
		return w.spec.Inputs - width
	}
	next(len(w.tiers) * maxQueue)
	w.inputs = workflowInputs{
		cues:   next(len(w.known.cues)),
		stage:  next(int(Submit) + 1),
		chosen: next(len(w.spec.Actions)),
		spare:  next(w.definition.SpareTurns + 1),
	}
	w.inputs.shortfall = next(1 + slices.MaxFunc(w.stations, func(a, b station) int {
		return a.shortfall - b.shortfall
	}).shortfall)
}

// Inputs implements [Env]. They are the tier and place, the ticket's cues, its stage,
// the choices made for it, the spare turns used, and the budget's shortfall.
func (w *Workflow) Inputs(dst []int32, s InfoState) []int32 {
	p := progress(s.Memory)
	at := w.inputs
	dst = append(dst, s.Family*maxQueue+int32(p.get(place)))
	for cue := range w.cues(s).All() {
		dst = append(dst, int32(at.cues+cue))
	}
	dst = append(dst, int32(at.stage+int(p.stage())))
	for stage := p.stage() - 1; stage >= Classify; stage-- {
		dst = append(dst, int32(at.chosen+w.first[stage]+p.choice(stage)))
	}
	return append(dst, int32(at.spare+p.spareUsed()), int32(at.shortfall+w.shortfall(int(s.Family), p)))
}

// Observed returns a state with the legal actions and the inputs of s. It is the same state for all
// those that the network cannot tell apart, and may be one that no episode reaches.
func (w *Workflow) Observed(s InfoState) InfoState {
	p := progress(s.Memory)
	p = p.with(spent, max(p.get(spent), w.safeSpending(int(s.Family), p)))
	p = p.with(loops, p.spareUsed()).with(reroutes, 0).with(overflows, 0)
	s.Memory = uint64(p)
	return s
}

// ObservedByPolicy is [Workflow.Observed], but that one state stands for all those at which the ticket
// can only be submitted. A policy's choice is certain there, whatever its inputs.
func (w *Workflow) ObservedByPolicy(s InfoState) InfoState {
	p := progress(s.Memory)
	if p.spareUsed() < w.definition.SpareTurns || p.stage() < Submit {
		return w.Observed(s)
	}
	p = progress(0).choose(Classify, 0).choose(SetPriority, 0).choose(DraftReply, 0).with(loops, p.spareUsed())
	return InfoState{Memory: uint64(p)}
}

// cues returns those that the ticket in hand shows.
func (w *Workflow) cues(s InfoState) Set {
	p := progress(s.Memory)
	return w.tiers[s.Family].places[p.get(place)].looks[p.get(look)]
}

// Desk is what the agent knows of a queue.
type Desk struct {
	Place  int      `json:"place"` // of the ticket in hand, from 0; at the end, Places
	Places int      `json:"places"`
	Spent  int      `json:"spent"`
	Budget int      `json:"budget"`
	Cues   []string `json:"cues"`
	Stage  Stage    `json:"-"` // the next
}

// Desk reads a state, which may be an episode's last.
func (w *Workflow) Desk(s InfoState) Desk {
	p := progress(s.Memory)
	desk := Desk{
		Place:  p.get(place),
		Places: len(w.tiers[s.Family].places),
		Spent:  p.get(spent),
		Budget: w.definition.Tiers[s.Family].Budget,
		Cues:   []string{},
		Stage:  p.stage(),
	}
	if desk.Place < desk.Places {
		desk.Cues = append(desk.Cues, members(w.cues(s), w.known.cues)...)
	}
	return desk
}

func (w *Workflow) describe(s InfoState) string {
	desk := w.Desk(s)
	return fmt.Sprintf("ticket %d (%s)", desk.Place+1, cmp.Or(strings.Join(desk.Cues, ", "), "no cue"))
}

// keywordHeuristic never repeats a step.
func (w *Workflow) keywordHeuristic() func(InfoState) int {
	rules := w.definition.Keywords
	cues := make([]Set, len(rules))
	actions := make([][Submit + 1]int, len(rules))
	for i, rule := range rules {
		if rule.Cue != "" {
			cues[i] = setOf([]string{rule.Cue}, w.known.cues)
		}
		actions[i] = w.first
		actions[i][Classify] += slices.Index(w.known.teams, rule.Team)
		actions[i][SetPriority] += slices.Index(w.known.priorities, rule.Priority)
		actions[i][DraftReply] += slices.Index(w.replies, setOf(rule.Points, w.known.points))
	}
	return func(s InfoState) int {
		shown := w.cues(s)
		return actions[slices.IndexFunc(cues, func(cue Set) bool {
			return cue&shown == cue
		})][progress(s.Memory).stage()]
	}
}
