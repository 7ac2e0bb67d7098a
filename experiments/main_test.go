package experiments

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/compact"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

func TestMain(m *testing.M) { envtest.Main(m) }

var solved = map[string]*oracles.Task{}

func condition(t testing.TB, env string, changes ...func(*settings.Settings)) *Condition {
	t.Helper()
	if solved[env] == nil {
		task, err := oracles.NewTask(envtest.Named(t, env))
		require.NoError(t, err)
		solved[env] = task
	}
	return conditionOn(t, solved[env], changes...)
}

func conditionOn(t require.TestingT, task *oracles.Task, changes ...func(*settings.Settings)) *Condition {
	given := settings.Default()
	for _, change := range changes {
		change(&given)
	}
	c, err := NewCondition("test", "arm", task, given)
	require.NoError(t, err)
	return c
}

// brief makes a run that takes milliseconds.
func brief(s *settings.Settings) {
	s.Start.Teacher = "none"
	s.Train.Updates = 4
	s.Eval.Cases = 16
	s.Eval.Samples = 3
	s.Eval.Episodes = 12
}

func twoPhase(s *settings.Settings) { s.Train.Schedule = "two_phase" }

// withModel names a language model, which no Go test loads.
func withModel(s *settings.Settings) { s.Policy.Model = "some/model" }

func seeds(c *Condition, n int) []Run {
	runs := make([]Run, n)
	for seed := range runs {
		runs[seed] = Run{c, int64(seed)}
	}
	return runs
}

// attempt returns each run's record and error, in the order of the runs.
func attempt(t require.TestingT, device Device, runs ...Run) ([]*results.Record, []error) {
	records := make([]*results.Record, len(runs))
	errs := make([]error, len(runs))
	var mutex sync.Mutex
	require.NoError(t, device.Train(context.Background(), runs, func(run Run, record *results.Record, err error) {
		mutex.Lock()
		defer mutex.Unlock()
		i := slices.Index(runs, run)
		assert.True(t, records[i] == nil && errs[i] == nil, "%v finished twice", run)
		records[i] = record
		errs[i] = err
	}))
	return records, errs
}

func train(t require.TestingT, device Device, runs ...Run) []*results.Record {
	records, errs := attempt(t, device, runs...)
	for i, err := range errs {
		require.NoError(t, err)
		require.NotNil(t, records[i])
	}
	return records
}

func last(record *results.Record, decoding, group string) results.Eval {
	for _, row := range slices.Backward(record.Evals) {
		if row.Decoding == decoding && row.Group == group {
			return row
		}
	}
	panic("no such evaluation")
}

// fresh returns a trainer whose policy has had no warm start.
func fresh(c *Condition, seed int64) *trainer {
	run := Run{c, seed}
	return newTrainer(run, c.newPolicy(run.InitialNetwork()))
}

// advance makes an update, and returns its row.
func advance(t testing.TB, trainer *trainer, update int) results.Update {
	t.Helper()
	require.NoError(t, trainer.restartIfDue(update))
	require.NoError(t, trainer.update(update))
	return trainer.record.Updates[len(trainer.record.Updates)-1]
}

// weightsOf returns a copy of a policy's weights, laid out as the network has them.
func weightsOf(policy agent.Policy) []float32 {
	return slices.Clone(policy.(*compact.Policy).Network().Weights)
}

// learntStep is one choice of one episode.
type learntStep struct {
	episode   int
	view      agent.View
	action    int
	advantage float64
}

// learntSteps lists the steps that the trainer's last update learnt from.
func learntSteps(t *trainer) (steps []learntStep) {
	played := t.player.batch
	estimated := &t.estimator.result
	phase := t.schedule.LearntAt(len(t.record.Updates) - 1)
	for _, episode := range estimated.learnt {
		// Walking back, a move that stops exploring saw what the commit after it saw.
		var state envs.InfoState
		var turn int32
		if estimated.turns != nil {
			_, turn = estimated.turns.span(int(episode))
		}
		for i := played.LastMoves[episode]; i != 0; i = played.Moves[i].Before {
			move := played.Moves[i]
			if move.Step != played.Moves[move.Before].Step {
				state = played.Steps[move.Step].From
			}
			if move.Phase == phase {
				turn--
				steps = append(steps, learntStep{
					episode:   int(episode),
					view:      agent.View{State: state, Phase: move.Phase},
					action:    int(move.Action),
					advantage: estimated.at(episode, turn),
				})
			}
		}
	}
	return steps
}

func estimatedBy(name string) func(*settings.Settings) {
	return func(s *settings.Settings) { s.Train.Estimator = name }
}

// scoresOf scores a trainer's last batch again.
func scoresOf(t *trainer) *scoring.Scores {
	played := &t.player.batch
	return lo.Must(t.scorer.Score(played.Rollout, t.reward, played.saturated()))
}
