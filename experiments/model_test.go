package experiments

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// The tests that run a model are in python/model_tests.

// oracleReader plays as the oracle does, and checks that each history leads to its view.
type oracleReader struct {
	agent.Actor
	t      *testing.T
	oracle *oracles.Oracle
	past   agent.Past
	views  []agent.View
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
	env := r.oracle.Env()
	allowed := view.Phase.Allowed(env.Legal(view.State), env.Spec().Questions())
	if action := r.oracle.Action(view.State); allowed.Has(action) {
		return action
	}
	return (allowed &^ env.Spec().Questions()).First() // This stops exploring.
}

func TestAStoredTreeGivesBackTheModelsGreedyPolicy(t *testing.T) {
	workflow, err := oracles.New(envtest.Named(t, "emergency"))
	require.NoError(t, err)
	for name, c := range map[string]*Condition{
		"refill":    condition(t, "refill", withModel),
		"noisy":     condition(t, "workup-noisy", withModel),
		"two-phase": condition(t, "titration", withModel, twoPhase),
		"workflow":  conditionOn(t, workflow, withModel),
	} {
		t.Run(name, func(t *testing.T) {
			tree, err := c.readGreedyTree(&oracleReader{t: t, oracle: c.oracle}, c.settings.Train.Updates)
			require.NoError(t, err)
			restored, err := c.Greedy(tree.tensors())
			require.NoError(t, err)
			steps := 0
			require.NoError(t, c.oracle.Walk(restored, func(_ float64, step *envs.Transition) {
				steps++
				require.Equal(t, c.oracle.Action(step.From), step.Action)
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
	id := func(change func(*Policy)) string {
		return Run{condition(t, "refill", withModel, func(s *Settings) { change(&s.Policy) }), 0}.ID()
	}
	plain := id(func(*Policy) {})
	assert.Equal(t, plain, id(func(p *Policy) {
		p.Moves = "choice"
		p.Dtype = "auto"
		p.LoRA = &LoRA{R: 8, Alpha: 16, TargetModules: []string{"all-linear"}}
		p.TrustRemoteCode = true
		p.MicroBatchTokens = 64
	}))
	assert.NotEqual(t, plain, id(func(p *Policy) { p.Revision = "v2" }))
	assert.NotEqual(t, plain, id(func(p *Policy) { p.Dtype = "float32" }))
	assert.NotEqual(t, plain, id(func(p *Policy) { p.LoRA = &LoRA{R: 4, Alpha: 16} }))
}

func TestTheArmsOfASeedShareAModelsStart(t *testing.T) {
	id := func(seed int64, changes ...func(*Settings)) string {
		return Run{condition(t, "refill", append(changes, withModel)...), seed}.modelStartID()
	}
	assert.Equal(t, id(0), id(0, credit, twoPhase, estimatedBy("rloo")))
	assert.NotEqual(t, id(0), id(1))
	assert.NotEqual(t, id(0), id(0, func(s *Settings) { s.Start.Steps++ }))
	assert.NotEqual(t, id(0), id(0, func(s *Settings) { s.Start.Teacher = "oracle" }))
	assert.Empty(t, id(0, func(s *Settings) { s.Start.Teacher = "none" }))
}

func TestEachDeviceRefusesTheOtherKindOfPolicy(t *testing.T) {
	model := condition(t, "refill", withModel)
	assert.ErrorIs(t, CPU(1).Check(model), errNeedsModelDevice)
	assert.ErrorContains(t, NewModelDevice(ModelOptions{}).Check(condition(t, "refill")), "policy.model is not set")
}

func TestAStartThatNeedsTrainingIsNotRead(t *testing.T) {
	t.Setenv("REWARDLAB_PYTHON", "no-such-python")
	device := NewModelDevice(ModelOptions{Dir: t.TempDir()})
	defer device.Close()
	start, err := device.ReadStart(context.Background(), Run{condition(t, "refill", withModel), 0})
	require.NoError(t, err)
	assert.Nil(t, start)
}
