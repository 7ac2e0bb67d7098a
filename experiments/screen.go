package experiments

import (
	"fmt"

	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/buffer"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

// maxScreenRounds bounds the search for cases in the band. Each round draws as many
// cases as an update has.
const maxScreenRounds = cuda.MaxScreenRounds

// screen picks the training cases and the criteria that are worth learning from, as
// InfiMed-ORBIT does before a stage. It has the stage's first policy try each case a
// few times. The tries are not learnt from, so no case is kept for the luck of its
// own group.
type screen struct {
	condition *Condition
	cases     caseDrawer
	trial     *trial
	judge     checkpoint // the stage's first policy
}

// newScreen returns nil for a run that needs none.
func newScreen(run Run, start agent.Policy) *screen {
	c := run.Condition
	train := &c.settings.Train
	if !train.Screens() {
		return nil
	}
	return &screen{
		condition: c,
		cases:     caseDrawer{run: run},
		trial:     newTrial(c, train.Cases*train.ScreenTries),
		judge:     checkpoint{policy: start.Clone()},
	}
}

// choose gives the groups of an update cases that are in the band. Any groups that are
// left get other cases, and are dropped. Each search of an update has cases of its own.
func (s *screen) choose(groups []group, update, search int, temperature float64) error {
	var tries *scoring.Scores
	kept := 0
	for round := 0; round < maxScreenRounds && kept < len(groups); round++ {
		var err error
		tries, err = s.tryCases(update, search*maxScreenRounds+round, temperature)
		if err != nil {
			return err
		}
		for i := 0; i < len(groups) && kept < len(groups); i++ {
			if s.inBand(tries, i) {
				s.assign(&groups[kept], tries, i)
				kept++
			}
		}
	}
	if kept == 0 && update == 0 && search == 0 {
		return ErrEmptyBand(&s.condition.settings.Train, stat.Mean(tries.Rewards, nil))
	}
	for i := kept; i < len(groups); i++ {
		s.assign(&groups[i], tries, i)
		groups[i].dropped = true
	}
	return nil
}

// ErrEmptyBand is the error of a run that finds no case to train on.
func ErrEmptyBand(train *settings.Train, lastMean float64) error {
	return fmt.Errorf(
		"none of %d cases has a mean reward within train.difficulty_band, %v; the last %d averaged %.3g",
		maxScreenRounds*train.Cases, train.DifficultyBand, train.Cases, lastMean,
	)
}

// tryCases draws one round of cases, and scores the tries on each.
func (s *screen) tryCases(update, round int, temperature float64) (*scoring.Scores, error) {
	train := &s.condition.settings.Train
	firstPhase := s.condition.schedule.FirstAfter(s.judge.updates)
	s.trial.Reset()
	for i := range train.Cases {
		// The tries are drawn at the case's own address, so that one policy always gives
		// a pool's case the same verdict.
		drawn, draws := s.cases.draw(update, round*train.Cases+i)
		draws.Stream = philox.ScreenActions
		s.trial.Add(drawn, firstPhase, draws, train.ScreenTries)
	}
	return s.trial.run(s.judge.policy, temperature)
}

// inBand reports whether the mean reward of the tries on case i is in the band.
func (s *screen) inBand(tries *scoring.Scores, i int) bool {
	train := &s.condition.settings.Train
	band := train.DifficultyBand
	if len(band) == 0 {
		return true
	}
	mean := stat.Mean(tries.Rewards[i*train.ScreenTries:][:train.ScreenTries], nil)
	return mean >= band[0]-estimator.EqualRange && mean <= band[1]+estimator.EqualRange
}

// assign gives a group case i of the last round, with that case's saturated criteria.
func (s *screen) assign(g *group, tries *scoring.Scores, i int) {
	train := &s.condition.settings.Train
	g.Case = s.trial.Cases[i].Case
	g.dropped = false
	if train.DropSaturated == 0 {
		return
	}
	terms := s.condition.schedule.Terms()
	g.saturated = buffer.Resize(g.saturated, len(terms), 0)
	for k, part := range terms {
		if part.Rubric != nil {
			marks := tries.Marks[k][i*train.ScreenTries:][:train.ScreenTries]
			g.saturated[k] = saturatedCriteria(part.Rubric, marks, train.DropSaturated)
		}
	}
}

// saturatedCriteria returns the criteria that pass in at least some share of the tries.
func saturatedCriteria(rubric *rewards.Rubric, tries []rewards.Marks, passRate float64) envs.Set {
	var saturated envs.Set
	var passes [envs.MaxActions]float64
	for _, marks := range tries {
		for criterion := range rubric.Passed(marks).All() {
			passes[criterion]++
			if passes[criterion]/float64(len(tries)) >= passRate {
				saturated |= 1 << criterion
			}
		}
	}
	return saturated
}
