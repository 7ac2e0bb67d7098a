package experiments

import (
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/buffer"
	"github.com/rewardlab/rewardlab/internal/train/loss"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/internal/train/schedule"
	"github.com/rewardlab/rewardlab/internal/train/settings"
)

// learning describes the first optimiser step of an update.
type learning struct {
	kl           float64 // to the reference, as a mean over the steps that were learnt from
	entropy      float64 // likewise
	gradientNorm float64
}

// learner makes the fourth step of an update: it moves the policy down the loss.
type learner struct {
	weigher
	schedule   schedule.Schedule
	train      *settings.Train
	iterations int // optimiser steps in an update

	// These have an entry for each choice.
	playedLogProbs []float32
	slopes         agent.Slopes
}

func newLearner(c *Condition) *learner {
	train := &c.settings.Train
	objective := loss.New(train.LossType, loss.Options{
		EpsilonLow:  train.Epsilon,
		EpsilonHigh: *train.EpsilonHigh,
		CorrectKL:   train.UseBiasCorrectionKL,
		MaxTurns:    c.spec.MaxTurns,
	})
	// In one iteration every ratio is 1, and so is their mean.
	episodeRatios := train.ImportanceSamplingLevel == "sequence" && train.NumIterations > 1
	return &learner{
		weigher:    weigher{loss: objective, episodeRatios: episodeRatios},
		schedule:   c.schedule,
		train:      train,
		iterations: train.NumIterations,
	}
}

// learn takes num_iterations optimiser steps. The policy must be the one that has just
// played the rollout.
func (l *learner) learn(
	policy agent.Policy, played *rollout.Rollout, estimate *estimate, update int,
) (first learning, err error) {
	if len(estimate.learnt) == 0 {
		return first, nil
	}
	l.weigh(played, estimate, l.schedule.LearntAt(update))
	l.batch.Beta = l.train.Beta.At(update, l.train.Updates)
	l.batch.EntropyCoef = l.train.EntropyCoef.At(update, l.train.Updates)
	l.playedLogProbs = buffer.Resize(l.playedLogProbs, len(l.choices), cap(l.choices))
	l.slopes.LogProbs = buffer.Resize(l.slopes.LogProbs, len(l.choices), cap(l.choices))

	for iteration := range l.iterations {
		now, err := policy.Assess(l.choices)
		if err != nil {
			return first, err
		}
		if iteration == 0 {
			copy(l.playedLogProbs, now.LogProbs)
		}
		l.batch.SetProbabilities(now, l.playedLogProbs)
		if l.episodeRatios {
			l.batch.UseEpisodeRatios(l.lengths)
		}
		value := l.loss.Evaluate(&l.slopes, l.batch)
		gradientNorm, err := policy.Learn(l.choices, l.slopes, l.train.RateAt(update, iteration))
		if err != nil {
			return first, err
		}
		if iteration == 0 {
			first = learning{kl: value.KL, entropy: value.Entropy, gradientNorm: gradientNorm}
		}
	}
	return first, nil
}
