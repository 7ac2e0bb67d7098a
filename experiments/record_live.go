package experiments

import (
	"math"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/results"
)

// logAsPlayed adds an episode in Python to the tables `episodes` and `steps`.
func (r *Recorder) logAsPlayed(steps []*envs.Transition, weight float64) {
	session := r.condition.task.Session()
	first := steps[0]
	episode := results.Episode{
		Key:         r.key,
		Weight:      weight,
		State:       session.CaseText(first.Case),
		Group:       envs.Group(first.Case.State).String(),
		OracleValue: math.NaN(),
	}
	row := results.Step{Key: r.key, Episode: int64(len(r.Episodes)), Observation: session.ObservationText(first.From)}
	r.Steps = append(r.Steps, row)
	for _, step := range steps {
		row.Turn++
		row.Action = session.ActionText(step.From, step.Action)
		row.Reward = step.Paid
		row.Observation = session.ObservationText(step.To)
		r.Steps = append(r.Steps, row)

		episode.Steps = append(episode.Steps, row.Action)
		episode.Action = row.Action
		episode.Value += step.Value()
	}
	r.Episodes = append(r.Episodes, episode)
}
