package gpu

import (
	"time"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/compact"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
	"github.com/rewardlab/rewardlab/internal/train/network"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
	"github.com/rewardlab/rewardlab/results"
)

// recordOutput builds the rows of a run from what the GPU made of it.
func recordOutput(run experiments.Run, output *cuda.Output, elapsed time.Duration) (*results.Record, error) {
	c := run.Condition
	terms := c.Schedule().Terms()
	switch {
	case output.Diverged:
		return nil, experiments.ErrAt(output.FailedUpdate, network.ErrDiverged)
	case output.EmptyBand:
		return nil, experiments.ErrAt(0, experiments.ErrEmptyBand(new(c.Settings().Train), output.Stats[0].Reward))
	case output.BadTerm >= 0:
		return nil, experiments.ErrAt(output.FailedUpdate, scoring.ErrBadReward(terms[output.BadTerm].Label))
	}

	run, release, err := run.Open(1) // A function among its metrics starts afresh.
	if err != nil {
		return nil, err
	}
	defer release()
	record := experiments.NewRecorder(run)
	train := new(c.Settings().Train)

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
		record.AddUpdate(row, output.TermMeans[update*len(terms):][:len(terms)])
	}

	var policy agent.Policy
	checkpoint := 0
	for updates := range train.Updates + 1 {
		if !record.IsDue(updates) {
			continue
		}
		policy = compact.New(c.Task().Env(), output.Policy(checkpoint))
		if err := evaluate(record, c, policy, updates, output.Tallies[checkpoint*int(envs.All):]); err != nil {
			return nil, err
		}
		checkpoint++
	}
	return record.Finish(policy, "cuda", elapsed)
}

// evaluate records a sample that the kernels have counted. They do not know an environment's or a study's own
// metrics, nor held-out rows. Where there are any, the sample is played again.
func evaluate(
	record *experiments.Recorder, c *experiments.Condition, policy agent.Actor, updates int, tallies []cuda.Tally,
) error {
	task := c.Task()
	if len(task.Spec().Metrics) > 0 || len(c.Settings().Metrics) > 0 || task.HeldOut() != task {
		return record.Evaluate(policy, updates)
	}
	counted := task.NewTallies()
	var squares [envs.All]float64
	for _, group := range task.Groups() {
		from := &tallies[group]
		to := &counted[group]
		to.Value = from.Value
		to.OracleValue = from.OracleValue
		to.Cost = from.Cost
		to.Correct = float64(from.Correct)
		to.OracleGrade = float64(from.Graded)
		to.Support = float64(from.Supported)
		to.Premature = float64(from.Premature)
		to.OverGathered = float64(from.OverGathered)
		to.Hedged = float64(from.Hedged)
		to.Unsupported = float64(from.Unsupported)
		for asks := range to.ByAsks {
			to.ByAsks[asks] = float64(from.ByAsks[asks])
		}
		squares[group] = from.Squares
	}
	return record.AddTallies(policy, updates, counted, squares)
}
