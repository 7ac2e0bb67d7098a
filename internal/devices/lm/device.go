// Package lm trains a language model: through the package choice if it picks its moves by label, and
// through the package trl if it writes them. It keeps their starts and checkpoints.
package lm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/cores"
	"github.com/rewardlab/rewardlab/internal/base/refusal"
	"github.com/rewardlab/rewardlab/internal/devices/choice"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/results"
)

// Options say where a language model is trained.
type Options struct {
	// Dir is the results folder, which also keeps the starts and the checkpoints.
	Dir string
	// Device is PyTorch's: cpu, which is the default, cuda or cuda:N.
	Device string
	// Threads is how many CPU cores the model may use.
	Threads int
	// SameModel is the user's word that each model is the one that the folder's runs had.
	SameModel bool
	// Progress, if set, is called after each step of a warm start and each update.
	Progress func(Progress)
}

// Device is the [experiments.Device] of the conditions that have a policy.model. It trains one run at a
// time, in Python processes that it starts when it needs them. It serves one call at a time, and
// must be closed.
type Device struct {
	options  Options
	worker   *choice.Worker
	checked  map[string]bool
	known    map[string]knownModel         // of the conditions that have been checked, by their modelKey
	starts   map[string]*teacher.Recording // those that have been read
	hardware string                        // as the last run named it
	progress progressMeter
}

// NewDevice returns a device that has not started its process yet.
func NewDevice(options Options) *Device {
	options.Device = cmp.Or(options.Device, "cpu")
	options.Threads = max(options.Threads, 1)
	return &Device{
		options: options,
		checked: map[string]bool{},
		known:   map[string]knownModel{},
		starts:  map[string]*teacher.Recording{},
	}
}

// Close ends the process.
func (d *Device) Close() {
	if d.worker != nil {
		d.worker.Close()
		d.worker = nil
	}
}

func (d *Device) String() string {
	return fmt.Sprintf("PyTorch on %s, threads: %d", cmp.Or(d.hardware, d.options.Device), d.options.Threads)
}

func (d *Device) startWorker() (err error) {
	if d.worker == nil {
		d.worker, err = choice.Start(d.options.Device, d.options.Threads)
	}
	return err
}

// Check implements [experiments.Device]. It loads the model's tokenizer, and not its weights.
func (d *Device) Check(c *experiments.Condition) error {
	if !c.Settings().Policy.IsModel() {
		return errors.New("this device trains only language models, and policy.model is not set")
	}
	policy := c.Settings().Policy
	if policy.WritesText() {
		if err := dialogue.NewGame(c.Task(), c.Reward(), 0).Check(); err != nil {
			return err
		}
	}
	key := fmt.Sprint(modelKey(c), policy.TRL, policy.Launch)
	if d.checked[key] {
		return nil
	}
	check := lo.Ternary(policy.WritesText(), d.checkText, d.checkChoice)
	findings, err := check(c)
	if err == nil {
		err = d.meet(c, findings)
	}
	d.checked[key] = err == nil
	return err
}

func (d *Device) checkChoice(c *experiments.Condition) (choice.Findings, error) {
	if err := d.startWorker(); err != nil {
		return choice.Findings{}, err
	}
	return d.worker.Check(playerOf(c))
}

// playerOf returns a condition's language model, in its task.
func playerOf(c *experiments.Condition) choice.Player {
	p := c.Settings().Policy
	isAllLinear := slices.Equal(p.LoRA.TargetModules, []string{settings.AllLinear})
	return choice.Player{
		Task:   c.Task(),
		Labels: lo.CoalesceSliceOrEmpty(p.Labels, dialogue.DefaultLabels),
		Source: choice.Source{
			Model:           p.Model,
			Revision:        p.Revision,
			TrustRemoteCode: p.TrustRemoteCode,
			Dtype:           p.Dtype,
			R:               p.LoRA.R,
			Alpha:           p.LoRA.Alpha,
			TargetModules:   lo.Ternary(isAllLinear, nil, p.LoRA.TargetModules),
		},
	}
}

// modelKey is the same for the conditions that give one model the same task. It goes into the id of a
// stored start, so each field is spelt out, in the form that those ids have.
func modelKey(c *experiments.Condition) string {
	const form = "choice.Source{Model:%q, Revision:%q, TrustRemoteCode:false, Dtype:%q, R:%d, Alpha:%v, " +
		"TargetModules:%#v} %q %q"
	s := playerOf(c).Source
	prompt := instructions(c)
	if policy := c.Settings().Policy; policy.WritesText() {
		prompt = fmt.Sprint(prompt, policy.TRL["chat_template_kwargs"])
	}
	version := c.Task().Spec().Version
	return fmt.Sprintf(form, s.Model, s.Revision, s.Dtype, s.R, s.Alpha, s.TargetModules, version, prompt)
}

