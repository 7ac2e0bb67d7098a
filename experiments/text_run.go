package experiments

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/internal/devices/trl"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// textRun is the [trl.Host] of a run. It deals the cases that the seed has under any other
// policy, and makes the run's rows of the episodes that come back.
type textRun struct {
	run        Run
	cases      caseDrawer
	record     *recorder
	checkpoint textCheckpoint
	began      time.Time
	updated    func(replayed bool)

	dealt map[trl.Ticket]int // how many episodes have begun on each

	// Processes do not keep in step, so these hold the episodes so far of each update.
	trained    map[int][]trl.Played
	evaluating map[int][]trl.Played
	evaluated  []trl.Played // of the last whole evaluation, by ticket
}

func newTextRun(run Run, from textCheckpoint, updated func(replayed bool)) *textRun {
	t := &textRun{
		run:        run,
		cases:      caseDrawer{run: run},
		checkpoint: from,
		record:     newRecorder(run),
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
func (t *textRun) Begin(ticket trl.Ticket) (*dialogue.Episode, error) {
	episode, err := t.deal(ticket)
	if err != nil {
		return nil, err
	}
	episode.Sample = fmt.Sprintln(ticket.Evaluation, ticket.Update, ticket.Seed, t.dealt[ticket])
	t.dealt[ticket]++
	return episode, nil
}

func (t *textRun) deal(ticket trl.Ticket) (*dialogue.Episode, error) {
	c := t.run.Condition
	train := c.settings.Train
	game := dialogue.NewGame(c.oracle, c.schedule.rewardAt(ticket.Update, nil), c.settings.Eval.Tolerance)
	if ticket.Evaluation {
		var drawn evalCase
		drawn, game.Oracle = t.run.evalCaseOf(ticket.Seed)
		return game.StartCase(t.run.Seed, drawn.Case), nil
	}
	if ticket.Seed/train.Cases != ticket.Update {
		return nil, fmt.Errorf("TRL has asked for a case of update %d", ticket.Seed/train.Cases)
	}
	drawn, _ := t.cases.draw(ticket.Update, ticket.Seed%train.Cases)
	return game.StartCase(t.run.Seed, drawn), nil
}

// Finish implements [trl.Host].
func (t *textRun) Finish(e trl.Played) {
	if !e.Evaluation {
		t.trained[e.Update] = append(t.trained[e.Update], e)
		return
	}
	t.evaluating[e.Update] = append(t.evaluating[e.Update], e)
	if len(t.evaluating[e.Update]) == t.run.Condition.evalEpisodes() {
		t.evaluated = takeByTicket(t.evaluating, e.Update)
		t.record.addTextEvaluation(t.run, e.Update, t.evaluated)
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
	train := c.settings.Train
	played := takeByTicket(t.trained, len(t.record.Updates))
	if len(played) != train.Cases*train.NumGenerations {
		return fmt.Errorf("TRL has played %d episodes in place of %d", len(played), train.Cases*train.NumGenerations)
	}
	row := results.Update{
		Temperature: train.Temperature,
		Groups:      int64(train.Cases),
		KL:          logged.KL,
		Entropy:     logged.Entropy,
		GradNorm:    logged.GradientNorm,
	}
	earned := estimator.Batch{GroupSize: train.NumGenerations}
	paid := map[string][]float64{} // by each term, on the episodes that it applies to
	share := 1 / float64(len(played))
	for _, e := range played {
		result := e.Result()
		earned.Rewards = append(earned.Rewards, lo.FromPtr(result.Reward))
		earned.Scored = append(earned.Scored, lo.Ternary(result.Reward != nil, 1.0, 0))
		row.Value += share * result.Value
		row.Asks += share * result.Metrics().Asks
		for label, amount := range lo.OmitByValues(result.Terms, []*float64{nil}) {
			paid[label] = append(paid[label], *amount)
		}
	}
	termMeans := lo.Map(c.Reward(), func(term rewards.WeightedTerm, _ int) float64 { return lo.Mean(paid[term.Label]) })
	if slices.Contains(earned.Scored, 1) {
		row.Reward = stat.Mean(earned.Rewards, earned.Scored)
	}
	estimator.FillUnscored(earned.Rewards, earned.Scored, earned.GroupSize)
	row.RewardStd, row.FracRewardZeroStd = earned.Spread()
	t.record.addUpdate(row, termMeans)
	t.updated(false)
	return nil
}

// Saved implements [trl.Host].
func (t *textRun) Saved(step int) error {
	if step%t.run.Condition.settings.Train.NumIterations != 0 {
		return nil // A run cannot go on from the middle of an update.
	}
	t.checkpoint.Step = step
	t.checkpoint.Elapsed = time.Since(t.began)
	return t.checkpoint.write()
}

func (t *textRun) finish(hardware string) *results.Record {
	t.record.Run = results.Run{
		Key:      t.record.key,
		Settings: t.run.Condition.encoded,
		Device:   hardware,
		Seconds:  time.Since(t.began).Seconds(),
	}
	return t.record.Record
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
