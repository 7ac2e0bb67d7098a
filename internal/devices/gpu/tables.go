package gpu

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/train/cuda"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// modelKey is the same for the runs that can share a batch. All that shapes the
// GPU's arithmetic is in it, so a run's rows do not depend on its neighbours.
type modelKey struct {
	task     *oracles.Task
	policy   string
	episodes int
}

func (g *Device) modelKey(run experiments.Run) modelKey {
	c := run.Condition
	numbers, _ := kernelSettings(c.Settings()) // A refusal comes when the run is translated.
	policy := c.Settings().Policy
	shape := fmt.Sprint(policy.Hidden, policy.TurnInput)
	return modelKey{task: c.Task(), policy: shape, episodes: numbers.Episodes(g.cloning)}
}

// tableKey is the same for the terms that differ only in label and weight. The
// oracle's own table has no term.
type tableKey struct {
	task          *oracles.Task
	term, options string
	criteria      bool   // the table is of the criteria that are met, and not of a reward
	builder       string // since two files of one text may import different ones
}

// translate puts a condition into the GPU's terms, or says why it cannot. The
// tables are shared between conditions, and not filled yet.
func (g *Device) translate(c *experiments.Condition) (cuda.Model, cuda.Run, error) {
	if err := CheckCondition(c); err != nil {
		return cuda.Model{}, cuda.Run{}, err
	}
	env := c.Task().Env().(envs.Interview)
	numbers, err := kernelSettings(c.Settings())
	if err != nil {
		return cuda.Model{}, cuda.Run{}, err
	}
	model, err := g.translateModel(c, env, numbers.Episodes(g.cloning))
	if err != nil {
		return cuda.Model{}, cuda.Run{}, err
	}
	terms, err := c.Schedule().Terms().Exact(c.Training().Estimator.ByTerm)
	if errors.Is(err, rewards.ErrNotExact) {
		err = fmt.Errorf("CUDA takes a function only as a table, and %w; use --device cpu", err)
	}
	if err != nil {
		return cuda.Model{}, cuda.Run{}, err
	}
	run := cuda.Run{Settings: numbers}
	odd := c.Schedule().RewardAt(1, nil)
	for k, term := range terms {
		compiled, err := g.translateTerm(c, env, term)
		if err != nil {
			return cuda.Model{}, cuda.Run{}, fmt.Errorf(
				"CUDA cannot take reward term %q: %w; use --device cpu", term.Label, err)
		}
		compiled.Weights = [2]rewards.Ramp{term.Schedule, odd[k].Schedule}
		run.Terms = append(run.Terms, compiled)
	}
	return model, run, nil
}

func (g *Device) translateModel(c *experiments.Condition, env envs.Interview, episodes int) (cuda.Model, error) {
	if train := new(c.Settings().Train); episodes > cuda.MaxEpisodes {
		return cuda.Model{}, fmt.Errorf(
			"train.cases x train.%s is %d, and CUDA takes at most %d; use --device cpu",
			lo.Ternary(episodes == train.Cases*train.NumGenerations, "num_generations", "screen_tries"),
			episodes, cuda.MaxEpisodes,
		)
	}

	table, err := g.table(tableKey{task: c.Task()}, func() (*cuda.Table, error) {
		oracle, err := c.Task().Oracle()
		if err != nil {
			return nil, err
		}
		return cuda.OracleTable(env, oracle)
	})
	if err != nil {
		return cuda.Model{}, fmt.Errorf("CUDA cannot take the environment: %w; use --device cpu", err)
	}
	return cuda.Model{
		Env:      env,
		Oracle:   table,
		Shape:    c.Shape(),
		Cloning:  g.cloning,
		Episodes: episodes,
	}, nil
}

func (g *Device) translateTerm(
	c *experiments.Condition, env envs.Interview, term rewards.WeightedTerm,
) (compiled cuda.Term, err error) {
	entry := c.Settings().Reward[term.Label]
	options, err := json.Marshal(entry.Options)
	if err != nil {
		return compiled, err
	}
	key := tableKey{task: c.Task(), term: cmp.Or(entry.Term, term.Label), options: string(options)}
	key.builder = fmt.Sprintf("%p", entry.Builder)
	if !c.HasOneReward() { // Its terms are its own, whatever a user's of the same label may be.
		key.options = c.Settings().Train.Schedule
	}
	describe := lo.Ternary(term.Rubric != nil, cuda.TrueScoreTable, cuda.TermTable)
	compiled.Table, err = g.table(key, func() (*cuda.Table, error) { return describe(env, term.Term) })
	if err == nil && term.Rubric != nil && (term.Rubric.Noisy() || c.Settings().Train.DropSaturated > 0) {
		key.criteria = true
		compiled.Rubric = term.Rubric
		compiled.Met, err = g.table(key, func() (*cuda.Table, error) { return cuda.MetTable(env, term.Term) })
	}
	return compiled, err
}

// table returns the table that has a key, and describes it if it is the first.
func (g *Device) table(key tableKey, describe func() (*cuda.Table, error)) (*cuda.Table, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.tables[key] == nil {
		table, err := describe()
		if err != nil {
			return nil, err
		}
		g.tables[key] = table
	}
	return g.tables[key], nil
}

// compile translates runs of one model, and fills their tables.
func (g *Device) compile(runs []experiments.Run) (model cuda.Model, jobs []cuda.Run, err error) {
	translated := map[*experiments.Condition]cuda.Run{}
	for _, run := range runs {
		job, known := translated[run.Condition]
		if !known {
			model, job, err = g.translate(run.Condition)
			if err != nil {
				return model, nil, err
			}
			for k, term := range job.Terms {
				if err := term.Compile(g.workers); err != nil {
					return model, nil, fmt.Errorf("reward term %q: %w", run.Condition.Schedule().Terms()[k].Label, err)
				}
			}
			translated[run.Condition] = job
		}
		job.Seed = run.Seed
		jobs = append(jobs, job)
	}
	return model, jobs, model.Oracle.Compile(g.workers)
}
