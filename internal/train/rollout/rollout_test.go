package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/kernels"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

// coinFlipper asks the first open question on half of its draws, and otherwise makes
// the first commit.
type coinFlipper struct {
	agent.Actor
	env   envs.Env
	views []agent.View
}

func (c *coinFlipper) Begin(agent.Plan) {}

func (c *coinFlipper) Predict(views []agent.View, rows []int32) error {
	c.views = views
	for i := range rows {
		rows[i] = int32(i)
	}
	return nil
}

func (c *coinFlipper) Sample(picks []kernels.Pick) {
	for i, pick := range picks {
		view := c.views[pick.Row]
		open := c.env.Legal(view.State) & c.env.Spec().Questions()
		picks[i].Action = 0
		if pick.Draw < 0.5 && open != 0 && view.Phase != agent.Exploiting {
			picks[i].Action = int32(open.First())
		}
	}
}

func play(t *testing.T, first agent.Phase, options Options, generations int) *Rollout {
	t.Helper()
	env := envtest.Builtin(t, "refill")
	played := New(env, generations)
	played.Add(envs.Case{}, first, philox.Address{Seed: 1}, generations)
	require.NoError(t, played.Play(&coinFlipper{env: env}, options))
	return played
}

func TestEpisodesThatActAlikeShareTheirSteps(t *testing.T) {
	const episodes = 4000
	played := play(t, agent.Joint, Options{}, episodes)
	turns := played.env.Spec().MaxTurns
	assert.Len(t, played.Steps, 1+(turns-1)+turns, "the root, a chain of questions, and a commit after each")

	byLength := make([]float64, turns+1)
	for episode := range played.Episodes() {
		steps := played.upTo(played.LastStep(episode))
		byLength[len(steps)] += 1.0 / episodes
		require.True(t, steps[len(steps)-1].Done)
		for i := 1; i < len(steps); i++ {
			require.Equal(t, steps[i-1].To, steps[i].From)
		}
	}
	assert.InDeltaSlice(t, []float64{0, 0.5, 0.25, 0.125}, byLength[:4], 0.03)
}

func TestAnEpisodeDoesNotDependOnItsNeighbours(t *testing.T) {
	few := play(t, agent.Joint, Options{}, 20)
	many := play(t, agent.Joint, Options{}, 300)
	for episode := range few.Episodes() {
		assert.Equal(t, few.upTo(few.LastStep(episode)), many.upTo(many.LastStep(episode)))
	}
}

func TestToStopExploringIsAMoveButNoStep(t *testing.T) {
	played := play(t, agent.Exploring, Options{ShareExploration: true}, 50)
	assert.Len(t, played.Moves, len(played.Steps)+1)
	for _, last := range played.LastMoves {
		require.EqualValues(t, len(played.Moves)-1, last, "all episodes share one exploration")
		require.Equal(t, agent.Exploiting, played.Moves[last].Phase)
	}
}

// historian checks that each view's history is the chain of steps that led to it.
type historian struct {
	coinFlipper
	t       *testing.T
	past    agent.Past
	longest int
}

func (h *historian) Begin(plan agent.Plan) { h.past = plan.Past }

func (h *historian) Predict(views []agent.View, rows []int32) error {
	for i, history := range h.past.Histories() {
		state := h.env.Start(envs.Case{})
		for _, step := range history {
			require.Equal(h.t, state, step.From)
			state = step.To
		}
		require.Equal(h.t, views[i].State, state)
		h.longest = max(h.longest, len(history))
	}
	return h.coinFlipper.Predict(views, rows)
}

func TestAnActorCanReadHowEachViewCameAbout(t *testing.T) {
	env := envtest.Builtin(t, "refill")
	for _, first := range []agent.Phase{agent.Joint, agent.Exploring} {
		played := New(env, 200)
		played.Add(envs.Case{}, first, philox.Address{Seed: 1}, 200)
		actor := &historian{coinFlipper: coinFlipper{env: env}, t: t}
		require.NoError(t, played.Play(actor, Options{}))
		assert.Greater(t, actor.longest, 3)
	}
}
