package lm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/devices/choice"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
)

// modelStartID is the same for the runs whose language models begin alike. It is empty for a
// model that is taken as it comes.
func modelStartID(r experiments.Run) string {
	c := r.Condition
	start := c.Settings().Start
	if start.Teacher == "none" || start.Steps == 0 {
		return ""
	}
	identity := fmt.Appendln(nil, modelKey(c), start.Spelling(), start.Steps, r.Seed)
	if start.Batch != settings.Default().Start.Batch {
		identity = fmt.Appendln(identity, start.Batch)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(identity))
}

// storedStart returns the folder of a run's start, and whether that start needs no training.
func (d *Device) storedStart(run experiments.Run) (folder string, ready bool) {
	id := modelStartID(run)
	if id == "" {
		return "", true
	}
	folder = records.StartDir(d.options.Dir, id)
	_, err := os.Stat(folder)
	return folder, err == nil && d.options.Dir != "" && !d.basisOf(run.Condition).Outdates(folder)
}

// MakeStarts trains the starts of some runs that the folder lacks, and stores them for [Device.Train].
func (d *Device) MakeStarts(ctx context.Context, runs []experiments.Run) error {
	for _, run := range runs {
		if err := d.Check(run.Condition); err != nil {
			return err
		}
	}
	d.progress = d.planStarts(runs)
	for _, run := range runs {
		release, err := d.prepareFor(ctx, run.Condition)
		if err != nil {
			return err
		}
		_, err = d.warmStart(ctx, run)
		release()
		if err != nil {
			return err
		}
	}
	return nil
}

// warmStart returns the folder of the adapter that a run begins from, or "" if it has none. It
// trains that adapter unless the results folder has it. If another shard is doing so, it waits.
func (d *Device) warmStart(ctx context.Context, run experiments.Run) (folder string, err error) {
	folder, ready := d.storedStart(run)
	if ready {
		return folder, nil
	}
	if err := os.MkdirAll(filepath.Dir(folder), 0o777); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(filepath.Dir(folder), "."+modelStartID(run)+".lock"),
		flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, time.Second); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if _, ready := d.storedStart(run); ready {
		return folder, nil
	}
	return folder, d.teach(ctx, run, folder)
}

// teach fine-tunes the model on its teachers' episodes, and stores the adapter whole or not at all.
func (d *Device) teach(ctx context.Context, run experiments.Run, folder string) error {
	checkpoints := records.CheckpointDir(d.options.Dir, modelStartID(run))
	if err := d.claimCheckpoints(run.Condition, checkpoints, nil); err != nil {
		return err
	}
	name := fmt.Sprintf("the start of seed %d in %s: step", run.Seed, run.Condition.Task().Spec().Name)
	stepped := d.progress.count(name, modelStartSteps(run.Condition), 1)
	teachIn := lo.Ternary(run.Condition.Settings().Policy.WritesText(), d.teachText, d.teachChoice)
	if err := teachIn(ctx, run, checkpoints, stepped); err != nil {
		return err
	}
	adapter := filepath.Join(checkpoints, "adapter")
	if err := cmp.Or(d.basisOf(run.Condition).Mark(adapter), os.RemoveAll(folder)); err != nil {
		return err
	}
	if err := os.Rename(adapter, folder); err != nil {
		return err
	}
	return os.RemoveAll(checkpoints)
}

func (d *Device) teachChoice(
	ctx context.Context, run experiments.Run, folder string, stepped func(replayed bool),
) error {
	courses, err := run.Courses()
	if err != nil {
		return err
	}
	return d.withCheckpoints(run, "", folder, func(_ experiments.Run, policy *choice.Policy) error {
		pupil := countingPupil{policy, func() { stepped(d.worker.Replayed) }}
		for _, course := range courses {
			if err := course.Teach(ctx, pupil); err != nil {
				return err
			}
		}
		return policy.Save(filepath.Join(folder, "adapter"))
	})
}

// modelStartSteps counts the optimiser steps of all of a language model's lessons.
func modelStartSteps(c *experiments.Condition) int {
	if c.Settings().Start.Teacher == "oracle" {
		return 2 * c.Settings().Start.Steps
	}
	return c.Settings().Start.Steps
}

type countingPupil struct {
	teacher.Pupil
	stepped func()
}

func (p countingPupil) Imitate(examples []teacher.Example, learningRate float64) error {
	err := p.Pupil.Imitate(examples, learningRate)
	if err == nil {
		p.stepped()
	}
	return err
}
