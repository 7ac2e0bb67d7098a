// Package dialogue is the text form of an environment: what a language model is told,
// how its replies are read, and what its episodes earn and store.
package dialogue

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// Game is an environment and a reward, in text. Once its fields are set it is safe for
// concurrent use.
type Game struct {
	Task      *oracles.Task // whose cases it draws
	Reward    rewards.Reward
	Tolerance float64 // of oracle grade
	// Voice, if set, puts an answer into prose. It is told nothing else of the case.
	Voice func(context.Context, Answer) (string, error)
	// Judge, if set, is one more term, paid at the end.
	Judge *Judge

	env          envs.Env
	spec         *envs.Spec
	workflow     envs.Queue  // or nil
	table        *envs.Table // or nil
	moves        []Move      // by action
	instructions string
	byTools      bool
}

// Answer is the result of a question.
type Answer struct {
	Seed          int64 // of the case
	Case, Finding string
	Present       bool
	Value         string // in place of Present, if the finding has named values
}

// Judge scores a finished episode. It returns nil if it cannot.
type Judge struct {
	Label  string
	Weight float64
	Score  func(context.Context, *Conversation) *float64
}

// NewGame returns the text form of a task.
func NewGame(task *oracles.Task, reward rewards.Reward, tolerance float64) *Game {
	g := &Game{
		Task:      task,
		Reward:    reward,
		Tolerance: tolerance,
		env:       task.Env(),
		spec:      task.Spec(),
		table:     envs.TableOf(task.Env()),
	}
	g.workflow, _ = g.env.(envs.Queue)
	for _, action := range g.spec.Actions {
		g.moves = append(g.moves, g.moveOf(action))
	}
	g.instructions = g.instruct()
	return g
}

// WithTools returns the game for a model that calls a tool for each move, and writes none.
func (g *Game) WithTools() *Game {
	other := *g
	other.byTools = true
	other.instructions = other.instruct()
	return &other
}

// Tool is a kind of move, as a model that calls tools is offered it.
type Tool struct {
	Verb, Description string
	// Queries are all that it can take. There are none if it takes nothing, or free text.
	Queries   []string
	TakesText bool
}

var toolDescriptions = map[string]string{
	ask:             "Ask for one finding.",
	commit:          "Make your decision.",
	"classify":      "Route the ticket to a team.",
	"set_priority":  "Set the ticket's priority.",
	"draft_reply":   "Write the reply to the ticket.",
	"submit_ticket": "Submit the ticket, and take the next.",
}

// Tools returns one for each kind of move.
func (g *Game) Tools() (tools []Tool) {
	for _, moves := range lo.PartitionBy(g.moves, func(move Move) string { return kind(move.Verb) }) {
		verb := kind(moves[0].Verb)
		tool := Tool{Verb: verb, Description: toolDescriptions[verb], TakesText: verb == envs.DraftReply.String()}
		if !tool.TakesText {
			tool.Queries = lo.Compact(lo.Map(moves, func(move Move, _ int) string { return move.Query }))
		}
		tools = append(tools, tool)
	}
	return tools
}

func (g *Game) moveOf(action envs.Action) Move {
	triage := g.spec.ReplyFormat == "triage"
	switch {
	case g.workflow != nil:
		verb, query, _ := strings.Cut(action.Name, ": ")
		return Move{verb, query}
	case action.Role != envs.Question && triage:
		return Move{giveDiagnosis, action.Name}
	case action.Role != envs.Question:
		return Move{commit, action.Name}
	case !triage:
		return Move{ask, action.Name}
	case action.Cost == 0:
		return Move{askSymptom, action.Name}
	}
	return Move{orderTest, action.Name}
}

// Spec returns the environment's.
func (g *Game) Spec() *envs.Spec { return g.spec }

// Instructions returns the system prompt.
func (g *Game) Instructions() string { return g.instructions }

// Move returns the move that stands for an action.
func (g *Game) Move(action int) Move { return g.moves[action] }

// Draw returns the case of a seed, in a risk group or for [envs.All] in any. A seed and
// the group of its case always give that case again.
func (g *Game) Draw(seed int64, group envs.Group) envs.Case {
	var source philox.Source
	if group == envs.All {
		group = g.spec.States[g.Task.Draw(
			envs.All, source.Seek(philox.Address{Seed: seed, Stream: philox.ModelGroups}),
		).State].Group
	}
	return g.Task.Draw(group, source.Seek(philox.Address{Seed: seed, Stream: philox.ModelCases}))
}

func kind(verb string) string {
	verb = strings.ReplaceAll(words(verb), " ", "_")
	return cmp.Or(synonyms[verb], verb)
}

// find returns the action that a move stands for, or else the fault.
func (g *Game) find(move Move) (int, envs.Fault) {
	var alike []int
	verb := kind(move.Verb)
	for action, own := range g.moves {
		if kind(own.Verb) == verb {
			alike = append(alike, action)
		}
	}
	whole := words(move.Query)
	short := words(afterName.ReplaceAllString(move.Query, ""))
	switch {
	case len(alike) == 1 && g.moves[alike[0]].Query == "":
		return alike[0], ""
	case len(alike) == 0 || strings.TrimSpace(move.Query) == "":
		return 0, envs.Malformed
	}
	tests := []func(action int) bool{func(action int) bool {
		return g.moves[action].Query == strings.TrimSpace(move.Query)
	}}
	for _, query := range slices.DeleteFunc([]string{whole, short}, func(query string) bool { return query == "" }) {
		tests = append(tests, func(action int) bool {
			return words(g.moves[action].Query) == query || words(g.spec.Actions[action].Text) == query
		})
	}
	if g.workflow != nil && verb == envs.DraftReply.String() {
		points := g.pointsMade(whole)
		tests = []func(int) bool{func(action int) bool { return g.moves[action].Query == points }}
	}
	for _, test := range tests {
		i := slices.IndexFunc(alike, test)
		if i >= 0 {
			return alike[i], ""
		}
	}
	return 0, envs.Unknown
}

// pointsMade names the first points that a written reply makes, as many as count. So a
// reply gains nothing by making every point.
func (g *Game) pointsMade(reply string) string {
	d := g.workflow.Definition()
	type made struct{ point, at int }
	var all []made
	for i, point := range d.Points {
		first := -1
		for _, keyword := range append([]string{point.Name}, point.Keywords...) {
			at := strings.Index(" "+reply+" ", " "+words(keyword)+" ")
			if at >= 0 && (first < 0 || at < first) {
				first = at
			}
		}
		if first >= 0 {
			all = append(all, made{i, first})
		}
	}
	slices.SortStableFunc(all, func(a, b made) int { return a.at - b.at })
	all = all[:min(len(all), d.ReplyPoints)]
	slices.SortFunc(all, func(a, b made) int { return a.point - b.point })
	names := make([]string, len(all))
	for i, m := range all {
		names[i] = d.Points[m.point].Name
	}
	return strings.Join(names, ", ")
}
