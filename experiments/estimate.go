package experiments

import (
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/buffer"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
)

// estimate says how much better than expected each episode of a batch was, or each turn.
type estimate struct {
	advantages []float64
	// turns is nil if the advantages are by episode, and else lists the turns that they are by.
	turns *turnList
	// learnt lists the episodes that the loss takes in: those of the groups that no
	// training aid has dropped.
	learnt       []int32
	learntGroups int

	meanDeviation float64 // of the rewards within a group
	equalShare    float64 // of the groups, whose rewards are all equal
}

// advantageEstimator makes the third step of an update: it turns rewards into advantages.
type advantageEstimator struct {
	condition *Condition
	estimator estimator.Estimator
	critic    *critic // nil for most estimators

	turns  turnList
	states stateIndex
	batch  estimator.Batch
	result estimate
}

func newAdvantageEstimator(run Run) *advantageEstimator {
	c := run.Condition
	train := &c.settings.Train
	episodes := train.Cases * train.NumGenerations
	chosen := train.NewEstimator()
	e := &advantageEstimator{
		condition: c,
		estimator: chosen,
		critic:    newCritic(run, chosen),
		states:    stateIndex{numbers: map[agent.View]int32{}},
		batch:     estimator.Batch{GroupSize: train.NumGenerations},
		result:    estimate{advantages: make([]float64, episodes), learnt: make([]int32, 0, episodes)},
	}
	e.states.byObservation = c.task.Live() != nil && e.critic == nil
	return e
}

// estimate returns the estimate for a batch, which is valid until the next call.
func (e *advantageEstimator) estimate(played *batch, earned *scoring.Scores, update int) (*estimate, error) {
	e.batch.Rewards = earned.Rewards
	e.batch.Terms = earned.Terms
	e.batch.Scored = earned.Scored
	if e.condition.estimator.ByTurn {
		if err := e.describeTurns(played, earned, update); err != nil {
			return nil, err
		}
	}
	e.estimator.Estimate(e.result.advantages, &e.batch)
	e.batch.SilenceUnscored(e.result.advantages)
	e.result.meanDeviation, e.result.equalShare = e.batch.Spread()
	e.chooseLearnt(played.groups)
	return &e.result, nil
}

// describeTurns gives the batch all that the estimator reads by turn.
func (e *advantageEstimator) describeTurns(played *batch, earned *scoring.Scores, update int) error {
	e.turns.unfold(played.Rollout, e.condition.schedule.LearntAt(update))
	count := len(e.turns.moves)
	room := cap(e.turns.moves)
	e.result.turns = &e.turns
	e.result.advantages = buffer.Resize(e.result.advantages, count, room)

	e.batch.Starts = e.turns.starts
	e.batch.TurnRewards = buffer.Resize(e.batch.TurnRewards, count, room)
	e.turns.setRewards(e.batch.TurnRewards, played.Rollout, earned)
	if e.condition.estimator.ReadsStates {
		e.batch.States = buffer.Resize(e.batch.States, count, room)
		e.states.number(e.batch.States, &e.turns, played)
	}
	if e.critic != nil {
		return e.critic.judgeAndLearn(&e.batch, e.states.views, update)
	}
	return nil
}

func (e *advantageEstimator) chooseLearnt(groups []group) {
	dropEqualGroups := e.condition.settings.Train.DropZeroStd
	result := &e.result
	result.learnt = result.learnt[:0]
	result.learntGroups = 0
	for i := range groups {
		if groups[i].dropped || (dropEqualGroups && estimator.AllEqual(e.batch.Group(i))) {
			continue
		}
		result.learntGroups++
		for generation := range e.batch.GroupSize {
			result.learnt = append(result.learnt, int32(i*e.batch.GroupSize+generation))
		}
	}
}

// at returns the advantage of one turn of an episode.
func (e *estimate) at(episode, turn int32) float64 {
	if e.turns == nil {
		return e.advantages[episode]
	}
	return e.advantages[turn]
}
