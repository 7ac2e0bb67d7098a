package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// Restore returns the task and the final greedy policy of a run in a results
// folder. An environment written in Go must be given again.
func Restore(dir string, run results.Run, custom ...envs.Env) (*oracles.Task, envs.Policy, error) {
	env, err := StoredEnv(dir, run.Env, custom...)
	if err != nil {
		return nil, nil, err
	}
	weights, err := records.ReadWeights(dir, run.RunID)
	if err != nil {
		return nil, nil, err
	}
	task, err := oracles.NewTask(env)
	if err != nil {
		return nil, nil, err
	}
	policy, err := experiments.Restore(task, run, weights)
	return task, policy, err
}

// RunQuery names one run of a results folder.
type RunQuery struct {
	// Name is a condition's label, or the first characters of a run's id. The label wins.
	Name string
	// Seed, if nil, is the condition's lowest.
	Seed *int64
}

// FindRun returns the run of a results folder that a query names.
func FindRun(dir string, query RunQuery) (results.Run, error) {
	var ofCondition, byID []results.Run
	conditions := map[string]bool{}
	for run, err := range results.Read[results.Run](dir) {
		if err != nil {
			return run, err
		}
		conditions[run.Condition] = true
		if query.Seed != nil && run.Seed != *query.Seed {
			continue
		}
		if run.Condition == query.Name {
			ofCondition = append(ofCondition, run)
		} else if strings.HasPrefix(run.RunID, query.Name) {
			byID = append(byID, run)
		}
	}
	switch {
	case len(ofCondition) > 0:
		return slices.MinFunc(ofCondition, func(a, b results.Run) int { return cmp.Compare(a.Seed, b.Seed) }), nil
	case len(byID) == 1:
		return byID[0], nil
	case len(byID) > 1:
		return results.Run{}, fmt.Errorf("%d run ids in %s begin with %q; give more of it", len(byID), dir, query.Name)
	case conditions[query.Name]:
		return results.Run{}, fmt.Errorf("%s has no run of %s with seed %d", dir, query.Name, *query.Seed)
	default:
		return results.Run{}, fmt.Errorf("%s has no run id that begins so, and: %s",
			dir, document.Unknown("condition", query.Name, slices.Sorted(maps.Keys(conditions))))
	}
}

// StoredEnv returns an environment of a results folder, as its runs had it. One written
// in Go must be given again.
func StoredEnv(dir, name string, custom ...envs.Env) (envs.Env, error) {
	manifest, err := records.ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	version := ""
	i := slices.IndexFunc(manifest.Conditions, func(c records.Condition) bool { return c.Env == name })
	if i >= 0 {
		version = manifest.Conditions[i].EnvVersion
	}
	paths, err := records.StudyFiles(dir)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		item, err := findEnv(path, name)
		if err != nil {
			return nil, err
		}
		if item == nil {
			continue
		}
		env, err := (&envReader{dir: dir, custom: custom}).build(item)
		if err != nil {
			return nil, err
		}
		if version == "" || env.Spec().Version == version {
			return env, nil
		}
	}
	return nil, fmt.Errorf(
		"no study in %s has the environment %s as it was trained on; run one that has into this folder", dir, name,
	)
}

// findEnv returns a study file's entry for an environment, or nil.
func findEnv(path, name string) (*document.Value, error) {
	file, err := configs.Find(configs.Study, path, "")
	if err != nil {
		return nil, err
	}
	root, err := document.Parse(file.Path, file.Data)
	if err != nil || root.Get("env") == nil {
		return nil, err
	}
	for _, item := range root.Get("env").AsList() {
		own := item.Get("name")
		if item.Text == name || (own != nil && own.Text == name) {
			return item, nil
		}
	}
	return nil, nil
}
