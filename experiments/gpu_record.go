package experiments

import (
	"time"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
	"github.com/rewardlab/rewardlab/internal/train/network"
	"github.com/rewardlab/rewardlab/results"
)

// recordOutput builds the rows of a run from what the GPU made of it.
func recordOutput(run Run, output *cuda.Output, elapsed time.Duration) (*results.Record, error) {
	c := run.Condition
	terms := c.schedule.terms()
	switch {
	case output.Diverged:
		return nil, errAt(output.FailedUpdate, network.ErrDiverged)
	case output.EmptyBand:
		return nil, errAt(0, errEmptyBand(&c.settings.Train, output.Stats[0].Reward))
	case output.BadTerm >= 0:
		return nil, errAt(output.FailedUpdate, errBadReward(terms[output.BadTerm].Label))
	}

	record := newRecorder(run)
	train := &c.settings.Train

	for update, stats := range output.Stats {
		row := results.Update{
			Reward:            stats.Reward,
			RewardStd:         stats.RewardStd,
			FracRewardZeroStd: stats.EqualShare,
			Value:             stats.Value,
			Asks:              stats.Asks,
			KL:                stats.KL,
			Entropy:           stats.Entropy,
			GradNorm:          stats.GradNorm,
			Groups:            int64(stats.Groups),
			Temperature:       stats.Temperature,
		}
		record.addUpdate(row, output.TermMeans[update*len(terms):][:len(terms)])
	}

	evaluator := newEvaluator(run)
	var policy agent.Policy
	checkpoint := 0
	for updates := range train.Updates + 1 {
		if !evaluator.isDue(updates) {
			continue
		}
		policy = c.newPolicy(output.Policy(checkpoint))
		measured, err := evaluator.complete(policy, updates, output.Tallies[checkpoint*int(envs.All):])
		if err != nil {
			return nil, errAt(updates, err)
		}
		record.addEvaluation(updates, measured)
		checkpoint++
	}
	return record.finish(policy, evaluator, "cuda", elapsed)
}

// complete adds the greedy walk to a sample that the kernels have counted. They do not
// know an environment's own metrics, nor held-out rows. Where it has either, the sample is played again.
func (e *evaluator) complete(policy agent.Actor, updates int, tallies []cuda.Tally) (evaluation, error) {
	c := e.run.Condition
	if len(c.spec.Metrics) > 0 || c.oracle.HeldOut() != c.oracle {
		return e.evaluate(policy, updates)
	}
	measured := evaluation{{sampled: c.sampleOf(tallies)}}
	return measured, e.walkGreedy(measured, policy, updates)
}

func (c *Condition) sampleOf(tallies []cuda.Tally) *sample {
	counted := newSample(c.oracle, c.settings.Eval)
	for _, group := range c.groups {
		from := &tallies[group]
		to := &counted.tallies[group]
		to.Value = from.Value
		to.OracleValue = from.OracleValue
		to.OracleGrade = float64(from.Graded)
		to.Support = float64(from.Supported)
		to.Premature = float64(from.Premature)
		to.OverGathered = float64(from.OverGathered)
		to.Hedged = float64(from.Hedged)
		to.Unsupported = float64(from.Unsupported)
		for asks := range to.ByAsks {
			to.ByAsks[asks] = float64(from.ByAsks[asks])
		}
		counted.squares[group] = from.Squares
	}
	return counted
}
