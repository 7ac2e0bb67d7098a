// Package experiments owns one run: its settings, its warm start, and its updates.
//
// The file run.go shows a whole run from top to bottom. Each step of an update has a file of its own:
// play.go, estimate.go, learn.go and evaluate.go, with the package scoring after the first.
//
// The policy is a compact network, or a language model that picks each move by one token. Devices
// that have a loop of their own, the GPU and TRL, share its starts, its cases and its [Recorder].
package experiments

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/schedule"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// Run is a condition with a seed.
type Run struct {
	Condition *Condition
	Seed      int64
}

// ID hashes the condition's label, settings and environment, and the seed.
func (r Run) ID() string {
	c := r.Condition
	identity := fmt.Appendf(nil, "%q %s %q %d", c.label, c.encoded, c.spec.Version, r.Seed)
	return fmt.Sprintf("%.8x", sha256.Sum256(identity))
}

func (r Run) String() string { return fmt.Sprintf("%s, seed %d", r.Condition.label, r.Seed) }

// Key returns the columns that mark the run's rows.
func (r Run) Key() results.Key {
	c := r.Condition
	return results.Key{
		RunID:     r.ID(),
		Condition: c.label,
		Env:       c.spec.Name,
		Arm:       c.arm,
		Seed:      r.Seed,
	}
}

// Train makes an open run's updates on a policy that has had its warm start, and calls updated after each.
// It also returns the final policy, which after a restart is a clone.
func (r Run) Train(
	ctx context.Context, policy agent.Policy, device string, updated func(),
) (*results.Record, agent.Policy, error) {
	t := newTrainer(r, policy)
	t.updated = updated
	record, err := t.train(ctx, device)
	return record, t.policy, err
}

// train makes all the updates of a run, whose policy has had its warm start.
func (t *trainer) train(ctx context.Context, device string) (*results.Record, error) {
	began := time.Now()
	if !t.record.evaluator.skipsStart() {
		if err := t.record.Evaluate(t.policy, 0); err != nil {
			return nil, err
		}
	}
	for update := range t.updates {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := t.restartIfDue(update); err != nil {
			return nil, ErrAt(update, err)
		}
		if err := t.update(update); err != nil {
			return nil, err
		}
		t.updated()
	}
	return t.record.Finish(t.policy, device, time.Since(began))
}

// trainer holds the policy of a run, and the part that makes each step of an update.
// The parts share nothing: each is handed what it needs of the one before.
type trainer struct {
	policy   agent.Policy
	updates  int
	updated  func() // is called after each
	schedule schedule.Schedule
	reward   rewards.Reward // of the last update
	stages   *stages        // nil in a run of one stage
	record   *Recorder      // nil if only the policy is wanted

	player    *player
	scorer    *scoring.Scorer
	estimator *advantageEstimator
	learner   *learner
}

func newTrainer(run Run, policy agent.Policy) *trainer {
	t := newUnrecordedTrainer(run, policy)
	t.record = NewRecorder(run)
	return t
}

func newUnrecordedTrainer(run Run, policy agent.Policy) *trainer {
	c := run.Condition
	return &trainer{
		policy:    policy,
		updates:   c.settings.Train.Updates,
		updated:   func() {},
		schedule:  c.schedule,
		stages:    newStages(run),
		player:    newPlayer(run, policy),
		scorer:    c.newScorer(),
		estimator: newAdvantageEstimator(run),
		learner:   newLearner(c),
	}
}

// update makes one update. Without the training aids it allocates nothing, unless a
// batch must grow or an evaluation is due.
func (t *trainer) update(update int) error {
	t.reward = t.schedule.RewardAt(update, t.reward)

	played, err := t.player.play(t.policy, update, t.reward)
	if err != nil {
		return ErrAt(update, err)
	}

	scores, err := t.scorer.Score(played.Rollout, t.reward, played.saturated())
	if err != nil {
		return ErrAt(update, err)
	}

	estimate, err := t.estimator.estimate(played, scores, update)
	if err != nil {
		return ErrAt(update, err)
	}

	learnt, err := t.learner.learn(t.policy, played.Rollout, estimate, update)
	if err != nil {
		return ErrAt(update, err)
	}

	if t.record == nil {
		return nil
	}
	t.record.AddUpdate(updateRow(played, scores, estimate, learnt), scores.TermMeans)

	return t.record.Evaluate(t.policy, update+1)
}

// restartIfDue starts the next stage, if one begins with this update. It takes up the
// best checkpoint so far, hotter and with a fresh optimiser.
func (t *trainer) restartIfDue(update int) error {
	if t.stages == nil {
		return nil
	}
	if err := t.stages.checkpointIfDue(t.policy, update); err != nil {
		return err
	}
	if t.stages.beginsAt(update) {
		t.policy = t.stages.best.policy.Clone()
		t.player.restart(t.stages.best)
	}
	return nil
}

func (c *Condition) newScorer() *scoring.Scorer {
	return scoring.New(c.spec, len(c.schedule.Terms()), c.estimator.ByTurn)
}

// ErrAt says in which update a run failed.
func ErrAt(update int, err error) error { return fmt.Errorf("update %d: %w", update, err) }