func instructions(c *experiments.Condition) string {
	if c.Settings().Policy.WritesText() {
		return dialogue.NewGame(c.Task(), nil, 0).Instructions()
	}
	return playerOf(c).Form().Instructions()
}

// Train implements [experiments.Device]. It takes the runs model by model, so that each is loaded once.
func (d *Device) Train(
	ctx context.Context, runs []experiments.Run, finished func(experiments.Run, *results.Record, error),
) error {
	d.progress = d.planProgress(runs)
	byModel := lo.PartitionBy(runs, func(r experiments.Run) string { return fmt.Sprint(playerOf(r.Condition).Source) })
	for _, run := range slices.Concat(byModel...) {
		record, err := cores.Guard(func() (*results.Record, error) { return d.train(ctx, run) })
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, choice.ErrBroken), errors.Is(err, refusal.Err), errors.Is(err, errModelEdited):
			return fmt.Errorf("%v: %w", run, err)
		}
		finished(run, record, err)
	}
	return ctx.Err()
}

// train returns a record whose adapter lies in the run's folder of checkpoints, until it is stored.
func (d *Device) train(ctx context.Context, run experiments.Run) (record *results.Record, err error) {
	c := run.Condition
	if err := d.checkUnchanged(c); err != nil {
		return nil, err
	}
	release, err := d.prepareFor(ctx, c)
	if err != nil {
		return nil, err
	}
	defer release()
	start, err := d.warmStart(ctx, run)
	if err != nil {
		return nil, fmt.Errorf("warm start: %w", err)
	}
	folder := records.CheckpointDir(d.options.Dir, run.ID())
	if err := d.claimCheckpoints(c, folder, c.Reward()); err != nil {
		return nil, err
	}
	count := func() func(replayed bool) {
		return d.progress.count(run.String()+": update", c.Settings().Train.Updates, updateCost)
	}
	if c.Settings().Policy.WritesText() {
		run, release, err := run.Open(1)
		if err != nil {
			return nil, err
		}
		defer release()
		return d.trainText(ctx, run, start, folder, count())
	}
	err = d.withCheckpoints(run, start, folder, func(run experiments.Run, policy *choice.Policy) (err error) {
		updated := count()
		var final agent.Policy
		record, final, err = run.Train(ctx, policy, policy.Device(), func() { updated(d.worker.Replayed) })
		if err != nil {
			return err
		}
		record.Adapter = filepath.Join(folder, "adapter")
		return final.(*choice.Policy).Save(record.Adapter)
	})
	return record, err
}

// prepareFor starts the worker, which dies if ctx ends before release is called. For a model that
// writes text it ends the worker instead, whose memory TRL will need.
func (d *Device) prepareFor(ctx context.Context, c *experiments.Condition) (release func() bool, err error) {
	if c.Settings().Policy.WritesText() {
		d.Close()
		return func() bool { return true }, nil
	}
	if err := d.startWorker(); err != nil {
		return nil, err
	}
	return d.worker.KillWith(ctx), nil
}

// withCheckpoints gives work a policy that begins as a stored start, or without one as the model
// came. Work that was stopped earlier catches up from its checkpoint in the folder. If it does not
// repeat itself, as it may not under a random reward function, it begins again.
func (d *Device) withCheckpoints(
	run experiments.Run, start, folder string, work func(open experiments.Run, policy *choice.Policy) error,
) error {
	checkpoint := filepath.Join(folder, "checkpoint.pt")
	attempt := func() error {
		open, release, err := run.Open(1)
		if err != nil {
			return err
		}
		defer release()
		policy, err := d.open(open, start, checkpoint)
		if err != nil {
			return err
		}
		return work(open, policy)
	}
	err := attempt()
	if !errors.Is(err, choice.ErrStale) {
		return err
	}
	d.progress.warn(fmt.Sprintf("%v begins again: %v", run, err))
	if err := os.Remove(checkpoint); err != nil {
		return err
	}
	return attempt()
}

func (d *Device) open(run experiments.Run, start, checkpoint string) (*choice.Policy, error) {
	c := run.Condition
	policy, err := d.worker.Open(d.pinned(c), choice.Session{
		Start:            start,
		Seed:             run.Seed,
		Checkpoint:       checkpoint,
		MicroBatchTokens: c.Settings().Policy.MicroBatchTokens,
	})
	if err == nil {
		d.hardware = policy.Device()
	}
	return policy, err
}
