package sweep

import (
	"fmt"
	"slices"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/document"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// Restore returns the oracle and the final greedy policy of a run in a results
// folder. An environment written in Go must be given again.
func Restore(dir string, run results.Run, custom ...envs.Env) (*oracles.Oracle, oracles.Policy, error) {
	env, err := storedEnv(dir, run.Env, custom)
	if err != nil {
		return nil, nil, err
	}
	weights, err := results.ReadWeights(dir, run.RunID)
	if err != nil {
		return nil, nil, err
	}
	oracle, err := oracles.New(env)
	if err != nil {
		return nil, nil, err
	}
	policy, err := experiments.Restore(oracle, run, weights)
	return oracle, policy, err
}

// storedEnv finds an environment in the folder's study.yaml or, if a later study
// has left it out, among the built-ins.
func storedEnv(dir, name string, custom []envs.Env) (envs.Env, error) {
	file, err := configs.Find(configs.Study, "study.yaml", dir)
	if err != nil {
		return nil, err
	}
	root, err := document.Parse(file.Path, file.Data)
	if err != nil {
		return nil, err
	}
	if list := root.Get("env"); list != nil {
		for _, item := range list.AsList() {
			if own := item.Get("name"); item.Text == name || (own != nil && own.Text == name) {
				return readEnv(item, dir, custom)
			}
		}
	}
	if slices.Contains(configs.Names(configs.Env), name) {
		return readEnv(&document.Value{Kind: document.Scalar, Text: name}, dir, custom)
	}
	return nil, fmt.Errorf("%s no longer has the environment %s; run a study that has it into this folder", file.Path, name)
}
