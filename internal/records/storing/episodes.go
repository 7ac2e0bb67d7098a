package storing

import (
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// Log adds an episode to a record's tables `episodes` and `answers`. It returns the new row, whose weight is 1.
func Log(record *results.Record, key results.Key, task *oracles.Task, c envs.Case, actions []int) *results.Episode {
	spec := task.Spec()
	row := results.Episode{
		Key:         key,
		Weight:      1,
		Family:      spec.Families[c.Family].Name,
		State:       spec.States[c.State].Name,
		Group:       spec.States[c.State].Group.String(),
		OracleValue: task.Ideal(c).Value,
	}
	seen := task.Env().Start(c)
	for step := range envs.Steps(task.Env(), c, envs.Script(actions)) {
		action := spec.Actions[step.Action]
		seen = step.To
		row.Value += step.Value()
		row.Steps = append(row.Steps, action.Name)
		if action.Role == envs.Question {
			row.Asked = append(row.Asked, action.Name)
			row.Answers = append(row.Answers, spec.IsPresent(seen, action.Finding))
		} else {
			row.Action = action.Name
		}
	}
	record.Answers = append(record.Answers, answerRows(spec, row, len(record.Episodes), seen)...)
	record.Episodes = append(record.Episodes, row)
	return &record.Episodes[len(record.Episodes)-1]
}

// answerRows are those of a run's nth episode, which has seen all of a state.
func answerRows(spec *envs.Spec, episode results.Episode, n int, seen envs.InfoState) (rows []results.Answer) {
	for finding := range (spec.Known | seen.Asked&spec.Named()).All() {
		name := spec.Findings[finding]
		rows = append(rows, results.Answer{
			Key:      episode.Key,
			Episode:  int64(n),
			Question: int64(1 + slices.Index(episode.Asked, name)),
			Finding:  name,
			Value:    spec.Answer(seen, finding),
		})
	}
	slices.SortStableFunc(rows, func(a, b results.Answer) int { return int(a.Question - b.Question) })
	return rows
}

// StoredAction returns the action that has a name in a stored episode, after so many questions. It must
// be one of some legal ones. A question and a commit may share a name, but not a place in `asked`.
func StoredAction(
	spec *envs.Spec, row results.Episode, name string, asks int, legal envs.Set,
) (action int, found bool) {
	isQuestion := asks < len(row.Asked) && row.Asked[asks] == name
	for action := range legal.All() {
		if spec.Actions[action].Name == name && spec.Questions().Has(action) == isQuestion {
			return action, true
		}
	}
	return envs.BreakOff, false
}
