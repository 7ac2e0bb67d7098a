package experiments

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/results"
)

// This file measures what the reward pays in an evaluation. Only an environment in Python needs that,
// since no exact audit can say it there.

// payEpisodes adds to a sample the rewards of the rollout, whose cases are of one risk group.
func (e *evaluator) payEpisodes(counted *sample, risk envs.Group) error {
	if e.scorer == nil {
		return nil
	}
	c := e.run.Condition
	earned, err := e.scorer.Score(e.rollout, c.Reward(), nil)
	if err != nil {
		return err
	}
	samples := c.settings.Eval.Samples
	for i := range e.cases {
		counted.rewards[risk] = append(counted.rewards[risk], stat.Mean(earned.Rewards[i*samples:][:samples], nil))
	}
	return nil
}

// addRewards adds a sample's mean reward in each risk group, and over all cases, with their standard errors.
func (r *Recorder) addRewards(updates int, counted *sample) {
	if r.evaluator.scorer == nil {
		return
	}
	add := func(risk envs.Group, mean, variance float64) {
		r.AddExtra(updates, results.Sampled, risk, comparison.Reward, mean)
		r.AddExtra(updates, results.Sampled, risk, comparison.RewardSE, math.Sqrt(variance))
	}
	var wholeMean, wholeVariance float64
	for _, risk := range counted.task.Groups() {
		mean, variance := stat.MeanVariance(counted.rewards[risk], nil)
		variance /= float64(len(counted.rewards[risk]))
		add(risk, mean, variance)
		share := counted.task.Share(risk)
		wholeMean += share * mean
		wholeVariance += share * share * variance
	}
	add(envs.All, wholeMean, wholeVariance)
}
