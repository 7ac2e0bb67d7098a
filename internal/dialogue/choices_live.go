package dialogue

import (
	"fmt"
	"strings"

	"github.com/rewardlab/rewardlab/envs"
)

// This file is the short form of an environment in Python. Its first observation is the case, and each
// later one follows the label of its move.

// liveTranscript forgets nothing, since only the environment knows what still matters.
func (c *Choices) liveTranscript(history []*envs.Transition, s envs.InfoState) (opening, reply string) {
	if len(history) > 0 {
		s = history[0].From
	}
	var text strings.Builder
	text.WriteString(EmptyReply)
	for _, step := range history {
		text.WriteString(c.labels[step.Action] + " " + c.observed(step.To) + "\n")
	}
	return c.observed(s), text.String()
}

// observed adds to an observation the open moves that the instructions do not name.
func (c *Choices) observed(s envs.InfoState) string {
	session := c.game.Task.Session()
	text := strings.TrimSpace(session.ObservationText(s))
	for action := range session.Legal(s).All() {
		if c.game.spec.Actions[action].Name == "" {
			text += fmt.Sprintf("\n(%s: %s)", c.labels[action], session.ActionText(s, action))
		}
	}
	return text
}
