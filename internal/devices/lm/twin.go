package lm

import (
	"context"
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
)

// clonedEpisodes is how many episodes a language model plays for its twin to learn from.
const clonedEpisodes = 256

// ReadStart returns how a run's language model plays before any update, for a compact network
// to clone. It returns nil if that start would have to be trained first.
func (d *Device) ReadStart(ctx context.Context, run experiments.Run) (*teacher.Recording, error) {
	if _, ready := d.storedStart(run); !ready {
		return nil, nil
	}
	c, err := asWatched(run.Condition)
	if err != nil {
		return nil, err
	}
	run.Condition = c
	if err := d.Check(c); err != nil {
		return nil, err
	}
	start, ready := d.storedStart(run) // Only now is it known whether that start is of this model.
	if !ready {
		return nil, nil
	}
	key := modelKey(c) + start
	if d.starts[key] != nil {
		return d.starts[key], nil
	}
	release, err := d.prepareFor(ctx, c)
	if err != nil {
		return nil, err
	}
	defer release()
	read := lo.Ternary(c.Settings().Policy.WritesText(), d.readTextStart, d.readChoiceStart)
	d.starts[key], err = read(ctx, run, start)
	return d.starts[key], err
}

// readChoiceStart has the model play, and returns its probabilities at each of its decisions.
func (d *Device) readChoiceStart(_ context.Context, run experiments.Run, start string) (*teacher.Recording, error) {
	run, release, err := run.Open(1)
	if err != nil {
		return nil, err
	}
	defer release()
	c := run.Condition
	policy, err := d.open(run, start, "")
	if err != nil {
		return nil, err
	}

	played := c.NewRollout(clonedEpisodes)
	var source philox.Source
	for i := range clonedEpisodes {
		address := philox.Address{Seed: run.Seed, Stream: philox.NoviceCases, Case: i}
		drawn := c.Task().Draw(envs.All, source.Seek(address))
		address.Stream = philox.NoviceActions
		played.Add(drawn, agent.Joint, address, 1)
	}
	watched := &watchedActor{Actor: policy, questions: c.Task().Spec().Questions()}
	if err := played.Play(watched, rollout.Options{Temperature: 1}); err != nil {
		return nil, err
	}
	return teacher.Distilled(fmt.Sprint("model:", len(d.starts)), c.Task().Sight(), watched.shown), nil
}

// watchedActor keeps an actor's probabilities at every decision that it makes.
type watchedActor struct {
	agent.Actor
	questions envs.Set
	shown     []teacher.Demonstration
}

func (a *watchedActor) Predict(views []agent.View, rows []int32) error {
	if err := a.Actor.Predict(views, rows); err != nil {
		return err
	}
	a.shown = append(a.shown, teacher.Distil(a.Actor, views, rows, a.questions)...)
	return nil
}
