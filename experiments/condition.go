package experiments

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/train/compact"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/network"
	"github.com/rewardlab/rewardlab/internal/train/schedule"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// Condition is a task with checked settings: all of a run but its seed. It is safe for concurrent use.
type Condition struct {
	label    string
	arm      string
	settings settings.Settings
	encoded  string // the settings as JSON

	task   *oracles.Task
	env    envs.Env // nil if it is live
	spec   *envs.Spec
	groups []envs.Group // the risk groups that have cases

	shape     network.Shape
	schedule  schedule.Schedule
	metrics   rewards.Reward // the study's own
	estimator estimator.Traits
}

// NewCondition checks settings against a task. The label and the arm's name go into the rows of its runs.
func NewCondition(label, arm string, task *oracles.Task, given settings.Settings) (*Condition, error) {
	given = given.Canonical()
	spec := task.Spec()
	if err := given.Check(spec); err != nil {
		return nil, err
	}
	metrics := lo.Map(spec.Metrics, func(metric envs.Metric, _ int) string { return metric.Name })
	if err := comparison.CheckOwnMetrics(metrics); err != nil {
		return nil, fmt.Errorf("%s: %w", spec.Name, err)
	}
	if err := task.RefuseLive("text"); err != nil && given.Policy.WritesText() {
		return nil, document.At("policy", "moves").Errorf("%v; there a model picks its moves, by choice", err)
	}
	c := &Condition{
		label:     label,
		arm:       arm,
		settings:  given,
		task:      task,
		env:       task.Env(),
		spec:      spec,
		groups:    task.Groups(),
		shape:     compact.Shape(spec, given.Policy.Hidden, given.Policy.TurnInput),
		estimator: given.Train.NewEstimator().Traits(),
	}
	if err := c.bindReward(); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.bindMetrics(), c.bindTeacher(), c.checkSize()); err != nil {
		return nil, err
	}
	var err error
	c.encoded, err = c.settings.ID()
	return c, err
}

// Limits, far above real use, that keep a typo from taking the machine's memory.
const (
	maxUpdateBytes = 8 << 30 // of activations
	maxRowsOfARun  = 10_000_000
)

// checkSize refuses settings that are each within their limit, but together would
// take the machine's memory.
func (c *Condition) checkSize() error {
	train := c.settings.Train
	units := 0
	for _, layer := range c.shape {
		units += layer.Cols
	}
	episodes := train.Cases * train.NumGenerations
	bytes := 4 * int64(units) * int64(episodes*c.spec.MaxTurns)
	if bytes > maxUpdateBytes {
		return document.At("policy", "hidden").Errorf(
			"%d units on %d episodes of up to %d turns could need %d GiB for one update; the limit is %d",
			units, episodes, c.spec.MaxTurns, bytes>>30, maxUpdateBytes>>30,
		)
	}
	rowsOfAnUpdate := 1 + len(c.schedule.Terms())
	rowsOfAnEvaluation := 8 * (1 + len(c.task.ExtraMetrics()) + len(c.metrics))
	evaluations := train.Updates / c.settings.Eval.Every
	rows := train.Updates*rowsOfAnUpdate + evaluations*rowsOfAnEvaluation
	if rows > maxRowsOfARun {
		at := document.At("train", "updates")
		return at.Errorf("one run would store %d rows; the limit is %d", rows, maxRowsOfARun)
	}
	return nil
}

// bindReward builds the reward's terms for the task, and puts its settings in canonical form.
func (c *Condition) bindReward() (err error) {
	train := &c.settings.Train
	c.schedule, err = schedule.New(train.Schedule, c.task, c.settings.Reward, train.Updates)
	if err != nil || !c.HasOneReward() {
		c.settings.Reward = nil
		return err
	}
	c.settings.Reward, err = c.settings.Reward.Canonical()
	return err
}

// bindMetrics does the same for the study's own metrics.
func (c *Condition) bindMetrics() (err error) {
	given := c.settings.Metrics
	if len(given) == 0 {
		return nil
	}
	at := document.At("metrics")
	if c.settings.Policy.WritesText() {
		return at.Errorf("these are not measured under policy.moves: text; they are under choice")
	}
	if err := comparison.CheckStudyMetrics(slices.Sorted(maps.Keys(given)), c.task.ExtraMetrics()); err != nil {
		return at.Errorf("%v", err)
	}
	c.metrics, err = given.Build(c.task)
	return at.Wrap(err)
}

// Terms returns all that its runs call: the reward's, and then the study's own metrics, labelled metrics.NAME.
func (c *Condition) Terms() rewards.Reward {
	terms := slices.Clone(c.Reward())
	for _, metric := range c.metrics {
		metric.Label = "metrics." + metric.Label
		terms = append(terms, metric)
	}
	return terms
}

// With returns the condition under the same names, with some of its settings changed.
func (c *Condition) With(change func(*settings.Settings)) (*Condition, error) {
	changed := c.settings
	changed.Reward = maps.Clone(changed.Reward)
	change(&changed)
	return NewCondition(c.label, c.arm, c.task, changed)
}

// Label returns the condition's name in the tables.
func (c *Condition) Label() string { return c.label }

// Arm returns the name of the condition's arm.
func (c *Condition) Arm() string { return c.arm }

// HasOneReward is false for a condition whose schedule has rewards of its own, as the two-phase one has.
func (c *Condition) HasOneReward() bool { return c.schedule.HasOneReward() }

// Reward returns that one reward, with each weight at its last value. Without one, it has no terms.
func (c *Condition) Reward() rewards.Reward {
	if !c.HasOneReward() {
		return nil
	}
	return c.schedule.Terms()
}

// Schedule returns what each update rewards and learns from.
func (c *Condition) Schedule() schedule.Schedule { return c.schedule }

// Shape returns that of its compact network.
func (c *Condition) Shape() network.Shape { return c.shape }

// Inert returns the settings that cannot change its runs, whatever their values. It gives the cause
// for each, by dotted key.
func (c *Condition) Inert() map[string]string { return c.settings.Inert(c.task, c.Reward()) }

// Training returns what the exact audit must know of how the condition trains.
func (c *Condition) Training() audit.Training {
	return audit.Training{Estimator: c.estimator.Audit, Balanced: c.settings.Train.CaseSampling == "balanced"}
}

// Task returns its environment, with the training cases.
func (c *Condition) Task() *oracles.Task { return c.task }

// Settings returns the settings in canonical form, for reading.
func (c *Condition) Settings() settings.Settings { return c.settings }

// SettingsJSON returns them as the table `runs` has them.
func (c *Condition) SettingsJSON() string { return c.encoded }
