package storing

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// PutEnvironment stores an environment's baselines, on the task's cases, and any table of its.
func PutEnvironment(store *records.Store, dir string, task *oracles.Task, tolerance float64) error {
	if err := WriteTable(dir, task.Env()); err != nil {
		return err
	}
	if _, err := task.Oracle(); err != nil && task.HasOracle() {
		return err
	}
	env := task.Spec().Name
	var rows []results.Baseline
	for _, baseline := range task.Baselines() {
		more, err := baselineRows(task, baseline, tolerance)
		isOptional := !task.HasOracle() && errors.Is(err, oracles.ErrTreeTooLarge)
		if err != nil && !isOptional {
			return fmt.Errorf("%s, baseline %s: %w", env, baseline.Name, err)
		}
		rows = append(rows, more...)
	}
	return store.PutBaselines(env, rows)
}

func baselineRows(task *oracles.Task, baseline oracles.Baseline, tolerance float64) ([]results.Baseline, error) {
	report, err := task.Evaluate(baseline.Policy, tolerance)
	var training oracles.Report
	if err == nil && task.HeldOutRows() != nil {
		training, err = task.Training().Evaluate(baseline.Policy, tolerance)
	}
	if err != nil {
		return nil, err
	}
	var rows []results.Baseline
	for group, metrics := range report.InOrder() {
		extra := lo.Assign(metrics.Extra)
		if training != nil {
			extra[comparison.TrainValue] = training[group].Value
		}
		if training != nil && task.HasOracle() {
			extra[comparison.TrainRegret] = training[group].Regret
		}
		encoded, err := json.Marshal(extra)
		if err != nil {
			return nil, err
		}
		rows = append(rows, results.Baseline{
			Env:     task.Spec().Name,
			Policy:  baseline.Name,
			Group:   group.String(),
			Metrics: metrics.Metrics,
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

// NoOracle returns a manifest's entry for a task that has no oracle, and nil for any other.
func NoOracle(task *oracles.Task) *records.NoOracle {
	if task.HasOracle() {
		return nil
	}
	_, why := task.Oracle()
	entry := &records.NoOracle{Why: why.Error(), Shares: map[string]float64{}, MostAsks: task.MostAsks()}
	for _, risk := range append(task.Groups(), envs.All) {
		entry.Shares[risk.String()] = task.Share(risk)
	}
	entry.Metrics = lo.Without(ExtraMetrics(task), comparison.TrainRegret)
	entry.InPython = task.Live() != nil
	return entry
}

// ExtraMetrics names those that a run's `extra_evals` has on a task's cases, given an oracle.
func ExtraMetrics(task *oracles.Task) []string {
	names := task.ExtraMetrics()
	if task.Live() != nil {
		names = append(names, comparison.Reward, comparison.RewardSE)
	}
	if task.IsHeldOut() {
		names = append(names, comparison.TrainValue, comparison.TrainRegret)
	}
	return names
}
