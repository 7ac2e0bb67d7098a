package experiments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/devices/choice"
	"github.com/rewardlab/rewardlab/internal/devices/trl"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/results"
)

// ModelOptions say where a language model is trained.
type ModelOptions struct {
	// Dir is the results folder, which also keeps the starts and the checkpoints.
	Dir string
	// Device is PyTorch's: cpu, which is the default, cuda or cuda:N.
	Device string
	// Threads is how many CPU cores the model may use.
	Threads int
	// SameModel is the user's word that each model is the one that the folder's runs had.
	SameModel bool
	// Progress, if set, is called after each step of a warm start and each update.
	Progress func(ModelProgress)
}

// ModelDevice is the [Device] of the conditions that have a policy.model. It trains one run at a
// time, in Python processes that it starts when it needs them. It serves one call at a time, and
// must be closed.
type ModelDevice struct {
	options  ModelOptions
	worker   *choice.Worker
	checked  map[string]bool
	known    map[string]knownModel // of the conditions that have been checked, by their modelKey
	starts   map[string]*Episodes  // those that have been read
	hardware string                // as the last run named it
	progress modelProgress
}

var errNeedsModelDevice = errors.New(
	"this device trains only the compact network: give policy.model to the whole study or, in Go, use a ModelDevice")

// NewModelDevice returns a device that has not started its process yet.
func NewModelDevice(options ModelOptions) *ModelDevice {
	options.Device = cmp.Or(options.Device, "cpu")
	options.Threads = max(options.Threads, 1)
	return &ModelDevice{
		options: options,
		checked: map[string]bool{},
		known:   map[string]knownModel{},
		starts:  map[string]*Episodes{},
	}
}

// Close ends the process.
func (d *ModelDevice) Close() {
	if d.worker != nil {
		d.worker.Close()
		d.worker = nil
	}
}

func (d *ModelDevice) String() string {
	return fmt.Sprintf("PyTorch on %s, threads: %d", cmp.Or(d.hardware, d.options.Device), d.options.Threads)
}

func (d *ModelDevice) startWorker() (err error) {
	if d.worker == nil {
		d.worker, err = choice.Start(d.options.Device, d.options.Threads)
	}
	return err
}

// Check implements [Device]. It loads the model's tokenizer, and not its weights.
func (d *ModelDevice) Check(c *Condition) error {
	if !c.settings.Policy.IsModel() {
		return errors.New("a ModelDevice trains only language models, and policy.model is not set")
	}
	policy := c.settings.Policy
	if policy.writesText() {
		if err := dialogue.NewGame(c.oracle, c.Reward(), 0).Check(); err != nil {
			return err
		}
	}
	key := fmt.Sprint(c.modelKey(), policy.TRL, policy.Launch)
	if d.checked[key] {
		return nil
	}
	check := lo.Ternary(policy.writesText(), d.checkText, d.checkChoice)
	findings, err := check(c)
	if err == nil {
		err = d.meet(c, findings)
	}
	d.checked[key] = err == nil
	return err
}

func (d *ModelDevice) checkChoice(c *Condition) (choice.Findings, error) {
	if err := d.startWorker(); err != nil {
		return choice.Findings{}, err
	}
	return d.worker.Check(c.task())
}

// modelKey is the same for the conditions that give one model the same task.
func (c *Condition) modelKey() string {
	task := c.task()
	task.Source.TrustRemoteCode = false
	prompt := c.instructions()
	if policy := c.settings.Policy; policy.writesText() {
		prompt = fmt.Sprint(prompt, policy.TRL["chat_template_kwargs"])
	}
	return fmt.Sprintf("%#v %q %q", task.Source, c.spec.Version, prompt)
}

func (c *Condition) instructions() string {
	if c.settings.Policy.writesText() {
		return dialogue.NewGame(c.oracle, nil, 0).Instructions()
	}
	return c.task().Form().Instructions()
}

// Train implements [Device]. It takes the runs model by model, so that each is loaded once.
func (d *ModelDevice) Train(ctx context.Context, runs []Run, finished func(Run, *results.Record, error)) error {
	d.progress = d.planProgress(runs)
	byModel := lo.PartitionBy(runs, func(r Run) string { return fmt.Sprint(r.Condition.task().Source) })
	for _, run := range slices.Concat(byModel...) {
		record, err := guarded(func() (*results.Record, error) { return d.train(ctx, run) })
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, choice.ErrBroken), errors.Is(err, choice.ErrRefused), errors.Is(err, trl.ErrRefused),
			errors.Is(err, errModelEdited):
			return fmt.Errorf("%v: %w", run, err)
		}
		finished(run, record, err)
	}
	return ctx.Err()
}

// train returns a record whose adapter lies in the run's folder of checkpoints, until it is stored.
func (d *ModelDevice) train(ctx context.Context, run Run) (record *results.Record, err error) {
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
	folder := results.CheckpointDir(d.options.Dir, run.ID())
	if err := d.claimCheckpoints(c, folder, c.Reward()); err != nil {
		return nil, err
	}
	count := func() func(replayed bool) {
		return d.progress.count(run.String()+": update", c.settings.Train.Updates, updateCost)
	}
	if c.settings.Policy.writesText() {
		run, release := run.withOwnFunctions()
		defer release()
		return d.trainText(ctx, run, start, folder, count())
	}
	err = d.withCheckpoints(run, start, folder, func(policy *choice.Policy) (err error) {
		run, release := run.withOwnFunctions()
		defer release()
		t := newTrainer(run, policy)
		updated := count()
		t.updated = func() { updated(d.worker.Replayed) }
		record, err = t.train(ctx, policy.Device())
		if err != nil {
			return err
		}
		record.Weights = t.evaluator.tree.tensors()
		record.Adapter = filepath.Join(folder, "adapter")
		return t.policy.(*choice.Policy).Save(record.Adapter) // A later stage has a clone.
	})
	return record, err
}

// prepareFor starts the worker, which dies if ctx ends before release is called. For a model that
// writes text it ends the worker instead, whose memory TRL will need.
func (d *ModelDevice) prepareFor(ctx context.Context, c *Condition) (release func() bool, err error) {
	if c.settings.Policy.writesText() {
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
func (d *ModelDevice) withCheckpoints(run Run, start, folder string, work func(*choice.Policy) error) error {
	checkpoint := filepath.Join(folder, "checkpoint.pt")
	attempt := func() error {
		policy, err := d.open(run, start, checkpoint)
		if err != nil {
			return err
		}
		return work(policy)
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

func (d *ModelDevice) open(run Run, start, checkpoint string) (*choice.Policy, error) {
	c := run.Condition
	policy, err := d.worker.Open(d.taskOf(c), choice.Session{
		Start:            start,
		Seed:             run.Seed,
		Checkpoint:       checkpoint,
		MicroBatchTokens: c.settings.Policy.microBatchTokens(),
	})
	if err == nil {
		d.hardware = policy.Device()
	}
	return policy, err
}
