package openenv

import (
	"crypto/sha256"
	_ "embed" // the page
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/llm/dialogue"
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
	Env       string  `json:"env"`
	Blend     string  `json:"blend"`
	Questions bool    `json:"questions"`
	Sessions  int     `json:"sessions"`
	Finished  int     `json:"finished"`
	Abandoned int     `json:"abandoned"`
	Points    []point `json:"points"` // the latest episodes that are done
	Live      []card  `json:"live"`
	Done      []card  `json:"done"`
}

type point struct {
	Value       float64 `json:"value"`
	OracleValue float64 `json:"oracle_value"`
	Asks        float64 `json:"asks"`
	// Modes are the failure modes that it has.
	Modes []string `json:"modes"`
}

type card struct {
	Number int              `json:"number"`
	Family string           `json:"family"`
	Value  float64          `json:"value"`
	Turns  []cardTurn       `json:"turns"`
	Prompt string           `json:"prompt"`
	Next   string           `json:"next"` // the oracle's move
	Desk   *envs.Desk       `json:"desk"`
	Result *dialogue.Result `json:"result"`
	Modes  []string         `json:"modes"`
}

type cardTurn struct {
	Action string     `json:"action"`
	Answer *bool      `json:"answer"`
	Value  string     `json:"value,omitempty"` // of a finding with named values
	Fault  envs.Fault `json:"fault"`
	Oracle string     `json:"oracle"`
	Reply  string     `json:"reply"`
}

func newBoard(game *dialogue.Game) *board {
	var terms []string
	for _, part := range game.Blend {
		terms = append(terms, fmt.Sprintf("%g × %s", part.Weight, part.Label))
	}
	if game.Judge != nil {
		terms = append(terms, fmt.Sprintf("%g × %s", game.Judge.Weight, game.Judge.Label))
	}
	return &board{
		live: map[string]card{},
		view: view{Env: game.Spec().Name, Blend: strings.Join(terms, " + "), Questions: game.Spec().Questions() != 0},
	}
}

func cardOf(e *dialogue.Episode, result *dialogue.Result) card {
	spec := e.Spec()
	c := card{
		Family: spec.Families[e.Case.Family].Name,
		Value:  e.Value(),
		Prompt: e.Prompt,
		Desk:   e.Desk(),
		Result: result,
	}
	for _, turn := range e.Turns {
		shown := cardTurn{
			Action: e.ActionName(turn),
			Fault:  turn.Fault,
			Oracle: spec.Actions[turn.OracleAction].Name,
			Reply:  fmt.Sprintf("%.*s", runesShown, turn.Reply),
		}
		action := spec.Actions[turn.Action]
		if turn.Legal() && action.Role == envs.Question {
			shown.Answer = new(spec.IsPresent(e.State, action.Finding))
			shown.Value = spec.EvidenceValues(e.State)[spec.Findings[action.Finding]]
		}
		c.Turns = append(c.Turns, shown)
	}
	if result == nil {
		c.Next = spec.Actions[e.OracleAction()].Name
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

// show takes a result if the episode is done.
func (b *board) show(id string, e *dialogue.Episode, result *dialogue.Result) {
	c := cardOf(e, result)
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

//go:embed ui.html
var page string

// policy lets the page run its own script and no other, and load nothing.
var policy = sync.OnceValue(func() string {
	_, script, _ := strings.Cut(page, "<script>")
	script, _, _ = strings.Cut(script, "</script>")
	sum := sha256.Sum256([]byte(script))
	return "default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; " +
		"frame-ancestors 'none'; script-src 'sha256-" +
		base64.StdEncoding.EncodeToString(sum[:]) + "'"
})

func servePage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy())
	_, _ = io.WriteString(w, page) // This fails only if the client has gone.
}
