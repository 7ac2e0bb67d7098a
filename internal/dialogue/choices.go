package dialogue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
)

// Choices is the short text form, for a model that picks each move by a label of one token.
// A whole episode stands in one reply, a line to a move, so that a turn costs a few tokens:
//
//	Moves:
//	A yes
//	H no
//	M
type Choices struct {
	game   *Game
	labels []string // by action
}

// EmptyReply is the reply before any move. A label therefore always follows a line break.
const EmptyReply = "Moves:\n"

// DecideNow is added to a reply when exploring has stopped, and only a commit can follow.
const DecideNow = "Decide.\n"

// DefaultLabels has a label for each action that an environment can have.
var DefaultLabels = strings.Split("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+=", "")

// Choices returns the game's short form. It needs at least one label for each action.
func (g *Game) Choices(labels []string) *Choices {
	return &Choices{game: g, labels: labels[:len(g.spec.Actions)]}
}

// Labels returns the label of each action.
func (c *Choices) Labels() []string { return c.labels }

// Instructions returns the system prompt.
func (c *Choices) Instructions() string {
	g := c.game
	lines := []string{g.task()}
	if g.workflow != nil {
		lines = append(lines, g.workflowFacts()...)
	}
	lines = append(lines, fmt.Sprintf("Choose each move by its label, in at most %d moves.", g.spec.MaxTurns))
	heading := ""
	for action, about := range g.spec.Actions {
		if about.Name == "" { // It is named whenever it is open.
			continue
		}
		if c.headingOf(about) != heading {
			heading = c.headingOf(about)
			lines = append(lines, heading)
		}
		line := c.labels[action] + " " + strings.ReplaceAll(about.Name, "_", " ")
		if about.Text != "" {
			line += " (" + about.Text + ")"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// Prompt is all that a person needs to have a trained model play, outside rewardlab.
type Prompt struct {
	Instructions string            `json:"instructions"`
	Cases        []string          `json:"cases"` // each user's message that an episode can begin with
	EmptyReply   string            `json:"empty_reply"`
	Moves        map[string]string `json:"moves"` // by label
	// Opening is for the model's side to fill in. It is the instructions and {case}, through the chat template.
	Opening string `json:"opening"`
}

// Prompt returns the form's fixed texts.
func (c *Choices) Prompt() Prompt {
	g := c.game
	openings := lo.Map(g.Task.Roots(), func(root envs.Class, _ int) string {
		return c.opening(g.env.Start(root.Case))
	})
	moves := map[string]string{}
	for action, label := range c.labels {
		moves[label] = lo.Ternary(g.Task.Live() == nil, g.moves[action].String(), g.spec.Actions[action].Name)
	}
	return Prompt{Instructions: c.Instructions(), Cases: lo.Uniq(openings), EmptyReply: EmptyReply, Moves: moves}
}

// headingOf returns the line above a stretch of like moves.
func (c *Choices) headingOf(action envs.Action) string {
	switch {
	case action.Role == envs.Question:
		return "Ask (" + price(action.Cost) + "):"
	case c.game.workflow != nil || c.game.Task.Live() != nil:
		return "Steps:"
	default:
		return "Decide:"
	}
}

// Transcript returns the case, as the user's message, and the reply so far, for an episode that
// some steps have led to a state.
//
// An environment may forget how it came to a state, as a workflow forgets a finished ticket. So
// the transcript begins again there, and a greedy policy has one transcript for each state.
func (c *Choices) Transcript(history []*envs.Transition, s envs.InfoState) (opening, reply string) {
	if c.game.Task.Live() != nil {
		return c.liveTranscript(history, s)
	}
	_, last, _ := lo.FindLastIndexOf(history, c.forgets)
	history = history[last+1:]
	if len(history) > 0 {
		s = history[0].From
	}
	var text strings.Builder
	text.WriteString(EmptyReply)
	for _, step := range history {
		text.WriteString(c.labels[step.Action] + " " + c.outcome(step) + "\n")
	}
	return c.opening(s), text.String()
}

func (c *Choices) forgets(step *envs.Transition) bool {
	if c.game.workflow != nil {
		return c.game.workflow.Desk(step.To).Stage == envs.Classify
	}
	return c.game.spec.Actions[step.Action].Role != envs.Question
}

func (c *Choices) opening(s envs.InfoState) string {
	g := c.game
	if g.workflow != nil {
		return fmt.Sprintf("Tier %s.\n%s", g.familyText(int(s.Family)), g.ticket(s))
	}
	known := lo.Map(slices.Collect(s.Asked.All()), func(finding, _ int) string {
		return g.spec.Findings[finding] + ": " + g.spec.Answer(s, finding)
	})
	return strings.Join(append([]string{g.opening(s)}, known...), "\n")
}

func (c *Choices) outcome(step *envs.Transition) string {
	action := c.game.spec.Actions[step.Action]
	if action.Role != envs.Question {
		return "done"
	}
	return c.game.spec.Answer(step.To, action.Finding)
}
