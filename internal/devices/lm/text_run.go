package lm

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/devices/trl"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
	"github.com/rewardlab/rewardlab/results"
)

// textRun is the [trl.Host] of a run. It deals the cases that the seed has under any other
// policy, and makes the run's rows of the episodes that come back.
type textRun struct {
	run        experiments.Run
	evalCases  []experiments.EvalCase
	record     *experiments.Recorder
	checkpoint textCheckpoint
	began      time.Time
	updated    func(replayed bool)

	dealt map[trl.Ticket]int // how many episodes have begun on each

	// Processes do not keep in step, so these hold the episodes so far of each update.
	trained    map[int][]trl.Played
	evaluating map[int][]trl.Played
	evaluated  []trl.Played // of the last whole evaluation, by ticket
}

func newTextRun(run experiments.Run, from textCheckpoint, updated func(replayed bool)) *textRun {
	t := &textRun{
		run:        run,
		evalCases:  run.EvalCases(),
		checkpoint: from,
		record:     experiments.NewRecorder(run),
		began:      time.Now().Add(-from.Elapsed),
		updated:    updated,
		dealt:      map[trl.Ticket]int{},
		trained:    map[int][]trl.Played{},
		evaluating: map[int][]trl.Played{},
	}
	t.record.Record = &t.checkpoint.Record
	for range t.record.Updates {
		updated(true)
	}
	return t
}

// Begin implements [trl.Host].
func (t *textRun) Begin(ticket trl.Ticket) (*dialogue.Conversation, error) {
	episode, err := t.deal(ticket)
	if err != nil {
		return nil, err
	}
	episode.Sample = fmt.Sprintln(ticket.Evaluation, ticket.Update, ticket.Seed, t.dealt[ticket])
	t.dealt[ticket]++
	return episode, nil
}

func (t *textRun) deal(ticket trl.Ticket) (*dialogue.Conversation, error) {
	c := t.run.Condition
	train := c.Settings().Train
	game := dialogue.NewGame(c.Task(), c.Schedule().RewardAt(ticket.Update, nil), c.Settings().Eval.Tolerance)
	if ticket.Evaluation {
		drawn := t.evalCases[ticket.Seed/c.Settings().Eval.Samples]
		game.Task = drawn.Task
		return game.StartCase(t.run.Seed, drawn.Case), nil
	}
	if ticket.Seed/train.Cases != ticket.Update {
		return nil, fmt.Errorf("TRL has asked for a case of update %d", ticket.Seed/train.Cases)
	}
	drawn := t.run.TrainingCase(ticket.Update, ticket.Seed%train.Cases)
	return game.StartCase(t.run.Seed, drawn), nil
}

// Finish implements [trl.Host].
func (t *textRun) Finish(e trl.Played) {
	if !e.Evaluation {
		t.trained[e.Update] = append(t.trained[e.Update], e)
		return
	}
	t.evaluating[e.Update] = append(t.evaluating[e.Update], e)
	if len(t.evaluating[e.Update]) == len(t.evalCases)*t.run.Condition.Settings().Eval.Samples {
		t.evaluated = takeByTicket(t.evaluating, e.Update)
		t.addEvaluation(e.Update, t.evaluated)
	}
}

// takeByTicket removes an update's episodes, and returns them with those of one case side by side.
func takeByTicket(byUpdate map[int][]trl.Played, update int) []trl.Played {
	played := byUpdate[update]
	delete(byUpdate, update)
	slices.SortStableFunc(played, func(a, b trl.Played) int { return a.Ticket.Seed - b.Ticket.Seed })
	return played
}

// Logged implements [trl.Host].
func (t *textRun) Logged(logged trl.Metrics) error {
	c := t.run.Condition
	train := c.Settings().Train
	played := takeByTicket(t.trained, len(t.record.Updates))
	if len(played) != train.Cases*train.NumGenerations {
		return fmt.Errorf("TRL has played %d episodes in place of %d", len(played), train.Cases*train.NumGenerations)
	}
	earned, err := scoresOf(played, train.NumGenerations)
	if err != nil {
		return err
	}
	row := results.Update{
		Temperature: train.Temperature.To,
		Reward:      earned.MeanReward(),
		Value:       earned.MeanValue,
		Asks:        earned.MeanAsks,
		Groups:      int64(train.Cases),
		KL:          logged.KL,
		Entropy:     logged.Entropy,
		GradNorm:    logged.GradientNorm,
	}
	groups := estimator.Batch{GroupSize: train.NumGenerations, Rewards: earned.Rewards, Scored: earned.Scored}
	row.RewardStd, row.FracRewardZeroStd = groups.Spread()
	t.record.AddUpdate(row, earned.TermMeans)
	t.updated(false)
	return nil
}

// scoresOf gathers what the episodes of one update have been paid.
func scoresOf(played []trl.Played, groupSize int) (*scoring.Scores, error) {
	reward := played[0].Reward
	ended := lo.Map(played, func(e trl.Played, _ int) dialogue.Result { return e.Result() })
	scores := scoring.NewScores(len(played), len(reward))
	for k, term := range reward {
		paid := lo.Map(ended, func(r dialogue.Result, _ int) float64 {
			return lo.FromPtrOr(r.Terms[term.Label], math.NaN())
		})
		if err := scores.AddWhole(&term, k, paid, groupSize); err != nil {
			return nil, err
		}
	}
	scores.MarkUnscored(groupSize)
	scores.MeanValue = lo.MeanBy(ended, func(r dialogue.Result) float64 { return r.Value })
	scores.MeanAsks = lo.MeanBy(ended, func(r dialogue.Result) float64 { return r.Metrics().Asks })
	return scores, nil
}

// Saved implements [trl.Host].
func (t *textRun) Saved(step int) error {
	if step%t.run.Condition.Settings().Train.NumIterations != 0 {
		return nil // A run cannot go on from the middle of an update.
	}
	t.checkpoint.Step = step
	t.checkpoint.Elapsed = time.Since(t.began)
	return t.checkpoint.write()
}

// cutOffWarning is empty unless the limit on tokens has much to do with the run's last evaluation.
func (t *textRun) cutOffWarning() string {
	const notableShare = 0.05
	cutOff := lo.CountBy(t.evaluated, func(e trl.Played) bool { return e.CutOff })
	if float64(cutOff) <= notableShare*float64(len(t.evaluated)) {
		return ""
	}
	return fmt.Sprintf("%v: %d of its last %d episodes ran out of tokens, and gave up. "+
		"policy.trl.max_completion_length is the limit of one reply", t.run, cutOff, len(t.evaluated))
}
