package advice

import (
	"fmt"
	"math"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

// Finding says in plain words how the pilots ended. The report is the oracle's, on any held-out rows.
func (f *Forecast) Finding(oracle oracles.Report) string {
	short := math.Round(f.Short * float64(f.Seeds))
	text := fmt.Sprintf("%g of %d pilot runs from this start fall short. They end at a value of %.3f, "+
		"and the oracle has %.3f", short, f.Seeds, f.Value, oracle[envs.All].Value)
	if f.HighRiskValue != nil {
		text += fmt.Sprintf("; on high-risk cases, %.3f and %.3f", *f.HighRiskValue, oracle[envs.High].Value)
	}
	if f.TrainValue != nil {
		text += fmt.Sprintf(". That is on the held-out rows. Falling short is judged on the training rows, "+
			"where they end at %.3f, and the oracle has %.3f", *f.TrainValue, f.condition.Oracle().Earns())
	}
	return text + "."
}

// Why says what established the cause. It is empty for a forecast that reaches.
func (f *Forecast) Why() string {
	arriving := func(pilots []pilot) string {
		return fmt.Sprintf("%d of %d arrive", len(pilots)-lo.CountBy(pilots, isShort), len(pilots))
	}
	updates := moreUpdates * f.condition.Settings().Train.Updates
	switch lo.FromPtr(f.Cause) {
	case Reward:
		return fmt.Sprintf("Even the policy that earns the most of this reward falls short: it loses %.3f, "+
			"and %.3f on high-risk cases.", f.audit.Regret, f.audit.Optimal[envs.High].Regret)
	case Instability:
		text := "Training does not hold a good policy: from the oracle start, " + arriving(f.fromOracle) + "."
		if lo.EveryBy(f.fromOracle, func(p pilot) bool { return p.startedShort }) {
			text += " But that start falls short before any training, so the task may be too hard to clone."
		}
		return text
	case Budget:
		return fmt.Sprintf("It is on its way: with %d updates, %s.", updates, arriving(f.longer))
	case Exploration:
		return fmt.Sprintf("Training would keep a good policy, but does not find one: from the oracle start %s, "+
			"and from this one, even with %d updates, %s.", arriving(f.fromOracle), updates, arriving(f.longer))
	default:
		return ""
	}
}

// Remedies lists what to try against the cause.
func (f *Forecast) Remedies() []string {
	train := f.condition.Settings().Train
	hasCredit := f.condition.Oracle().Env().Spec().Questions() != 0 && !train.TwoPhase()
	var remedies []string
	add := func(applies bool, remedy string) {
		if applies {
			remedies = append(remedies, remedy)
		}
	}
	switch lo.FromPtr(f.Cause) {
	case Reward:
		add(true, "another reward; the exact audit says what this one pays for")
	case Instability:
		add(train.TwoPhase(), "train.schedule: joint, since exploring pays nothing for its questions")
		add(f.condition.Training().Estimator.ScalesGroups, "an estimator that does not scale groups, such as "+
			"train.estimator: reinforce_plus_plus")
		add(hasCredit, "more credit for questions: reward.information_gain")
		add(true, "a lower train.learning_rate")
	case Budget:
		add(true, fmt.Sprintf("train.updates: %d", moreUpdates*train.Updates))
		add(true, "a higher train.learning_rate")
	case Exploration:
		add(true, "a better start, such as start.teacher: oracle")
		add(true, "train.entropy_coef: {from: 0.1, to: 0}")
		add(hasCredit, "more credit at first: reward.information_gain.weight: {from: 1, to: 0.1}")
	}
	return remedies
}

// Why says why training does not take up the oracle's action. It is empty without an advantage.
func (d *Departure) Why() string {
	switch {
	case d.Advantage == nil:
		return ""
	case *d.Advantage < 0 && *d.Pull <= 0:
		return fmt.Sprintf("Trying that earns %.2g less, given how the policy plays on, so training pushes it down.",
			-*d.Advantage)
	case *d.Pull <= 0 && *d.Advantage > 0:
		return fmt.Sprintf("Trying that earns %.2g more on average, but this estimator still pushes it down.",
			*d.Advantage)
	case *d.Pull <= 0:
		return "Trying that earns the same, so nothing pushes it up."
	default:
		return fmt.Sprintf("Trying that changes the reward by %+.2g, and training pushes it up, but too slowly.",
			*d.Advantage)
	}
}
