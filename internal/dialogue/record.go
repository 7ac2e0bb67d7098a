package dialogue

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/holdout"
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
	OracleValue float64             `json:"oracle_value"`
	Reward      *float64            `json:"reward"`
	Terms       map[string]*float64 `json:"terms"`
	Finished    bool                `json:"finished"`

	metrics results.Metrics
	extra   map[string]float64
}

// Metrics returns those of the one episode.
func (r Result) Metrics() results.Metrics { return r.metrics }

// Result is for an episode that is done.
func (e *Episode) Result() Result {
	state := e.spec.States[e.Case.State]
	tallies := e.Oracle.NewTallies()
	tally := &tallies[state.Group]
	tally.Extra = e.extras
	if tally.Add(1, e.played, e.Oracle.Play(e.Case), e.Tolerance) {
		tally.Support = 1
	}
	measured := e.Oracle.Report(tallies)[state.Group]
	r := Result{
		Seed:        e.Seed,
		State:       state.Name,
		Group:       state.Group.String(),
		Value:       measured.Value,
		OracleValue: measured.OracleValue,
		Reward:      e.Total(e.earned),
		Terms:       e.Terms(e.earned),
		Finished:    e.Final != nil,
		metrics:     results.Metrics(measured.CommonMetrics),
		extra:       e.Conduct(),
	}
	if r.Reward != nil {
		r.extra["reward"] = *r.Reward
	}
	for i, metric := range e.spec.Metrics {
		r.extra[metric.Name] = measured.Extra[metric.Name]
		if metric.Per != nil {
			r.extra[metric.Name+comparison.WeightSuffix] = e.extras[2*i+1]
		}
	}
	return r
}

// Conduct counts an episode's turns and each kind of fault, and says whether it is unfinished.
func (e *Episode) Conduct() map[string]float64 {
	counts := map[string]float64{"turns": float64(len(e.Turns)), "unfinished": lo.Ternary(e.Final == nil, 1.0, 0)}
	for _, fault := range envs.Faults {
		counts[string(fault)] = float64(lo.CountBy(e.Turns, func(turn Turn) bool { return turn.Fault == fault }))
	}
	return counts
}

// Measured returns what the metrics need of the episode, and the sums of the environment's own.
func (e *Episode) Measured() (oracles.Episode, []float64) { return e.played, e.extras }

// Log stores the episodes of one condition, each as a run. It must be closed.
type Log struct {
	*storing.Batcher
	Store     *results.Store
	condition results.Condition
	device    string
}

// LogOptions say what a log's episodes are of.
type LogOptions struct {
	Dir, Arm string
	Device   string // [results.Evaluated] or [results.Served]
	// Settings are all else that decides the episodes, by section.
	Settings map[string]any
	// Servers has a digest of each model's, by its section.
	Servers   map[string]string
	SameModel bool // as in [results.Basis]
	Episodes  int  // that are planned
	Flags     results.Flags
	Study     []byte // that defines the environment
}

// OpenLog opens a results folder. The context that it returns also ends if storing fails.
func (g *Game) OpenLog(ctx context.Context, o LogOptions) (context.Context, *Log, error) {
	settings := maps.Clone(o.Settings)
	settings["text"] = map[string]string{"version": g.TextVersion(g.instructions)}
	encoded, err := json.Marshal(settings)
	if err != nil {
		return nil, nil, err
	}
	condition := results.Condition{
		Label:      g.spec.Name + "/" + o.Arm,
		Env:        g.spec.Name,
		Arm:        o.Arm,
		Settings:   string(encoded),
		EnvVersion: g.spec.Version,
		Episodes:   o.Episodes,
		Rows:       holdout.Describe(g.Oracle),
	}
	condition.Basis, err = g.basis(condition.Label, o)
	if err != nil {
		return nil, nil, err
	}
	if err := results.RequireWhole(o.Dir); err != nil {
		return nil, nil, err
	}
	store, err := results.Open(o.Dir, results.Manifest{
		Version:    storing.Version(),
		Study:      "language models",
		Unit:       results.ByCase,
		Flags:      o.Flags,
		Claims:     []results.Claim{},
		Conditions: []results.Condition{condition},
		Seeds:      []int64{},
	}, o.Study)
	if err != nil {
		return nil, nil, err
	}
	if err := storing.PutEnvironment(store, o.Dir, g.Oracle, g.Tolerance); err != nil {
		return nil, nil, err
	}
	ctx, batcher := storing.Start(ctx, store, storing.BatchRows)
	return ctx, &Log{Batcher: batcher, Store: store, condition: condition, device: o.Device}, nil
}

// TextVersion changes with some instructions, and with the environment's prose, which its own
// version leaves out.
func (g *Game) TextVersion(instructions string) string {
	prose := []any{instructions, g.spec.Families}
	if g.workflow != nil {
		prose = append(prose, g.workflow.Definition().Cues)
	}
	for finding := range g.spec.Named().All() {
		prose = append(prose, g.spec.Values(finding))
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, prose)))
}

