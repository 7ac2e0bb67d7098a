package rubrics

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/configs"
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// Source is what a user names to have rubrics written for it, or judged on it: a file of
// JSON Lines, a folder that `eval` or `serve` has filled, or an environment.
type Source struct {
	Name string
	Envs []envs.Env // those written in Go, which Name or its folder may mean
}

// IsLines tells a file of JSON Lines from a built-in, a folder, a study or an environment.
func IsLines(name string) bool {
	switch filepath.Ext(name) {
	case ".jsonl", ".ndjson":
		return true
	case ".yaml", ".yml", ".json":
		return false
	}
	info, err := os.Stat(name)
	return err == nil && !info.IsDir() && !slices.Contains(configs.AllNames(), name)
}

// Dialogues returns the dialogues that need a rubric.
func (s Source) Dialogues(ctx context.Context) ([]Dialogue, error) {
	if IsLines(s.Name) {
		examples, err := ReadExamples(s.Name, false)
		return Dialogues(examples), err
	}
	episodes, err := s.episodes(ctx, 1)
	return EpisodeDialogues(episodes), err
}

// Responses returns what is to be judged by the examples' rubrics. Of an environment, it
// scripts so many samples for each family and hidden state.
func (s Source) Responses(ctx context.Context, examples []Example, samples int) ([]Response, error) {
	if IsLines(s.Name) {
		return ReadResponses(s.Name, examples)
	}
	return s.episodes(ctx, samples)
}

// episodes reads the transcripts in a results folder, or scripts those of an environment.
func (s Source) episodes(ctx context.Context, samples int) ([]Response, error) {
	info, err := os.Stat(s.Name)
	if err == nil && info.IsDir() && !slices.Contains(configs.AllNames(), s.Name) {
		return s.storedEpisodes(ctx)
	}
	env, _, err := sweep.FindEnv(s.Name, s.Envs...)
	if err != nil {
		return nil, err
	}
	game, err := unpaidGame(env)
	if err != nil {
		return nil, err
	}
	return Scripted(ctx, game, samples)
}

func (s Source) storedEpisodes(ctx context.Context) ([]Response, error) {
	manifest, err := records.ReadManifest(s.Name)
	if err != nil {
		return nil, err
	}
	var played []string // the environments that a language model has played
	if manifest.Unit == records.ByCase {
		played = lo.UniqMap(manifest.Conditions, func(c records.Condition, _ int) string { return c.Env })
	}
	var all []Response
	for _, name := range played {
		env, err := sweep.StoredEnv(s.Name, name, s.Envs...)
		if err != nil {
			return nil, err
		}
		game, err := unpaidGame(env)
		if err != nil {
			return nil, err
		}
		if manifest.OnHeldOutRows(name) {
			game.Task = game.Task.HeldOut()
		}
		episodes, err := Stored(ctx, s.Name, game)
		if err != nil {
			return nil, err
		}
		all = append(all, episodes...)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no transcripts; `eval` and `serve` store them", s.Name)
	}
	return all, nil
}

// unpaidGame is an environment's text form with no reward, which is all that a transcript needs.
func unpaidGame(env envs.Env) (*dialogue.Game, error) {
	task, err := oracles.NewTask(env)
	if err != nil {
		return nil, err
	}
	return dialogue.NewGame(task, nil, 0), nil
}

// FromStudy returns the criteria of a study's first rubric term, or nil if it has none.
func FromStudy(study *sweep.Study) ([]Example, error) {
	for _, c := range study.Conditions {
		term, found := lo.Find(c.Reward(), func(term rewards.WeightedTerm) bool { return term.Rubric != nil })
		if found {
			return FromTerm(dialogue.NewGame(c.Task(), c.Reward(), c.Settings().Eval.Tolerance), term.Rubric)
		}
	}
	return nil, nil
}
