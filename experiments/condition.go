package experiments

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/train/compact"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/network"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// Condition is an environment with checked settings: all of a run but its seed.
// It is safe for concurrent use.
type Condition struct {
	label    string
	arm      string
	settings Settings
	encoded  string // the settings as JSON

	oracle *oracles.Oracle
	env    envs.Env
	spec   *envs.Spec
	groups []envs.Group // the risk groups that have cases

	shape     network.Shape
	schedule  schedule
	estimator estimator.Traits
}

// NewCondition checks settings against the oracle's environment. The label and
// the arm's name go into the rows of its runs.
func NewCondition(label, arm string, oracle *oracles.Oracle, settings Settings) (*Condition, error) {
	settings = settings.canonical()
	if err := settings.validate(); err != nil {
		return nil, err
	}
	spec := oracle.Env().Spec()
	if err := cmp.Or(settings.Policy.validateModel(spec), settings.validateText()); err != nil {
		return nil, err
	}
	metrics := lo.Map(spec.Metrics, func(metric envs.Metric, _ int) string { return metric.Name })
	if err := comparison.CheckOwnMetrics(metrics); err != nil {
		return nil, fmt.Errorf("%s: %w", spec.Name, err)
	}
	if settings.Train.TwoPhase() && spec.Questions() == 0 {
		at := document.At("train", "schedule")
		return nil, at.Errorf("two_phase explores by asking, and %s has no questions", spec.Name)
	}
	c := &Condition{
		label:     label,
		arm:       arm,
		settings:  settings,
		oracle:    oracle,
		env:       oracle.Env(),
		spec:      spec,
		groups:    oracle.Groups(),
		shape:     compact.Shape(spec, settings.Policy.Hidden, settings.Policy.TurnInput),
		estimator: settings.Train.newEstimator().Traits(),
	}
	if err := c.bindReward(); err != nil {
		return nil, document.At("reward").Wrap(err)
	}
	if err := cmp.Or(c.bindEpisodes(), c.checkSize()); err != nil {
		return nil, err
	}
	identity := c.settings
	identity.Policy = identity.Policy.inID()
	encoded, err := json.Marshal(identity)
	c.encoded = string(encoded)
	return c, err
}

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
	rowsOfAnUpdate := 1 + len(c.schedule.terms())
	rowsOfAnEvaluation := 8 * (1 + len(c.spec.Metrics))
	evaluations := train.Updates / c.settings.Eval.Every
	rows := train.Updates*rowsOfAnUpdate + evaluations*rowsOfAnEvaluation
	if rows > maxRowsOfARun {
		at := document.At("train", "updates")
		return at.Errorf("one run would store %d rows; the limit is %d", rows, maxRowsOfARun)
	}
	return nil
}

// bindReward puts the reward in canonical form, and builds its terms for the environment.
func (c *Condition) bindReward() (err error) {
	if c.settings.Train.TwoPhase() {
		c.settings.Reward = nil
		c.schedule, err = twoPhaseSchedule(c.oracle)
		return err
	}
	c.settings.Reward, err = c.settings.Reward.Canonical()
	if err != nil {
		return err
	}
	c.schedule, err = jointSchedule(c.oracle, c.settings.Reward, c.settings.Train.Updates)
	return err
}

// With returns the condition under the same names, with some of its settings changed.
func (c *Condition) With(change func(*Settings)) (*Condition, error) {
	settings := c.settings
	settings.Reward = maps.Clone(settings.Reward)
	change(&settings)
	return NewCondition(c.label, c.arm, c.oracle, settings)
}

// Label returns the condition's name in the tables.
func (c *Condition) Label() string { return c.label }

// Arm returns the name of the condition's arm.
func (c *Condition) Arm() string { return c.arm }

// Reward returns the condition's reward, with each weight at its last value. A two-phase
// condition has none.
func (c *Condition) Reward() rewards.Reward {
	if c.settings.Train.TwoPhase() {
		return nil
	}
	return c.schedule.terms()
}

// Training returns what the exact audit must know of how the condition trains.
func (c *Condition) Training() rewards.Training {
	return rewards.Training{Estimator: c.estimator.Audit, Balanced: c.settings.Train.CaseSampling == "balanced"}
}

// Oracle returns the oracle of the condition's environment.
func (c *Condition) Oracle() *oracles.Oracle { return c.oracle }

// Settings returns the settings in canonical form, for reading.
func (c *Condition) Settings() Settings { return c.settings }

// SettingsJSON returns them as the table `runs` has them.
func (c *Condition) SettingsJSON() string { return c.encoded }
