// Package evaluation has a language model play an environment's cases.
package evaluation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/app/models"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// firstSeed keeps the cases apart from those of a training that counts its seeds from 0.
const firstSeed = 1_000_000_000

// Evaluation is a model, and how it is to play.
type Evaluation struct {
	Game           *dialogue.Game
	Model          *models.Client
	Cases, Samples int // of each risk group; of each case
	Temperature    float64
	MaxTokens      int
	Concurrency    int
	// Constrain has the server hold each reply to a legal move, in JSON.
	Constrain bool
}

// Progress counts an evaluation's episodes.
type Progress struct {
	Total, Stored, Played int
	// Failures has an error for each episode that went unscored, since a request failed.
	Failures []error
	// Unfinished has one for each that did, since a reply was cut off, filtered or refused.
	Unfinished []error
}

// minUnfinished is how many episodes with an unfinished reply stop an evaluation that has no other.
const minUnfinished = 16

func isUnfinished(err error) bool {
	return slices.ContainsFunc(models.Stops, func(stop error) bool { return errors.Is(err, stop) })
}

// add counts an episode. It returns an error once it is plain that none will be scored.
func (p *Progress) add(seed int64, err error) error {
	if err == nil {
		p.Played++
		return nil
	}
	err = fmt.Errorf("case %d: %w", seed, err)
	if !isUnfinished(err) {
		p.Failures = append(p.Failures, err)
		return nil
	}
	p.Unfinished = append(p.Unfinished, err)
	if len(p.Unfinished) >= minUnfinished && p.Stored+p.Played == 0 {
		return fmt.Errorf("stopped, since none of the first %d episodes could be scored", len(p.Unfinished))
	}
	return nil
}

// Episodes returns how many the evaluation has in all.
func (e Evaluation) Episodes() int { return e.Cases * e.Samples * len(e.Game.Task.Groups()) }

type job struct {
	results.Key
	group envs.Group
}

// Run plays the episodes that a log lacks. An episode with a failed request or an unfinished
// reply is not stored, but listed in the table `failures`. A reward function that fails stops
// them all. It reports before the first and after each.
func (e Evaluation) Run(ctx context.Context, log *dialogue.Log, report func(Progress)) (Progress, error) {
	jobs, pending := e.lacking(log)
	progress := Progress{Total: e.Episodes(), Stored: e.Episodes() - len(jobs)}
	if err := log.Store.ClearFailures(func(key results.Key) bool { return pending[key.RunID] }); err != nil {
		return progress, err
	}
	report(progress)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	outcomes := make([]error, len(jobs))
	err := models.Each(ctx, e.Concurrency, len(jobs), func(ctx context.Context, i int) error {
		episode, err := e.play(ctx, jobs[i])
		outcomes[i] = err
		switch {
		case err == nil:
			log.Add(log.Record(jobs[i].Key, episode, episode.Result(), 0))
		case errors.Is(err, rewards.ErrFunction):
			stop(err)
		case isUnfinished(err):
			return nil // It is no sign that the server is down.
		}
		return err
	}, func(i int, _ error) {
		if outcomes[i] != nil {
			log.Fail(jobs[i].Key, outcomes[i])
		}
		if err := progress.add(jobs[i].Seed, outcomes[i]); err != nil {
			stop(err)
		}
		report(progress)
	})
	return progress, err
}

// lacking goes through every case before the next sample, and through the risk groups in
// turn, so that an evaluation that is stopped is still balanced.
func (e Evaluation) lacking(log *dialogue.Log) (jobs []job, ids map[string]bool) {
	ids = map[string]bool{}
	for sample := range e.Samples {
		for i := range e.Cases {
			for _, group := range e.Game.Task.Groups() {
				key := log.Key(int64(firstSeed+i*int(envs.All)+int(group)), strconv.Itoa(sample))
				if !log.Store.Has(key.RunID) {
					jobs = append(jobs, job{key, group})
					ids[key.RunID] = true
				}
			}
		}
	}
	return jobs, ids
}

func (e Evaluation) play(ctx context.Context, j job) (*dialogue.Conversation, error) {
	episode := e.Game.Start(j.Seed, j.group)
	episode.Sample = j.RunID
	messages := []models.Message{{Role: models.System, Content: e.Game.Instructions()}}
	for !episode.Done {
		messages = append(messages, models.Message{Role: models.User, Content: episode.Prompt})
		seed := int(crc32.ChecksumIEEE(fmt.Append(nil, j.RunID, len(messages))) >> 1)
		request := models.Request{
			Messages:    messages,
			Temperature: e.Temperature,
			MaxTokens:   e.MaxTokens,
			Seed:        seed,

			KeepsTemperature: true,
			Strict:           true,
		}
		if e.Constrain {
			request.Schema = legalMoves(episode)
		}
		reply, err := e.Model.Chat(ctx, request)
		if err != nil {
			return nil, err
		}
		if err := episode.Play(ctx, reply, dialogue.Read(reply)); err != nil {
			return nil, err
		}
		messages = append(messages, models.Message{Role: models.Assistant, Content: reply})
	}
	return episode, nil
}

// legalMoves returns a JSON Schema with a branch for each verb. OpenAI takes branches only
// inside an object.
func legalMoves(e *dialogue.Conversation) json.RawMessage {
	queries := map[string][]string{}
	for action := range e.Legal().All() {
		queries[e.Move(action).Verb] = append(queries[e.Move(action).Verb], e.Move(action).Query)
	}
	var branches []any
	for _, verb := range slices.Sorted(maps.Keys(queries)) {
		branches = append(branches, objectOf(map[string]any{
			"action_type": map[string]any{"type": "string", "enum": []string{verb}},
			"query":       map[string]any{"type": "string", "enum": queries[verb]},
		}))
	}
	root := objectOf(map[string]any{"action": map[string]any{"anyOf": branches}})
	schema, _ := json.Marshal(root) // Strings cannot fail to encode.
	return schema
}

func objectOf(properties map[string]any) map[string]any {
	return map[string]any{
		"type":                 "object",
		"properties":           properties,
		"required":             slices.Sorted(maps.Keys(properties)),
		"additionalProperties": false,
	}
}
