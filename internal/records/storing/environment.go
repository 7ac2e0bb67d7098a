package storing

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// PutEnvironment stores an environment's baselines, on the oracle's cases, and any table of its.
func PutEnvironment(store *results.Store, dir string, oracle *oracles.Oracle, tolerance float64) error {
	if err := WriteTable(dir, oracle.Env()); err != nil {
		return err
	}
	env := oracle.Env().Spec().Name
	var rows []results.Baseline
	for _, baseline := range oracle.Baselines() {
		more, err := baselineRows(oracle, baseline, tolerance)
		if err != nil {
			return fmt.Errorf("%s, baseline %s: %w", env, baseline.Name, err)
		}
		rows = append(rows, more...)
	}
	return store.PutBaselines(env, rows)
}

func baselineRows(oracle *oracles.Oracle, baseline oracles.Baseline, tolerance float64) ([]results.Baseline, error) {
	report, err := oracle.Evaluate(baseline.Policy, tolerance)
	var training oracles.Report
	if err == nil && oracle.HeldOutRows() != nil {
		training, err = oracle.Training().Evaluate(baseline.Policy, tolerance)
	}
	if err != nil {
		return nil, err
	}
	var rows []results.Baseline
	for group, metrics := range report.InOrder() {
		extra := lo.Assign(metrics.Extra)
		if training != nil {
			extra[comparison.TrainValue] = training[group].Value
			extra[comparison.TrainRegret] = training[group].Regret
		}
		encoded, err := json.Marshal(extra)
		if err != nil {
			return nil, err
		}
		rows = append(rows, results.Baseline{
			Env:     oracle.Env().Spec().Name,
			Policy:  baseline.Name,
			Group:   group.String(),
			Metrics: results.Metrics(metrics.CommonMetrics),
			Extra:   string(encoded),
		})
	}
	return rows, nil
}

// WriteTable writes an environment's table, if it has one, where a study file in dir expects it.
func WriteTable(dir string, env envs.Env) error {
	table := envs.TableOf(env)
	if table == nil {
		return nil
	}
	data, err := table.Parquet()
	if err != nil {
		return err
	}
	path := filepath.Join(dir, filepath.FromSlash(table.Stored().Cases.File))
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return ReplaceFile(path, data)
}

// Answers returns what the table `answers` has of a run's nth episode, which has seen all of a state.
func Answers(spec *envs.Spec, episode results.Episode, n int, seen envs.InfoState) (rows []results.Answer) {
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
