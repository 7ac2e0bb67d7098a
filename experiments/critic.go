package experiments

import (
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/buffer"
	"github.com/rewardlab/rewardlab/internal/train/compact"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/settings"
)

// critic gives an estimator its values, and learns the targets that the estimator sets. It
// has the policy's hidden widths, learning rates and number of optimiser steps.
type critic struct {
	estimator estimator.WithCritic
	network   *compact.Critic
	train     *settings.Train
	targets   []float64 // by turn
}

// newCritic returns nil for an estimator that needs none.
func newCritic(run Run, served estimator.Estimator) *critic {
	withCritic, needsOne := served.(estimator.WithCritic)
	if !needsOne {
		return nil
	}
	c := run.Condition
	var source philox.Source
	source.Seek(philox.Address{Seed: run.Seed, Stream: philox.CriticWeights})
	return &critic{
		estimator: withCritic,
		network:   compact.NewCritic(c.task.Sight(), c.shape, &source),
		train:     &c.settings.Train,
	}
}

// judgeAndLearn sets the batch's values, which are those from before it learns from the batch.
// The views are those that the batch's states number.
func (c *critic) judgeAndLearn(batch *estimator.Batch, views []agent.View, update int) error {
	values := c.network.Values(views)
	batch.Values = buffer.Resize(batch.Values, len(batch.States), cap(batch.States))
	for turn, state := range batch.States {
		batch.Values[turn] = float64(values[state])
	}
	c.targets = buffer.Resize(c.targets, len(batch.States), cap(batch.States))
	c.estimator.Targets(c.targets, batch)
	for iteration := range c.train.NumIterations {
		if iteration > 0 {
			c.network.Values(views)
		}
		if err := c.network.Learn(batch.States, c.targets, c.train.RateAt(update, iteration)); err != nil {
			return err
		}
	}
	return nil
}
