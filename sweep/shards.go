package sweep

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/refusal"
	"github.com/rewardlab/rewardlab/results"
)

// Shard is one of Count equal parts of a study; Index counts from 0. The zero
// value is the whole.
type Shard struct{ Index, Count int }

// Shard lists the runs of one shard. It is a stretch of [Study.Runs], so that
// the arms of a seed mostly stay together and share their start.
func (s *Study) Shard(shard Shard) ([]experiments.Run, error) {
	runs := s.RunCount()
	count := max(shard.Count, 1)
	if shard.Index < 0 || shard.Index >= count || count > maxRuns {
		return nil, refusal.Errorf("cannot run the study: there is no shard %d of %d; shards count from 0",
			shard.Index, shard.Count)
	}
	return s.stretch(shard.Index*runs/count, (shard.Index+1)*runs/count), nil
}

// UnfinishedShards cuts the study into count shards, and lists those that have a run
// which a results folder lacks. The folder need not exist.
func (s *Study) UnfinishedShards(dir string, count int) ([]int, error) {
	stored := map[string]bool{}
	for _, part := range s.parts(dir) {
		for run, err := range results.Read[results.Run](part.dir) {
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			stored[run.RunID] = true
		}
	}
	var unfinished []int
	for index := range count {
		runs, err := s.Shard(Shard{Index: index, Count: count})
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(runs, func(run experiments.Run) bool { return !stored[run.ID()] }) {
			unfinished = append(unfinished, index)
		}
	}
	return unfinished, nil
}
