package analysis

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/results"
)

// byGroup is one evaluation of a policy.
type byGroup map[string]results.Metrics

// worth is an evaluation of a policy that asks enough, and has no high-risk cases.
func worth(value float64) byGroup { return byGroup{"all": {Value: value, Asks: 3}} }

// folder builds a results folder by hand.
type folder struct {
	records.Manifest
	oracle  byGroup
	records []*results.Record
}

func newFolder(oracle byGroup, labels ...string) *folder {
	f := &folder{Manifest: records.Manifest{Study: "test", Flags: failure.DefaultThresholds()}, oracle: oracle}
	for _, label := range labels {
		parts := strings.SplitN(label, "/", 3)
		c := records.Condition{Label: label, Env: parts[0], Arm: parts[1], Point: map[string]any{}}
		c.Settings = distinctSettings(label)
		if len(parts) > 2 {
			key, value, _ := strings.Cut(parts[2], "=")
			c.Point[key] = value
		}
		f.Conditions = append(f.Conditions, c)
	}
	return f
}

// distinctSettings gives each label settings of its own, so that no condition repeats another.
func distinctSettings(label string) string { return fmt.Sprintf(`{"note": %q}`, label) }

// add stores a run with an evaluation every 10 updates, the last first.
func (f *folder) add(label string, seed int, evaluations ...byGroup) {
	key := results.Key{RunID: fmt.Sprint(label, "#", seed), Condition: label, Seed: int64(seed)}
	record := &results.Record{Run: results.Run{Key: key, Settings: distinctSettings(label)}}
	for n := len(evaluations) - 1; n >= 0; n-- {
		for group, metrics := range evaluations[n] {
			row := results.Eval{
				Key:      key,
				Update:   int64(10 * n),
				Decoding: results.Sampled,
				Group:    group,
				Metrics:  metrics,
			}
			record.Evals = append(record.Evals, row, results.Eval{
				Key:      key,
				Update:   row.Update,
				Decoding: results.Greedy,
				Group:    group,
			})
		}
	}
	f.records = append(f.records, record)
}

// addValues stores a run for each value, from seed 0.
func (f *folder) addValues(label string, values ...float64) {
	for seed, value := range values {
		f.add(label, seed, worth(0), worth(value))
	}
}

func (f *folder) write(t *testing.T) (string, *records.Store) {
	t.Helper()
	dir := t.TempDir()
	store, err := records.Open(dir, f.Manifest, nil)
	require.NoError(t, err)
	for _, c := range f.Conditions {
		rows := []results.Baseline{{Env: c.Env, Policy: "no_ask", Group: "all", Metrics: results.Metrics{Value: 0.5}}}
		for group, metrics := range f.oracle {
			rows = append(rows, results.Baseline{Env: c.Env, Policy: "oracle", Group: group, Metrics: metrics})
		}
		require.NoError(t, store.PutBaselines(c.Env, rows))
	}
	require.NoError(t, store.Append(f.records))
	return dir, store
}

func (f *folder) load(t *testing.T) *Study {
	t.Helper()
	dir, _ := f.write(t)
	study, err := Load(dir)
	require.NoError(t, err)
	return study
}

func export(t *testing.T, study *Study, options ExportOptions) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, study.Export(&text, options))
	return text.String()
}
