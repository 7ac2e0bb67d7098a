package lm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/devices/choice"
	"github.com/rewardlab/rewardlab/internal/devices/trl"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// This file gives TRL its jobs, for a model that writes text. text_run.go is rewardlab's part in them.

// newJob has the fields that every kind of job has.
func (d *Device) newJob(kind string, c *experiments.Condition, folder string) trl.Job {
	return trl.Job{
		Kind:    kind,
		Source:  d.pinned(c).Source,
		Device:  d.options.Device,
		Threads: d.options.Threads,
		Launch:  c.Settings().Policy.Launch,
		Folder:  folder,
	}
}

func (d *Device) trainingJob(kind string, run experiments.Run, folder string) trl.Job {
	c := run.Condition
	train := c.Settings().Train
	job := d.newJob(kind, c, folder)
	job.Options = grpoOptions(run)
	job.Batch = train.Cases * train.NumGenerations
	job.Updates = train.Updates
	job.EvalEvery = c.Settings().Eval.Every
	job.EvalEpisodes = len(run.EvalCases()) * c.Settings().Eval.Samples
	if train.NormalizesEachTerm() {
		job.Rewards = lo.Map(c.Reward(), func(term rewards.WeightedTerm, _ int) string { return term.Label })
	}
	return job
}

// checkText has Python look at the model's tokenizer, the device and policy.trl.
func (d *Device) checkText(c *experiments.Condition) (choice.Findings, error) {
	if len(c.Settings().Policy.Launch) > 0 && strings.Contains(d.options.Device, ":") {
		return choice.Findings{}, fmt.Errorf(
			"--device %s names one GPU, and policy.launch chooses its own; use --device cuda", d.options.Device)
	}
	var outcome trl.Outcome
	err := inScratchFolder(func(folder string) (err error) {
		outcome, err = d.trainingJob(trl.Check, experiments.Run{Condition: c}, folder).Run(context.Background(), nil)
		return err
	})
	return outcome.Findings, err
}

func inScratchFolder(work func(folder string) error) error {
	folder, err := os.MkdirTemp("", "rewardlab")
	if err != nil {
		return err
	}
	return errors.Join(work(folder), os.RemoveAll(folder))
}

// teachText fine-tunes the model on the same episodes as one that picks its moves by label.
func (d *Device) teachText(ctx context.Context, run experiments.Run, folder string, stepped func(replayed bool)) error {
	game := dialogue.NewGame(run.Condition.Task(), nil, 0)
	job := d.newJob(trl.Teach, run.Condition, folder)
	job.Batch = run.Condition.Settings().Start.Batch
	job.Instructions = game.Instructions()
	courses, err := run.Courses()
	if err != nil {
		return err
	}
	for _, course := range courses {
		for _, episodes := range course.Batches() {
			for _, episode := range episodes {
				job.Conversations = append(job.Conversations, game.Retell(episode[len(episode)-1].Steps()))
			}
		}
	}
	job.Options = sftOptions(run, len(job.Conversations)/job.Batch, len(courses))
	host := &textLesson{checkpoint: readTextCheckpoint(folder), stepped: stepped}
	job.ResumeStep = host.checkpoint.Step
	for range job.ResumeStep {
		stepped(true)
	}
	_, err = job.Run(ctx, host)
	return err
}

// textLesson is the [trl.Host] of a warm start, which plays no episodes.
type textLesson struct {
	trl.Host
	checkpoint textCheckpoint
	stepped    func(replayed bool)
}

func (l *textLesson) Logged(trl.Metrics) error {
	l.stepped(false)
	return nil
}

func (l *textLesson) Saved(step int) error {
	l.checkpoint.Step = step
	return l.checkpoint.write()
}

func (d *Device) trainText(
	ctx context.Context, run experiments.Run, start, folder string, updated func(replayed bool),
) (*results.Record, error) {
	host := newTextRun(run, readTextCheckpoint(folder), updated)
	job := d.trainingJob(trl.Train, run, folder)
	job.Start = start
	job.ResumeStep = host.checkpoint.Step
	outcome, err := job.Run(ctx, host)
	if err != nil {
		return nil, experiments.ErrAt(len(host.record.Updates), err)
	}
	d.hardware = outcome.Hardware
	if warning := host.cutOffWarning(); warning != "" {
		d.progress.warn(warning)
	}
	record, err := host.record.Finish(nil, outcome.Hardware, time.Since(host.began))
	record.Adapter = filepath.Join(folder, "adapter")
	return record, err
}

// textEpisodesCloned is about how many episodes a model that writes text plays for its twin.
const textEpisodesCloned = 96

// asWatched returns the condition in which a model plays for its twin: in one process, on the CPU.
func asWatched(c *experiments.Condition) (*experiments.Condition, error) {
	if !c.Settings().Policy.WritesText() {
		return c, nil
	}
	return c.With(func(s *settings.Settings) {
		s.Policy.Launch = nil
		s.Policy.TRL = lo.OmitByKeys(s.Policy.TRL, []string{"use_vllm", "deepspeed", "fsdp", "bf16", "fp16", "tf32"})
		s.Train.Updates = 0
		s.Eval.Cases = textEpisodesCloned / len(c.Task().Groups())
		s.Eval.Samples = 1
	})
}

// readTextStart has the model play, and returns its legal moves.
func (d *Device) readTextStart(ctx context.Context, run experiments.Run, start string) (*teacher.Recording, error) {
	host := newTextRun(run, textCheckpoint{}, nil)
	err := inScratchFolder(func(folder string) error {
		job := d.trainingJob(trl.Train, run, folder)
		job.Start = start
		_, err := job.Run(ctx, host)
		return err
	})
	if err != nil {
		return nil, err
	}
	episodes := lo.FilterMap(host.evaluated, func(e trl.Played, _ int) (envs.Episode, bool) {
		return e.Episode, len(e.Actions) > 0
	})
	if len(episodes) == 0 {
		return nil, fmt.Errorf("it wrote no legal move in %d episodes, so GRPO would have nothing to learn from; "+
			"give it a start.teacher", len(host.evaluated))
	}
	return teacher.Record("", episodes), nil
}
