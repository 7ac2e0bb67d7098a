package experiments

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/devices/choice"
	"github.com/rewardlab/rewardlab/internal/devices/trl"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// This file gives TRL its jobs, for a model that writes text. text_run.go is rewardlab's part in them.

// newJob has the fields that every kind of job has.
func (d *ModelDevice) newJob(kind string, c *Condition, folder string) trl.Job {
	return trl.Job{
		Kind:    kind,
		Source:  d.taskOf(c).Source,
		Device:  d.options.Device,
		Threads: d.options.Threads,
		Launch:  c.settings.Policy.Launch,
		Folder:  folder,
	}
}

func (d *ModelDevice) trainingJob(kind string, run Run, folder string) trl.Job {
	c := run.Condition
	train := c.settings.Train
	job := d.newJob(kind, c, folder)
	job.Options = run.grpoOptions()
	job.Batch = train.Cases * train.NumGenerations
	job.Updates = train.Updates
	job.EvalEvery = c.settings.Eval.Every
	job.EvalEpisodes = c.evalEpisodes()
	if train.normalizesEachTerm() {
		job.Rewards = lo.Map(c.Reward(), func(term rewards.WeightedTerm, _ int) string { return term.Label })
	}
	return job
}

// checkText has Python look at the model's tokenizer, the device and policy.trl.
func (d *ModelDevice) checkText(c *Condition) (choice.Findings, error) {
	if len(c.settings.Policy.Launch) > 0 && strings.Contains(d.options.Device, ":") {
		return choice.Findings{}, fmt.Errorf(
			"--device %s names one GPU, and policy.launch chooses its own; use --device cuda", d.options.Device)
	}
	var outcome trl.Outcome
	err := inScratchFolder(func(folder string) (err error) {
		outcome, err = d.trainingJob(trl.Check, Run{Condition: c}, folder).Run(context.Background(), nil)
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
func (d *ModelDevice) teachText(ctx context.Context, run Run, folder string, stepped func(replayed bool)) error {
	game := dialogue.NewGame(run.Condition.oracle, nil, 0)
	job := d.newJob(trl.Teach, run.Condition, folder)
	job.Batch = run.Condition.settings.Start.batch()
	job.Instructions = game.Instructions()
	courses := run.courses()
	for _, course := range courses {
		for _, episodes := range course.Batches() {
			for _, episode := range episodes {
				job.Conversations = append(job.Conversations, game.Retell(episode[len(episode)-1].Steps()))
			}
		}
	}
	job.Options = run.sftOptions(len(job.Conversations)/job.Batch, len(courses))
	host := &textLesson{checkpoint: readTextCheckpoint(folder), stepped: stepped}
	job.ResumeStep = host.checkpoint.Step
	for range job.ResumeStep {
		stepped(true)
	}
	_, err := job.Run(ctx, host)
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

func (d *ModelDevice) trainText(
	ctx context.Context, run Run, start, folder string, updated func(replayed bool),
) (*results.Record, error) {
	host := newTextRun(run, readTextCheckpoint(folder), updated)
	job := d.trainingJob(trl.Train, run, folder)
	job.Start = start
	job.ResumeStep = host.checkpoint.Step
	outcome, err := job.Run(ctx, host)
	if err != nil {
		return nil, errAt(len(host.record.Updates), err)
	}
	d.hardware = outcome.Hardware
	if warning := host.cutOffWarning(); warning != "" {
		d.progress.warn(warning)
	}
	record := host.finish(outcome.Hardware)
	record.Adapter = filepath.Join(folder, "adapter")
	return record, nil
}

// textEpisodesCloned is about how many episodes a model that writes text plays for its twin.
const textEpisodesCloned = 96

// asWatched returns the condition in which a model plays for its twin: in one process, on the CPU.
func (c *Condition) asWatched() (*Condition, error) {
	if !c.settings.Policy.writesText() {
		return c, nil
	}
	return c.With(func(s *Settings) {
		s.Policy.Launch = nil
		s.Policy.TRL = lo.OmitByKeys(s.Policy.TRL, []string{"use_vllm", "deepspeed", "fsdp", "bf16", "fp16", "tf32"})
		s.Train.Updates = 0
		s.Eval.Cases = textEpisodesCloned / len(c.groups)
		s.Eval.Samples = 1
	})
}

// readTextStart has the model play, and returns its legal moves.
func (d *ModelDevice) readTextStart(ctx context.Context, run Run, start string) (*Episodes, error) {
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
	episodes := &Episodes{}
	for _, e := range host.evaluated {
		actions := lo.FilterMap(e.Turns, func(t dialogue.Turn, _ int) (int, bool) { return t.Action, t.Legal() })
		if len(actions) > 0 {
			episodes.played = append(episodes.played, teacher.Played{Case: e.Case, Actions: actions})
		}
	}
	if len(episodes.played) == 0 {
		return nil, fmt.Errorf("it wrote no legal move in %d episodes, so GRPO would have nothing to learn from; "+
			"give it a start.teacher", len(host.evaluated))
	}
	episodes.sortAndHash()
	return episodes, nil
}
