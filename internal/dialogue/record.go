package dialogue

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// Result is what a finished episode came to.
type Result struct {
	Seed        int64               `json:"seed"`
	State       string              `json:"state"`
	Group       string              `json:"group"`
	Value       float64             `json:"value"`
	OracleValue *float64            `json:"oracle_value"` // nil without an oracle
	Reward      *float64            `json:"reward"`
	Terms       map[string]*float64 `json:"terms"`
	Finished    bool                `json:"finished"`

	metrics results.Metrics
	extra   map[string]float64
}

// Metrics returns those of the one episode.
func (r Result) Metrics() results.Metrics { return r.metrics }

// Result is for an episode that is done.
func (e *Conversation) Result() Result {
	state := e.spec.States[e.Case.State]
	tallies := e.Task.NewTallies()
	tally := &tallies[state.Group]
	if tally.Add(1, e.Measure(tally.Extra), e.Task.Ideal(e.Case), e.Tolerance) {
		tally.Support = 1
	}
	measured := e.Task.Report(tallies)[state.Group]
	r := Result{
		Seed:        e.Seed,
		State:       state.Name,
		Group:       state.Group.String(),
		Value:       measured.Value,
		OracleValue: lo.Ternary(e.Task.HasOracle(), &measured.OracleValue, nil),
		Reward:      e.Total(e.earned),
		Terms:       e.Terms(e.earned),
		Finished:    e.Finished(),
		metrics:     measured.Metrics,
		extra:       e.Conduct(),
	}
	if r.Reward != nil {
		r.extra["reward"] = *r.Reward
	}
	maps.Copy(r.extra, measured.Extra)
	for i, metric := range e.spec.Metrics {
		if metric.Per != nil {
			r.extra[metric.Name+comparison.WeightSuffix] = tally.Extra[2*i+1]
		}
	}
	return r
}

// Conduct counts an episode's turns and each kind of fault, and says whether it is unfinished.
func (e *Conversation) Conduct() map[string]float64 {
	counts := map[string]float64{"turns": float64(len(e.Turns)), "unfinished": lo.Ternary(e.Finished(), 0, 1.0)}
	for _, fault := range envs.Faults {
		counts[string(fault)] = float64(lo.CountBy(e.Turns, func(turn Turn) bool { return turn.Fault == fault }))
	}
	return counts
}

// Measure returns what the metrics count of the episode, and adds it to the sums of the environment's own.
func (e *Conversation) Measure(sums []float64) (outcome oracles.Outcome) {
	for step := range e.Steps(e.env) {
		e.Task.Observe(&outcome, step)
		e.Task.Measure(sums, 1, step)
	}
	outcome.Value = e.earned[len(e.Reward)] // Faults and a forfeit count too.
	return outcome
}

// AddTo is [storing.Log] for an episode that is done. It also adds its turns.
func (e *Conversation) AddTo(record *results.Record, key results.Key) *results.Episode {
	for n, turn := range e.Turns {
		record.Turns = append(record.Turns, results.Turn{
			Key:          key,
			Turn:         int64(n),
			System:       e.instructions,
			Prompt:       turn.Prompt,
			Reply:        turn.Reply,
			Action:       e.ActionName(turn),
			Fault:        string(turn.Fault),
			OracleAction: e.OracleActionName(turn),
		})
	}
	row := storing.Log(record, key, e.Task, e.Case, e.Actions)
	row.Value = e.earned[len(e.Reward)]
	row.Action = ""
	if e.Finished() {
		row.Action = e.spec.Actions[e.Final.Action].Name
	}
	return row
}

// OracleActionName is empty without an oracle.
func (g *Game) OracleActionName(turn Turn) string {
	if turn.OracleAction == envs.BreakOff {
		return ""
	}
	return g.spec.Actions[turn.OracleAction].Name
}

// ActionName is empty for a fault.
func (g *Game) ActionName(turn Turn) string {
	switch {
	case turn.GaveUp:
		return GiveUp
	case turn.Fault != "":
		return ""
	}
	return g.spec.Actions[turn.Action].Name
}

// Replay returns a stored episode, with the words that it had and the moves that were read
// in them then. It refuses one that now comes out otherwise.
func (g *Game) Replay(ctx context.Context, row results.Episode, turns []results.Turn) (*Conversation, error) {
	groups := g.Task.Groups()
	group := slices.IndexFunc(groups, func(group envs.Group) bool { return group.String() == row.Group })
	e := g.Start(row.Seed, groups[max(group, 0)])
	for _, turn := range turns {
		move := Move{Verb: turn.Action} // which stays a fault, or giving up
		asks := lo.CountBy(e.Actions, g.spec.Questions().Has)
		if action, found := storing.StoredAction(g.spec, row, turn.Action, asks, e.Legal()); found {
			move = g.moves[action]
		}
		e.Prompt = turn.Prompt
		if e.Play(ctx, turn.Reply, move) != nil {
			break
		}
	}
	if !e.Done || len(e.Turns) != len(turns) || g.spec.States[e.Case.State].Name != row.State ||
		e.Finished() != (row.Action != "") {
		return nil, fmt.Errorf("it was not played in this version of the environment %s", row.Env)
	}
	return e, nil
}
