package experiments

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// This file stores what the oracle does in a policy's place, since a report reads nothing but its folder.

// maxDepartures is how many of its costliest departures a run keeps.
const maxDepartures = 10

// AddOracleEpisode adds any oracle's episode on the case of the next logged one.
func (r *Recorder) AddOracleEpisode(c envs.Case) {
	task := r.condition.task
	if !task.HasOracle() {
		return
	}
	spec := task.Spec()
	row := results.OracleEpisode{Key: r.key, Episode: int64(len(r.OracleEpisodes))}
	for step := range envs.Steps(task.Env(), c, task.Guide()) {
		action := &spec.Actions[step.Action]
		row.Steps = append(row.Steps, action.Name)
		if action.Role == envs.Question {
			row.Answers = append(row.Answers, spec.Answer(step.To, action.Finding))
		}
	}
	r.OracleEpisodes = append(r.OracleEpisodes, row)
}

// addDepartures passes over a task without an oracle, and a policy whose tree is too large.
func (r *Recorder) addDepartures(policy chooser) error {
	c := r.condition
	oracle, err := c.task.Oracle()
	if err != nil {
		return lo.Ternary(c.task.HasOracle(), err, nil)
	}
	greedy := newGreedyPolicy(c, policy, c.settings.Train.Updates)
	departures, err := oracle.Departures(greedy.action)
	if greedy.err != nil || errors.Is(err, oracles.ErrTreeTooLarge) {
		return greedy.err
	}
	rows := r.departureRows(departures)
	slices.SortStableFunc(rows, func(a, b results.Departure) int { return cmp.Compare(b.Cost, a.Cost) })
	r.Departures = rows[:min(len(rows), maxDepartures)]
	return err
}

// departureRows sums the departures that read alike, as those of a workflow's states that differ only
// in what has been spent.
func (r *Recorder) departureRows(departures []*oracles.Branch) (rows []results.Departure) {
	spec := r.condition.spec
	places := map[results.Departure]int{}
	for _, d := range departures {
		row := results.Departure{
			Key:            r.key,
			Family:         spec.Families[d.State.Family].Name,
			Evidence:       string(lo.Must(json.Marshal(spec.Evidence(d.State)))),
			EvidenceValues: string(lo.Must(json.Marshal(lo.Assign(spec.EvidenceValues(d.State))))),
			Situation:      spec.Situation(d.State),
			Action:         spec.Actions[d.Action].Name,
			Asks:           spec.Actions[d.Action].Role == envs.Question,
			OracleAction:   spec.Actions[d.OracleAction].Name,
			OracleAsks:     spec.Actions[d.OracleAction].Role == envs.Question,
		}
		if _, isKnown := places[row]; !isKnown {
			places[row] = len(rows)
			rows = append(rows, row)
		}
		rows[places[row]].Reach += d.P
		rows[places[row]].Cost += d.Loss
	}
	return rows
}
