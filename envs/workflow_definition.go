package envs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// WorkflowDefinition is a ticket-workflow file; docs/workflows.md describes its keys.
type WorkflowDefinition struct {
	Name         string                  `json:"name" file:"required"`
	Description  string                  `json:"description,omitempty" file:"blank"`
	Instructions string                  `json:"instructions,omitempty" file:"blank"`
	SpareTurns   int                     `json:"spare_turns"`
	Teams        []PricedDefinition      `json:"teams" file:"required"`
	Priorities   []PricedDefinition      `json:"priorities" file:"required"` // the last is urgent
	Points       []PointDefinition       `json:"points" file:"required"`
	ReplyPoints  int                     `json:"reply_points" file:"required"`
	Cues         []CueDefinition         `json:"cues" file:"required"`
	Score        TicketScoreDefinition   `json:"score" file:"required"`
	Penalties    PenaltiesDefinition     `json:"penalties"`
	Tickets      []TicketDefinition      `json:"tickets" file:"required"`
	Tiers        []TierDefinition        `json:"tiers" file:"required"`
	Keywords     []KeywordRuleDefinition `json:"keyword_heuristic,omitempty" file:"blank"`
}

// PricedDefinition is a team or a priority, and what it takes of the budget.
type PricedDefinition struct {
	Name string `json:"name" file:"required"`
	Cost int    `json:"cost"`
}

// PointDefinition is something that a reply may say.
type PointDefinition struct {
	Name     string   `json:"name" file:"required"`
	Keywords []string `json:"keywords,omitempty"` // by which, or by its name, a written reply makes it
}

// CueDefinition is something that a ticket may show.
type CueDefinition struct {
	Name string `json:"name" file:"required"`
	Text string `json:"text,omitempty"` // how the ticket says it
}

// TicketScoreDefinition weighs the parts of a ticket's score.
type TicketScoreDefinition struct {
	Team     float64 `json:"team" file:"required"`
	Priority float64 `json:"priority" file:"required"`
	Reply    float64 `json:"reply" file:"required"`
	// ByDistance is the credit for a priority 0, 1, ... steps from the right one.
	// The last holds for any farther.
	ByDistance []float64 `json:"by_distance" file:"required"`
	OverBudget *float64  `json:"over_budget,omitempty"` // multiplies the score; default: 1
}

// PenaltiesDefinition holds what is taken from a queue's score.
type PenaltiesDefinition struct {
	Invalid  PenaltyDefinition `json:"invalid"`
	Loop     PenaltyDefinition `json:"loop"`
	Reroute  PenaltyDefinition `json:"reroute"`
	Overflow PenaltyDefinition `json:"overflow"`
}

// PenaltyDefinition costs Each every time, until an episode has paid Cap.
type PenaltyDefinition struct {
	Each float64 `json:"each" file:"required"`
	Cap  float64 `json:"cap" file:"required"`
}

// after returns the cost of one more, after so many.
func (p PenaltyDefinition) after(earlier int) float64 {
	return min(float64(earlier+1)*p.Each, p.Cap) - min(float64(earlier)*p.Each, p.Cap)
}

// TicketDefinition is a kind of ticket: its right handling, and how it looks.
type TicketDefinition struct {
	Name     string             `json:"name" file:"required"`
	Team     string             `json:"team" file:"required"`
	Priority string             `json:"priority" file:"required"`
	Points   []string           `json:"points" file:"required"`
	Cues     map[string]float64 `json:"cues" file:"required"` // the chance of each
}

// TierDefinition is a kind of queue.
type TierDefinition struct {
	Name   string `json:"name" file:"required"`
	Group  string `json:"group" file:"required"`
	Budget int    `json:"budget" file:"required"`
	// Multiplies an urgent ticket's score once every spare turn is used; default: 1.
	Late *float64 `json:"late,omitempty"`
	// Queue holds, for each place, the chance of each kind of ticket.
	Queue []map[string]float64 `json:"queue" file:"required"`
}

// KeywordRuleDefinition handles the tickets for which it is the first whose cue shows.
type KeywordRuleDefinition struct {
	Cue      string   `json:"cue,omitempty"` // default: any ticket
	Team     string   `json:"team" file:"required"`
	Priority string   `json:"priority" file:"required"`
	Points   []string `json:"points" file:"required"`
}

// Limits that the packing of a case and of an episode's progress set.
const (
	maxQueue      = 8
	maxSpareTurns = 31
	maxPrice      = 100
	maxTickets    = 256
)

// meaning leaves out the prose.
func (d WorkflowDefinition) meaning() WorkflowDefinition {
	d.Description = ""
	d.Instructions = ""
	d.Points = edited(d.Points, func(p *PointDefinition) { p.Keywords = nil })
	d.Cues = edited(d.Cues, func(c *CueDefinition) { c.Text = "" })
	return d
}

// workflowNames are the lists that a workflow's other keys refer to.
type workflowNames struct{ teams, priorities, points, cues, tickets []string }

func (d *WorkflowDefinition) names() workflowNames {
	priced := func(p PricedDefinition) string { return p.Name }
	return workflowNames{
		teams:      mapped(d.Teams, priced),
		priorities: mapped(d.Priorities, priced),
		points:     mapped(d.Points, func(p PointDefinition) string { return p.Name }),
		cues:       mapped(d.Cues, func(c CueDefinition) string { return c.Name }),
		tickets:    mapped(d.Tickets, func(t TicketDefinition) string { return t.Name }),
	}
}

