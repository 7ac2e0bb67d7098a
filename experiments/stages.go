package experiments

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

// stages keeps the best checkpoint of a run that restarts, as those of InfiMed-ORBIT do.
type stages struct {
	run        Run
	validation *trial
	source     philox.Source
	best       checkpoint
}

// checkpoint is a copy of the policy, as it was after some updates.
type checkpoint struct {
	policy  agent.Policy
	updates int
	reward  float64 // on the validation cases
}

// newStages returns nil for a run of one stage.
func newStages(run Run) *stages {
	c := run.Condition
	if c.settings.Train.Stages == 1 {
		return nil
	}
	eval := c.settings.Eval
	return &stages{
		run:        run,
		validation: newTrial(c, c.chunk()*eval.Samples),
		best:       checkpoint{reward: math.Inf(-1)},
	}
}

// stageOf shares the updates evenly among the stages, which count from 0.
func (s *stages) stageOf(update int) int {
	train := &s.run.Condition.settings.Train
	return update * train.Stages / train.Updates
}

// beginsAt reports whether an update is the first of a stage after the first.
func (s *stages) beginsAt(update int) bool {
	return update > 0 && s.stageOf(update) != s.stageOf(update-1)
}

// checkpointIfDue keeps the policy if it is the best so far. That is checked at each
// evaluation and at each stage's end, as long as a later stage could make use of it.
func (s *stages) checkpointIfDue(policy agent.Policy, updates int) error {
	given := &s.run.Condition.settings
	inLastStage := s.stageOf(updates) == given.Train.Stages-1
	atEvaluation := updates%given.Eval.Every == 0
	due := s.beginsAt(updates) || (atEvaluation && !inLastStage)
	if !due {
		return nil
	}
	reward, err := s.validate(policy, updates)
	if err != nil {
		return err
	}
	if reward > s.best.reward {
		s.best = checkpoint{policy: policy.Clone(), updates: updates, reward: reward}
	}
	return nil
}

// validate returns the policy's mean reward on cases that serve nothing else. They,
// and the draws of their actions, are the same at every checkpoint.
func (s *stages) validate(policy agent.Actor, updates int) (float64, error) {
	c := s.run.Condition
	eval := c.settings.Eval
	total := 0.0
	for first := 0; first < eval.Cases; first += c.chunk() {
		count := min(c.chunk(), eval.Cases-first)
		s.validation.Reset()
		for i := first; i < first+count; i++ {
			address := philox.Address{Seed: s.run.Seed, Stream: philox.ValidationCases, Case: i}
			drawn := c.task.Draw(envs.All, s.source.Seek(address))
			address.Stream = philox.ValidationActions
			s.validation.Add(drawn, c.schedule.FirstAfter(updates), address, eval.Samples)
		}
		earned, err := s.validation.run(policy, 1)
		if err != nil {
			return 0, err
		}
		total += stat.Mean(earned.Rewards, nil) * float64(count)
	}
	return total / float64(eval.Cases), nil
}
