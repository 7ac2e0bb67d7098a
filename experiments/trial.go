package experiments

import (
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/internal/train/schedule"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
)

// trial plays and scores episodes that the training aids judge by. Nothing is learnt
// from them.
type trial struct {
	*rollout.Rollout
	schedule schedule.Schedule
	scorer   *scoring.Scorer
}

func newTrial(c *Condition, episodes int) *trial {
	return &trial{
		Rollout:  c.NewRollout(episodes),
		schedule: c.schedule,
		scorer:   c.newScorer(),
	}
}

// run plays the queued episodes, and returns their scores. Where the schedule has
// no one reward, an episode's value stands in for it.
func (t *trial) run(policy agent.Actor, temperature float64) (*scoring.Scores, error) {
	if err := t.Play(policy, rollout.Options{Temperature: temperature}); err != nil {
		return nil, err
	}
	earned, err := t.scorer.Score(t.Rollout, t.schedule.Terms(), nil)
	if err != nil {
		return nil, err
	}
	if !t.schedule.HasOneReward() {
		copy(earned.Rewards, earned.Values)
	}
	return earned, nil
}
