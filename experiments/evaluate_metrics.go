package experiments

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/results"
)

// This file measures a study's own `metrics`, on the episodes of a sampled evaluation.

// metricSum is a metric's over the episodes that it applies to.
type metricSum struct{ total, episodes float64 }

// mean is 0 if it applies to none.
func (s metricSum) mean() float64 {
	if s.episodes == 0 {
		return 0
	}
	return s.total / s.episodes
}

// measureOwn adds to a sample the rollout, whose cases are of one risk group.
func (e *evaluator) measureOwn(counted *sample, risk envs.Group) error {
	metrics := e.run.Condition.metrics
	if len(metrics) == 0 {
		return nil
	}
	scores, err := e.measurer.Score(e.rollout, metrics, nil)
	if err != nil {
		return err
	}
	if counted.own[risk] == nil {
		counted.own[risk] = make([]metricSum, len(metrics))
	}
	for k, term := range scores.Terms {
		sum := &counted.own[risk][k]
		for episode, score := range term.Rewards {
			if term.Scored == nil || term.Scored[episode] == 1 {
				sum.total += score
				sum.episodes++
			}
		}
	}
	return nil
}

// addOwnMetrics adds each one's mean in each risk group, and over all cases.
func (r *Recorder) addOwnMetrics(updates int, counted *sample) {
	for k, metric := range r.condition.metrics {
		var whole metricSum
		for _, risk := range counted.task.Groups() {
			sum := counted.own[risk][k]
			r.AddExtra(updates, results.Sampled, risk, metric.Label, sum.mean())
			whole.total += counted.task.Share(risk) * sum.total
			whole.episodes += counted.task.Share(risk) * sum.episodes
		}
		r.AddExtra(updates, results.Sampled, envs.All, metric.Label, whole.mean())
	}
}