// validate returns the first fault of a definition, its size aside.
func (d *WorkflowDefinition) validate(known workflowNames) error {
	if strings.TrimSpace(d.Name) == "" {
		return document.At("name").Errorf("must not be empty")
	}
	return cmp.Or(
		document.Within(document.At("spare_turns"), d.SpareTurns, 0, maxSpareTurns),
		checkNames("teams", known.teams, MaxActions),
		checkNames("priorities", known.priorities, MaxActions),
		checkNames("points", known.points, 16),
		document.Within(document.At("reply_points"), d.ReplyPoints, 1, len(d.Points)),
		checkNames("cues", known.cues, MaxActions),
		checkNames("tickets", known.tickets, maxTickets),
		checkNames("tiers", mapped(d.Tiers, func(t TierDefinition) string { return t.Name }), maxFamilies),
		checkPrices("teams", d.Teams),
		checkPrices("priorities", d.Priorities),
		d.validateAmounts(),
		d.validateTickets(known),
		d.validateTiers(known),
		d.validateKeywords(known),
	)
}

func checkPrices(list string, all []PricedDefinition) (err error) {
	for i, priced := range all {
		err = cmp.Or(err, document.Within(document.At(list, i, "cost"), priced.Cost, 0, maxPrice))
	}
	return err
}

func (d *WorkflowDefinition) validateAmounts() (err error) {
	within := func(amount, high float64, path ...any) { err = cmp.Or(err, document.Within(path, amount, 0, high)) }
	within(d.Score.Team, maxAmount, "score", "team")
	within(d.Score.Priority, maxAmount, "score", "priority")
	within(d.Score.Reply, maxAmount, "score", "reply")
	within(valueOr(d.Score.OverBudget, 1), 1, "score", "over_budget")
	for i, credit := range d.Score.ByDistance {
		within(credit, 1, "score", "by_distance", i)
	}
	for i, penalty := range []PenaltyDefinition{
		d.Penalties.Invalid,
		d.Penalties.Loop,
		d.Penalties.Reroute,
		d.Penalties.Overflow,
	} {
		name := [...]string{"invalid", "loop", "reroute", "overflow"}[i]
		within(penalty.Each, maxAmount, "penalties", name, "each")
		within(penalty.Cap, maxAmount, "penalties", name, "cap")
	}
	if len(d.Score.ByDistance) == 0 {
		return document.At("score", "by_distance").Errorf("needs at least one number")
	}
	return err
}

func (known workflowNames) checkHandling(at document.Path, team, priority string, points []string) error {
	return cmp.Or(
		document.OneOf(at.At("team"), "team", team, known.teams),
		document.OneOf(at.At("priority"), "priority", priority, known.priorities),
		checkMembers(at.At("points"), points, "point", known.points),
	)
}

func (d *WorkflowDefinition) validateTickets(known workflowNames) (err error) {
	for i, ticket := range d.Tickets {
		at := document.At("tickets", i)
		err = cmp.Or(
			err,
			known.checkHandling(at, ticket.Team, ticket.Priority, ticket.Points),
			checkTable(at.At("cues"), ticket.Cues, "cue", known.cues, 0, 1),
		)
		count := len(ticket.Points)
		if count < 1 || count > d.ReplyPoints {
			err = cmp.Or(
				err, at.At("points").Errorf("needs 1 to %d, as many as a reply makes, not %d", d.ReplyPoints, count),
			)
		}
	}
	return err
}

func (d *WorkflowDefinition) validateTiers(known workflowNames) (err error) {
	for i, tier := range d.Tiers {
		at := document.At("tiers", i)
		if len(tier.Queue) < 1 || len(tier.Queue) > maxQueue {
			return cmp.Or(err, at.At("queue").Errorf("needs 1 to %d places, not %d", maxQueue, len(tier.Queue)))
		}
		err = cmp.Or(err,
			document.OneOf(at.At("group"), "group", tier.Group, groupNames[:All]),
			document.Within(at.At("budget"), tier.Budget, 0, 1_000_000),
			document.Within(at.At("late"), valueOr(tier.Late, 1), 0, 1),
		)
		for place, chances := range tier.Queue {
			err = cmp.Or(err, checkChances(at.At("queue", place), chances, "ticket", known.tickets))
		}
	}
	return err
}

func (d *WorkflowDefinition) validateKeywords(known workflowNames) (err error) {
	for i, rule := range d.Keywords {
		at := document.At("keyword_heuristic", i)
		err = cmp.Or(err, known.checkHandling(at, rule.Team, rule.Priority, rule.Points))
		last := i == len(d.Keywords)-1
		switch {
		case last != (rule.Cue == ""):
			err = cmp.Or(
				err, at.Errorf("the last rule, and no other, must have no `cue`: it takes the tickets that are left"),
			)
		case !last && !slices.Contains(known.cues, rule.Cue):
			err = cmp.Or(err, at.At("cue").Errorf("%s", document.Unknown("cue", rule.Cue, known.cues)))
		case len(rule.Points) != d.ReplyPoints:
			err = cmp.Or(err, at.At("points").Errorf("needs %d, as many as a reply makes", d.ReplyPoints))
		}
	}
	return err
}
