package experiments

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

	"github.com/rewardlab/rewardlab/internal/devices/choice"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/results"
)

// modelStartID is the same for the runs whose language models begin alike. It is empty for a
// model that is taken as it comes.
func (r Run) modelStartID() string {
	c := r.Condition
	start := c.settings.Start
	if start.Teacher == "none" || start.Steps == 0 {
		return ""
	}
	identity := fmt.Appendln(nil, c.modelKey(), start.spelling(), start.Steps, r.Seed)
	if start.Batch != nil {
		identity = fmt.Appendln(identity, *start.Batch)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(identity))
}

// storedStart returns the folder of a run's start, and whether that start needs no training.
func (d *ModelDevice) storedStart(run Run) (folder string, ready bool) {
	id := run.modelStartID()
	if id == "" {
		return "", true
	}
	folder = results.StartDir(d.options.Dir, id)
	_, err := os.Stat(folder)
	return folder, err == nil && d.options.Dir != "" && !d.basisOf(run.Condition).Outdates(folder)
}

// MakeStarts trains the starts of some runs that the folder lacks, and stores them for [ModelDevice.Train].
func (d *ModelDevice) MakeStarts(ctx context.Context, runs []Run) error {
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
func (d *ModelDevice) warmStart(ctx context.Context, run Run) (folder string, err error) {
	folder, ready := d.storedStart(run)
	if ready {
		return folder, nil
	}
	if err := os.MkdirAll(filepath.Dir(folder), 0o777); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(filepath.Dir(folder), "."+run.modelStartID()+".lock"),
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
func (d *ModelDevice) teach(ctx context.Context, run Run, folder string) error {
	checkpoints := results.CheckpointDir(d.options.Dir, run.modelStartID())
	if err := d.claimCheckpoints(run.Condition, checkpoints, nil); err != nil {
		return err
	}
	name := fmt.Sprintf("the start of seed %d in %s: step", run.Seed, run.Condition.spec.Name)
	stepped := d.progress.count(name, run.Condition.modelStartSteps(), 1)
	teachIn := lo.Ternary(run.Condition.settings.Policy.writesText(), d.teachText, d.teachChoice)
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

func (d *ModelDevice) teachChoice(ctx context.Context, run Run, folder string, stepped func(replayed bool)) error {
	return d.withCheckpoints(run, "", folder, func(policy *choice.Policy) error {
		pupil := countingPupil{policy, func() { stepped(d.worker.Replayed) }}
		for _, course := range run.courses() {
			if err := course.Teach(ctx, pupil); err != nil {
				return err
			}
		}
		return policy.Save(filepath.Join(folder, "adapter"))
	})
}

func (r Run) courses() []teacher.Course {
	return lo.Map(r.lessons(), func(l lesson, _ int) teacher.Course {
		return teacher.Course{Shown: l.shown, Steps: l.steps, Batch: r.Condition.settings.Start.batch(), Draws: l.draws}
	})
}

// modelStartSteps counts the optimiser steps of all of a language model's lessons.
func (c *Condition) modelStartSteps() int {
	if c.settings.Start.Teacher == "oracle" {
		return 2 * c.settings.Start.Steps
	}
	return c.settings.Start.Steps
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
