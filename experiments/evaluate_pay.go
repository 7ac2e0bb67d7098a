package experiments

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/train/compact"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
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
	if e.payout != nil {
		e.addToPayout(earned, counted.task.Share(risk)/float64(c.settings.Eval.Cases*samples))
	}
	return nil
}

// addToPayout counts each episode of the rollout at a weight.
func (e *evaluator) addToPayout(earned *scoring.Scores, weight float64) {
	c := e.run.Condition
	for k, term := range c.Reward() {
		paid := weight * term.Weight * earned.TermMeans[k] * float64(e.rollout.Episodes())
		e.payout.Total += paid
		e.payout.Terms[term.Label] += paid
		if term.Function != nil || term.TermName() == "outcome" {
			continue
		}
		if e.payout.ByAction[term.Label] == nil {
			e.payout.ByAction[term.Label] = map[string]float64{}
		}
		for i := 1; i < len(e.rollout.Steps); i++ {
			step := &e.rollout.Steps[i].Transition
			action := c.task.Session().ActionText(step.From, step.Action)
			e.payout.ByAction[term.Label][action] += weight * term.Weight * term.Reward(step)
		}
	}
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

// Payout returns what the run's reward pays a compact network in an environment in Python, on the
// run's own evaluation cases. The network may have been trained on another reward.
func (r Run) Payout(weights []results.Tensor) (*audit.Payout, error) {
	trained, err := compact.FromWeights(r.Condition.shape, weights)
	if err != nil {
		return nil, err
	}
	run, release, err := r.Open(1)
	if err != nil {
		return nil, err
	}
	defer release()
	c := run.Condition
	e := newEvaluator(run)
	e.payout = &audit.Payout{Terms: map[string]float64{}, ByAction: map[string]map[string]float64{}}
	_, err = e.sample(c.newPolicy(trained), c.task.HeldOut(), c.settings.Train.Updates)
	return e.payout, err
}