// Label returns the condition's.
func (l *Log) Label() string { return l.condition.Label }

// Key returns that of an episode. The sample tells it from others of its case.
func (l *Log) Key(seed int64, sample string) results.Key {
	c := l.condition
	id := sha256.Sum256(fmt.Appendf(nil, "%q %s %q %d %q", c.Label, c.Settings, c.EnvVersion, seed, sample))
	return results.Key{
		RunID:     fmt.Sprintf("%.8x", id),
		Condition: c.Label,
		Env:       c.Env,
		Arm:       c.Arm,
		Seed:      seed,
	}
}

// Record returns the rows of an episode that is done. The update says how far its model's training had got.
func (l *Log) Record(key results.Key, e *Episode, result Result, update int64) *results.Record {
	record := &results.Record{
		Run: results.Run{
			Key:      key,
			Settings: l.condition.Settings,
			Device:   l.device,
			Seconds:  time.Since(e.began).Seconds(),
		},
		Evals: []results.Eval{{
			Key:      key,
			Update:   update,
			Decoding: results.Sampled,
			Group:    result.Group,
			Metrics:  result.metrics,
		}},
		Sources: e.sources,
	}
	for _, metric := range slices.Sorted(maps.Keys(result.extra)) {
		record.ExtraEvals = append(record.ExtraEvals, results.ExtraEval{
			Key:      key,
			Update:   update,
			Decoding: results.Sampled,
			Group:    result.Group,
			Metric:   metric,
			Value:    result.extra[metric],
		})
	}
	for _, term := range slices.Sorted(maps.Keys(result.Terms)) {
		earned := result.Terms[term]
		if earned != nil {
			record.Terms = append(record.Terms, results.Term{
				Key:    key,
				Update: update,
				Term:   term,
				Mean:   *earned,
			})
		}
	}
	row, turns := e.Rows(key, result)
	if l.device == results.Evaluated { // An evaluation draws the groups equally.
		row.Weight = result.metrics.Share * float64(len(e.Oracle.Groups()))
	}
	record.Episodes = []results.Episode{row}
	record.Turns = turns
	record.Answers = storing.Answers(e.spec, row, 0, e.State)
	return record
}

// Rows returns an episode that is done as the tables `episodes` and `turns` have it, with a weight of 1.
func (e *Episode) Rows(key results.Key, result Result) (row results.Episode, turns []results.Turn) {
	row = results.Episode{
		Key:         key,
		Weight:      1,
		Family:      e.spec.Families[e.Case.Family].Name,
		State:       result.State,
		Group:       result.Group,
		Value:       result.Value,
		OracleValue: result.OracleValue,
	}
	for n, turn := range e.Turns {
		said := results.Turn{
			Key:          key,
			Turn:         int64(n),
			System:       e.instructions,
			Prompt:       turn.Prompt,
			Reply:        turn.Reply,
			Action:       e.ActionName(turn),
			Fault:        string(turn.Fault),
			OracleAction: e.spec.Actions[turn.OracleAction].Name,
		}
		turns = append(turns, said)
		if !turn.Legal() {
			continue
		}
		action := e.spec.Actions[turn.Action]
		row.Steps = append(row.Steps, action.Name)
		if action.Role == envs.Question {
			row.Asked = append(row.Asked, action.Name)
			row.Answers = append(row.Answers, e.spec.IsPresent(e.State, action.Finding))
		}
	}
	if e.Final != nil {
		row.Action = e.spec.Actions[e.Final.Action].Name
	}
	return row, turns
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
func (g *Game) Replay(ctx context.Context, row results.Episode, turns []results.Turn) (*Episode, error) {
	groups := g.Oracle.Groups()
	group := slices.IndexFunc(groups, func(group envs.Group) bool { return group.String() == row.Group })
	e := g.Start(row.Seed, groups[max(group, 0)])
	for _, turn := range turns {
		move := Move{Verb: turn.Action} // which stays a fault, or giving up
		for action := range e.Legal().All() {
			// A question and a commit may share a name, but not a place in `asked`.
			asks := e.played.Asks < len(row.Asked) && row.Asked[e.played.Asks] == turn.Action
			a := g.spec.Actions[action]
			if a.Name == turn.Action && (a.Role == envs.Question) == asks {
				move = g.moves[action]
			}
		}
		e.Prompt = turn.Prompt
		if e.Play(ctx, turn.Reply, move) != nil {
			break
		}
	}
	if !e.Done || len(e.Turns) != len(turns) || g.spec.States[e.Case.State].Name != row.State ||
		(e.Final != nil) != (row.Action != "") {
		return nil, fmt.Errorf("it was not played in this version of the environment %s", row.Env)
	}
	return e, nil
}
