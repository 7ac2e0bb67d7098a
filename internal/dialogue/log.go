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
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/internal/records/holdout"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/results"
)

// Log stores the episodes of one condition, each as a run. It must be closed.
type Log struct {
	*storing.Batcher
	Store     *records.Store
	condition records.Condition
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
	SameModel bool // as in [records.Basis]
	Episodes  int  // that are planned
	Flags     failure.Thresholds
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
	condition := records.Condition{
		Label:      g.spec.Name + "/" + o.Arm,
		Env:        g.spec.Name,
		Arm:        o.Arm,
		Settings:   string(encoded),
		EnvVersion: g.spec.Version,
		Episodes:   o.Episodes,
		NoOracle:   storing.NoOracle(g.Task),
		Rows:       holdout.Describe(g.Task),
	}
	condition.Basis, err = g.basis(condition.Label, o)
	if err != nil {
		return nil, nil, err
	}
	if err := records.RequireWhole(o.Dir); err != nil {
		return nil, nil, err
	}
	store, err := records.Open(o.Dir, records.Manifest{
		Version:    storing.Version(),
		Study:      "language models",
		Unit:       records.ByCase,
		Flags:      o.Flags,
		Claims:     []records.Claim{},
		Conditions: []records.Condition{condition},
		Seeds:      []int64{},
	}, o.Study)
	if err != nil {
		return nil, nil, err
	}
	if err := storing.PutEnvironment(store, o.Dir, g.Task, g.Tolerance); err != nil {
		return nil, nil, err
	}
	ctx, batcher := storing.Start(ctx, store, storing.BatchRows)
	return ctx, &Log{Batcher: batcher, Store: store, condition: condition, device: o.Device}, nil
}

// TextVersion changes with some instructions, and with the environment's prose, which its own
// version leaves out.
func (g *Game) TextVersion(instructions string) string {
	// Stored folders hold this hash, so each field is spelt out, in the form that they have.
	prose := []any{instructions, lo.Map(g.spec.Families, func(f envs.Family, _ int) string {
		return fmt.Sprintf("{%s %s %d %d}", f.Name, f.Text, f.Relevant, f.Deferred)
	})}
	if g.workflow != nil {
		prose = append(prose, lo.Map(g.workflow.Definition().Cues, func(cue envs.CueDefinition, _ int) string {
			return fmt.Sprintf("{%s %s}", cue.Name, cue.Text)
		}))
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
func (l *Log) Record(key results.Key, e *Conversation, result Result, update int64) *results.Record {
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
	row := e.AddTo(record, key)
	if l.device == results.Evaluated { // An evaluation draws the groups equally.
		row.Weight = result.metrics.Share * float64(len(e.Task.Groups()))
	}
	return record
}
