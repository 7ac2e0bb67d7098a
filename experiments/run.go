// Package experiments owns one run: its settings, its warm start, and its updates.
//
// The file run.go shows a whole run from top to bottom. Each step of an update has a
// file of its own: play.go, score.go, estimate.go, learn.go and evaluate.go.
//
// The policy is a compact network, or a language model that picks each move by one token.
// Settings have the names that TRL gives them, with one step of an episode standing for one token.
package experiments

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/rewardlab/rewardlab/internal/train/agent"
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

// withOwnFunctions returns the run with reward functions that no other run calls, as under TRL,
// where each run is a process. Call release when it ends.
func (r Run) withOwnFunctions() (own Run, release func()) {
	if !r.Condition.Reward().HasFunction() {
		return r, func() {}
	}
	c := *r.Condition
	c.schedule.even, release = c.schedule.even.ForRun(r.Seed)
	c.schedule.odd = c.schedule.even
	return Run{Condition: &c, Seed: r.Seed}, release
}

// train makes all the updates of a run, whose policy has had its warm start.
func (t *trainer) train(ctx context.Context, device string) (*results.Record, error) {
	began := time.Now()
	if !t.evaluator.skipsStart() {
		if err := t.evaluate(0); err != nil {
			return nil, err
		}
	}
	for update := range t.updates {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := t.restartIfDue(update); err != nil {
			return nil, errAt(update, err)
		}
		if err := t.update(update); err != nil {
			return nil, err
		}
		t.updated()
	}
	return t.record.finish(t.policy, t.evaluator, device, time.Since(began))
}

// trainer holds the policy of a run, and the part that makes each step of an update.
// The parts share nothing: each is handed what it needs of the one before.
type trainer struct {
	policy   agent.Policy
	updates  int
	updated  func() // is called after each
	schedule schedule
	reward   rewards.Reward // of the last update
	stages   *stages        // nil in a run of one stage
	record   *recorder

	player    *player
	scorer    *scorer
	estimator *advantageEstimator
	learner   *learner
	evaluator *evaluator
}

func newTrainer(run Run, policy agent.Policy) *trainer {
	c := run.Condition
	return &trainer{
		policy:    policy,
		updates:   c.settings.Train.Updates,
		updated:   func() {},
		schedule:  c.schedule,
		stages:    newStages(run),
		record:    newRecorder(run),
		player:    newPlayer(run, policy),
		scorer:    newScorer(c),
		estimator: newAdvantageEstimator(run),
		learner:   newLearner(c),
		evaluator: newEvaluator(run),
	}
}

// update makes one update. Without the training aids it allocates nothing, unless a
// batch must grow or an evaluation is due.
func (t *trainer) update(update int) error {
	t.reward = t.schedule.rewardAt(update, t.reward)

	played, err := t.player.play(t.policy, update, t.reward)
	if err != nil {
		return errAt(update, err)
	}

	scores, err := t.scorer.score(played, t.reward)
	if err != nil {
		return errAt(update, err)
	}

	estimate, err := t.estimator.estimate(played, scores, update)
	if err != nil {
		return errAt(update, err)
	}

	learnt, err := t.learner.learn(t.policy, played.Rollout, estimate, update)
	if err != nil {
		return errAt(update, err)
	}
	t.record.addUpdate(updateRow(played, scores, estimate, learnt), scores.termMeans)

	return t.evaluate(update + 1)
}

// evaluate records an evaluation of the policy, if one is due after so many updates.
func (t *trainer) evaluate(updates int) error {
	if !t.evaluator.isDue(updates) {
		return nil
	}
	evaluation, err := t.evaluator.evaluate(t.policy, updates)
	if err != nil {
		return errAt(updates, err)
	}
	t.record.addEvaluation(updates, evaluation)
	return nil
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

func errAt(update int, err error) error { return fmt.Errorf("update %d: %w", update, err) }
