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

// addOracleEpisode adds the oracle's episode on the case of the next logged one.
func (r *recorder) addOracleEpisode(c envs.Case) {
	oracle := r.condition.oracle
	spec := r.condition.spec
	row := results.OracleEpisode{Key: r.key, Episode: int64(len(r.OracleEpisodes))}
	step := envs.Transition{Case: c, To: oracle.Env().Start(c)}
	for !step.Done {
		step.From = step.To
		step.Action = oracle.Action(step.From)
		oracle.Env().Step(&step)
		action := &spec.Actions[step.Action]
		row.Steps = append(row.Steps, action.Name)
		if action.Role == envs.Question {
			row.Answers = append(row.Answers, spec.Answer(step.To, action.Finding))
		}
	}
	r.OracleEpisodes = append(r.OracleEpisodes, row)
}

// addDepartures passes over a policy whose tree is too large.
func (r *recorder) addDepartures(policy chooser) error {
	c := r.condition
	greedy := newGreedyPolicy(c, policy, c.settings.Train.Updates)
	departures, err := c.oracle.Departures(greedy.action)
	if greedy.err != nil || errors.Is(err, oracles.ErrTreeTooLarge) {
		return greedy.err
	}
	slices.SortStableFunc(departures, func(a, b *oracles.Branch) int { return cmp.Compare(b.Loss, a.Loss) })
	for _, d := range departures[:min(len(departures), maxDepartures)] {
		r.Departures = append(r.Departures, results.Departure{
			Key:            r.key,
			Family:         c.spec.Families[d.State.Family].Name,
			Evidence:       string(lo.Must(json.Marshal(c.spec.Evidence(d.State)))),
			EvidenceValues: string(lo.Must(json.Marshal(lo.Assign(c.spec.EvidenceValues(d.State))))),
			Situation:      c.spec.Situation(d.State),
			Action:         c.spec.Actions[d.Action].Name,
			Asks:           c.spec.Actions[d.Action].Role == envs.Question,
			OracleAction:   c.spec.Actions[d.OracleAction].Name,
			OracleAsks:     c.spec.Actions[d.OracleAction].Role == envs.Question,
			Reach:          d.P,
			Cost:           d.Loss,
		})
	}
	return err
}
