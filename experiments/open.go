package experiments

import (
	"cmp"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/internal/train/schedule"
)

// Open returns the run with its own of all that has a state: its functions, and any environment
// in Python. That is played by so many processes. Call release when the run ends.
func (r Run) Open(workers int) (own Run, release func(), err error) {
	c := *r.Condition
	own = Run{Condition: &c, Seed: r.Seed}
	if c.task.Live() == nil {
		var releaseReward, releaseMetrics func()
		c.schedule, releaseReward = c.schedule.ForRun(r.Seed)
		c.metrics, releaseMetrics = c.metrics.ForRun(r.Seed)
		return own, func() { releaseReward(); releaseMetrics() }, nil
	}
	train := &c.settings.Train
	c.task, err = c.task.Open(envs.Plan{
		Seed:          r.Seed,
		Workers:       workers,
		Cases:         c.settings.Eval.Cases,
		DrawsByGroup:  train.CaseSampling == "balanced",
		KeepsEpisodes: c.Terms().HasFunction(),
	})
	if err != nil {
		return own, nil, err
	}
	release = c.task.Session().Close
	c.schedule, err = schedule.New(train.Schedule, c.task, c.settings.Reward, train.Updates)
	if err = cmp.Or(err, c.bindMetrics()); err != nil {
		release()
	}
	return own, release, err
}

// NewRollout returns one that takes up to so many episodes at a time.
func (c *Condition) NewRollout(episodes int) *rollout.Rollout {
	if session := c.task.Session(); session != nil {
		return rollout.NewLive(session, episodes)
	}
	return rollout.New(c.env, episodes)
}

// chunk is how many cases a sampled evaluation plays together. In Python each episode needs an
// object, so it plays no more of them than an update does.
func (c *Condition) chunk() int {
	episodes := 1024
	if c.task.Live() != nil {
		episodes = c.settings.Train.Cases * c.settings.Train.NumGenerations
	}
	return max(episodes/c.settings.Eval.Samples, 1)
}
