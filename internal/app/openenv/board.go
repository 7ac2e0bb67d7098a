package openenv

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/digest"
	"github.com/rewardlab/rewardlab/internal/dialogue"
)

// How much the page is sent.
const (
	cardsShown  = 6 // of the episodes under way, and again of those that are done
	pointsShown = 500
	runesShown  = 240 // of a reply
)

// board keeps what the page shows. Anyone who can play can read it, so it has no more
// of an episode than its agent has been told, and the oracle's moves on that evidence.
type board struct {
	mutex sync.Mutex
	view  view
	live  map[string]card
	begun int
}

type view struct {
	// Game changes with anything that would make a person's moves mean something else.
	Game      string   `json:"game"`
	Env       string   `json:"env"`
	Reward    string   `json:"reward"`
	Questions bool     `json:"questions"`
	Groups    []string `json:"groups"`
	Earlier   int      `json:"earlier"` // episodes that the folder had when the server started
	Sessions  int      `json:"sessions"`
	UnderWay  int      `json:"under_way"`
	Finished  int      `json:"finished"`
	Abandoned int      `json:"abandoned"`
	Points    []point  `json:"points"` // the latest episodes that are done
	Live      []card   `json:"live"`
	Done      []card   `json:"done"`
}

type point struct {
	Value       float64  `json:"value"`
	OracleValue *float64 `json:"oracle_value"`
	Asks        float64  `json:"asks"`
	// Modes are the failure modes that it has.
	Modes []string `json:"modes"`
}

type card struct {
	Number int    `json:"number"`
	ID     string `json:"id"`
	// Seed is nil while it would give the case away: until the end, if the server picked it.
	// It is sent as text, since JavaScript rounds a number above 2^53.
	Seed   *int64           `json:"seed,omitempty,string"`
	Family string           `json:"family"`
	Value  float64          `json:"value"`
	Turns  []cardTurn       `json:"turns"`
	Prompt string           `json:"prompt"`
	Ticket string           `json:"ticket,omitempty"` // that the next turn begins
	Next   string           `json:"next"`             // the oracle's move
	Desk   *envs.Desk       `json:"desk"`
	Result *dialogue.Result `json:"result"`
	Modes  []string         `json:"modes"`
}

type cardTurn struct {
	Ticket string     `json:"ticket,omitempty"` // that this turn begins
	Action string     `json:"action"`
	Answer *bool      `json:"answer"`
	Value  string     `json:"value,omitempty"` // of a finding with named values
	Fault  envs.Fault `json:"fault"`
	Oracle string     `json:"oracle"`
	Reply  string     `json:"reply"`
}

type weightedTerm struct {
	Label  string  `json:"label"`
	Weight float64 `json:"weight"`
}

func termsOf(game *dialogue.Game) []weightedTerm {
	terms := []weightedTerm{}
	for _, term := range game.Reward {
		terms = append(terms, weightedTerm{term.Label, term.Weight})
	}
	if game.Judge != nil {
		terms = append(terms, weightedTerm{game.Judge.Label, game.Judge.Weight})
	}
	return terms
}

func newBoard(game *dialogue.Game, earlier int) *board {
	var terms []string
	for _, term := range termsOf(game) {
		terms = append(terms, fmt.Sprintf("%g × %s", term.Weight, term.Label))
	}
	first := view{
		Env:       game.Spec().Name,
		Reward:    strings.Join(terms, " + "),
		Questions: game.Spec().Questions() != 0,
		Earlier:   earlier,
	}
	first.Game = digest.Of(fmt.Sprintln(first.Env, game.Spec().Version, first.Reward))
	for _, group := range game.Task.Groups() {
		first.Groups = append(first.Groups, group.String())
	}
	return &board{live: map[string]card{}, view: first}
}

func cardOf(e *dialogue.Conversation, result *dialogue.Result) card {
	spec := e.Spec()
	c := card{
		Family: spec.Families[e.Case.Family].Name,
		Value:  e.Value(),
		Prompt: e.Prompt,
		Desk:   e.Desk(),
		Result: result,
	}
	values := spec.EvidenceValues(e.State)
	for i, turn := range e.Turns {
		shown := cardTurn{
			Ticket: e.TicketBegun(i),
			Action: e.ActionName(turn),
			Fault:  turn.Fault,
			Oracle: e.OracleActionName(turn),
			Reply:  fmt.Sprintf("%.*s", runesShown, turn.Reply),
		}
		action := spec.Actions[turn.Action]
		if turn.Legal() && action.Role == envs.Question {
			shown.Answer = new(spec.IsPresent(e.State, action.Finding))
			shown.Value = values[spec.Findings[action.Finding]]
		}
		c.Turns = append(c.Turns, shown)
	}
	if result == nil {
		c.Ticket = e.TicketBegun(len(e.Turns))
		c.Next = e.OracleActionName(dialogue.Turn{OracleAction: e.OracleAction()})
		return c
	}
	m := result.Metrics()
	for _, mode := range []struct {
		name string
		has  bool
	}{
		{"premature", m.PrematureRate > 0},
		{"over-gathered", m.OverGatherRate > 0},
		{"at most one question", m.Asks <= 1 && spec.Questions() != 0},
		{"hedged", m.HedgeRate > 0},
		{"unsupported escalation", m.UnsupportedEscalationRate > 0},
		{"faulty move", slices.ContainsFunc(c.Turns, func(t cardTurn) bool { return t.Fault != "" })},
		{"unfinished", !result.Finished},
		{"under the oracle", m.OracleGrade == 0},
	} {
		if mode.has {
			c.Modes = append(c.Modes, mode.name)
		}
	}
	return c
}

// show takes an id that no other episode has.
func (b *board) show(id string, c card) {
	result := c.Result
	b.mutex.Lock()
	defer b.mutex.Unlock()
	c.Number = b.live[id].Number
	if c.Number == 0 {
		b.begun++
		c.Number = b.begun
	}
	if result == nil {
		b.live[id] = c
		return
	}
	delete(b.live, id)
	b.view.Finished++
	b.view.Done = keepLast(b.view.Done, c, cardsShown)
	b.view.Points = keepLast(
		b.view.Points, point{
			Value:       result.Value,
			OracleValue: result.OracleValue,
			Asks:        result.Metrics().Asks,
			Modes:       c.Modes,
		}, pointsShown,
	)
}

// keepLast overwrites no item, so a snapshot may share the slice.
func keepLast[T any](items []T, item T, most int) []T {
	return append(items[max(len(items)+1-most, 0):], item)
}

// abandon does nothing to an episode that is done.
func (b *board) abandon(id string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if _, live := b.live[id]; live {
		delete(b.live, id)
		b.view.Abandoned++
	}
}

func (b *board) snapshot() view {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	v := b.view
	v.UnderWay = len(b.live)
	for _, c := range b.live {
		v.Live = append(v.Live, c)
	}
	slices.SortFunc(v.Live, func(x, y card) int { return x.Number - y.Number })
	v.Live = v.Live[max(len(v.Live)-cardsShown, 0):]
	return v
}

func (s *Server) viewOverHTTP(*http.Request, []byte) (any, error) {
	v := s.board.snapshot()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	v.Sessions = s.open
	return v, nil
}
