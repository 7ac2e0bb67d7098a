package experiments

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/compact"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// Restore returns the final greedy policy of a stored run. It refuses a task
// of any environment but the one that the run was trained in. The policy serves
// one goroutine at a time.
func Restore(task *oracles.Task, run results.Run, weights []results.Tensor) (envs.Policy, error) {
	// The policy depends on nothing else, and the reward may have terms that this program lacks.
	given := settings.Default()
	var stored struct {
		Policy *settings.Policy
		Train  struct {
			Schedule *string
			Updates  *int
		}
	}
	stored.Policy = &given.Policy
	stored.Train.Schedule = &given.Train.Schedule
	stored.Train.Updates = &given.Train.Updates
	given.Eval.Every = 1 << 30 // So many updates are never too many rows.
	given.Train.Cases = 1      // Nor is the network too large for a batch.
	given.Train.NumGenerations = 2
	if err := json.Unmarshal([]byte(run.Settings), &stored); err != nil {
		return nil, fmt.Errorf("the settings of run %s: %w", run.RunID, err)
	}
	c, err := NewCondition(run.Condition, run.Arm, task, given)
	if err != nil {
		return nil, fmt.Errorf("the settings of run %s: %w", run.RunID, err)
	}
	c.encoded = run.Settings
	if (Run{Condition: c, Seed: run.Seed}).ID() != run.RunID {
		return nil, fmt.Errorf("run %s was trained in another version of the environment %s", run.RunID, run.Env)
	}
	policy, err := c.Greedy(weights)
	if err != nil {
		return nil, fmt.Errorf("the weights of run %s %w", run.RunID, err)
	}
	return policy, nil
}

// Greedy returns the final greedy policy of one of the condition's runs, from its weights. The
// policy serves one goroutine at a time. A language model's knows only the states that it reaches.
func (c *Condition) Greedy(weights []results.Tensor) (envs.Policy, error) {
	if c.settings.Policy.WritesText() {
		return nil, errors.New("are those of a model that writes text, which has no decision tree; " +
			"`rewardlab export DIR --table turns` gives its transcripts")
	}
	if c.settings.Policy.IsModel() {
		tree, err := c.storedGreedyTree(weights)
		if err != nil {
			return nil, err
		}
		return newGreedyPolicy(c, tree, c.settings.Train.Updates).action, nil
	}
	return c.GreedyIn(c.task.Sight(), weights)
}

// GreedyIn is [Condition.Greedy] for the compact network, in any session of its environment.
func (c *Condition) GreedyIn(sight envs.Sight, weights []results.Tensor) (envs.Policy, error) {
	trained, err := compact.FromWeights(c.shape, weights)
	if err != nil {
		return nil, err
	}
	return newGreedyPolicy(c, compact.New(sight, trained), c.settings.Train.Updates).action, nil
}
