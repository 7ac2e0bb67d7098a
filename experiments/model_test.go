package experiments

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// The tests that run a model are in python/model_tests.

// oracleReader plays as the oracle does, and checks that each history leads to its view.
type oracleReader struct {
	agent.Actor
	t     *testing.T
	task  *oracles.Task
	past  agent.Past
	views []agent.View
}

func (r *oracleReader) Begin(plan agent.Plan) { r.past = plan.Past }

func (r *oracleReader) Predict(views []agent.View, rows []int32) error {
	for i, history := range r.past.Histories() {
		require.Len(r.t, history, int(views[i].State.Turn))
		if len(history) > 0 {
			require.Equal(r.t, views[i].State, history[len(history)-1].To)
		}
		rows[i] = int32(len(r.views) + i)
	}
	r.views = append(r.views, views...)
	return nil
}

func (r *oracleReader) Likeliest(row int32) int {
	view := r.views[row]
	env := r.task.Env()
	allowed := view.Phase.Allowed(env.Legal(view.State), env.Spec().Questions())
	if action := r.task.Guide()(view.State); allowed.Has(action) {
		return action
	}
	return (allowed &^ env.Spec().Questions()).First() // This stops exploring.
}

func TestAStoredTreeGivesBackTheModelsGreedyPolicy(t *testing.T) {
	workflow, err := oracles.NewTask(envtest.Named(t, "emergency"))
	require.NoError(t, err)
	for name, c := range map[string]*Condition{
		"refill":    condition(t, "refill", withModel),
		"noisy":     condition(t, "workup-noisy", withModel),
		"two-phase": condition(t, "titration", withModel, twoPhase),
		"workflow":  conditionOn(t, workflow, withModel),
	} {
		t.Run(name, func(t *testing.T) {
			tree, err := c.readGreedyTree(&oracleReader{t: t, task: c.task}, c.settings.Train.Updates)
			require.NoError(t, err)
			restored, err := c.Greedy(tree.tensors())
			require.NoError(t, err)
			steps := 0
			require.NoError(t, c.task.Walk(restored, func(_ float64, step *envs.Transition) {
				steps++
				require.Equal(t, c.task.Guide()(step.From), step.Action)
			}))
			assert.Greater(t, steps, 10)
		})
	}
}

func TestATreeThatIsMissingOrDoesNotFitIsRefused(t *testing.T) {
	c := condition(t, "refill", withModel)
	_, err := c.Greedy(nil)
	assert.ErrorContains(t, err, "hold no decision tree")
	for _, values := range [][]float32{{}, {-1}, {63, 63, 63, 63, 63, 63, 63, 63}} {
		_, err = c.Greedy([]results.Tensor{{Name: treeTensor, Values: values}})
		assert.ErrorContains(t, err, "do not fit its environment")
	}
}

func TestOnlyWhatChangesAModelsTrainingIsInItsID(t *testing.T) {
	id := func(change func(*settings.Policy)) string {
		return Run{condition(t, "refill", withModel, func(s *settings.Settings) { change(&s.Policy) }), 0}.ID()
	}
	plain := id(func(*settings.Policy) {})
	assert.Equal(t, plain, id(func(p *settings.Policy) {
		p.Moves = "choice"
		p.Dtype = "auto"
		p.LoRA = settings.LoRA{R: 8, Alpha: 16, TargetModules: []string{"all-linear"}}
		p.TrustRemoteCode = true
		p.MicroBatchTokens = 64
	}))
	assert.NotEqual(t, plain, id(func(p *settings.Policy) { p.Revision = "v2" }))
	assert.NotEqual(t, plain, id(func(p *settings.Policy) { p.Dtype = "float32" }))
	assert.NotEqual(t, plain, id(func(p *settings.Policy) { p.LoRA = settings.LoRA{R: 4, Alpha: 16} }))
}
