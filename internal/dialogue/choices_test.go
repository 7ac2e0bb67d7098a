package dialogue

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
)

// oraclesEpisode returns the oracle's steps on one case.
func oraclesEpisode(g *Game) (steps []*envs.Transition) {
	c := g.env.Draw(envs.All, rand.NewPCG(1, 2))
	for state := g.env.Start(c); ; {
		step := &envs.Transition{Case: c, From: state, Action: g.Task.Guide()(state)}
		g.env.Step(step)
		steps = append(steps, step)
		if step.Done {
			return steps
		}
		state = step.To
	}
}

func TestTheShortFormListsEachMoveUnderItsLabel(t *testing.T) {
	g := gameOn(t, envtest.Named(t, "refill"), nil)
	prompt := g.Choices(DefaultLabels).Prompt()
	require.Len(t, prompt.Moves, len(g.spec.Actions))
	for label, move := range prompt.Moves {
		_, name, _ := strings.Cut(move, ": ")
		assert.Contains(t, prompt.Instructions, "\n"+label+" "+strings.ReplaceAll(name, "_", " "))
	}
	assert.Len(t, prompt.Cases, len(g.spec.Families))
}

func TestEachTurnAddsOneLineToTheReply(t *testing.T) {
	g := gameOn(t, envtest.Named(t, "refill"), nil)
	form := g.Choices(DefaultLabels)
	steps := oraclesEpisode(g)
	require.Greater(t, len(steps), 2)
	want := EmptyReply
	for i, step := range steps {
		opening, reply := form.Transcript(steps[:i], step.From)
		assert.Equal(t, form.Prompt().Cases[step.From.Family], opening)
		assert.Equal(t, want, reply)
		if step.To.Present == step.From.Present {
			want += DefaultLabels[step.Action] + " no\n"
		} else {
			want += DefaultLabels[step.Action] + " yes\n"
		}
	}
}

func TestEachTicketIsAConversationOfItsOwn(t *testing.T) {
	g := gameOn(t, envtest.Named(t, "disaster"), nil)
	form := g.Choices(DefaultLabels)
	steps := oraclesEpisode(g)
	openings := map[string]bool{}
	for i, step := range steps {
		opening, reply := form.Transcript(steps[:i], step.From)
		assert.Equal(t, !openings[opening], reply == EmptyReply, "step %d", i)
		openings[opening] = true
	}
	assert.Len(t, openings, 5)
}
