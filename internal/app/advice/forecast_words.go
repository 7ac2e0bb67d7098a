package advice

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

// Finding says in plain words how the pilots ended. The report is any oracle's, on any held-out rows.
func (f *Forecast) Finding(oracle oracles.Report) string {
	name := Yardstick(f.condition)
	best := pilotFigures{value: oracle[envs.All].Value, highRiskValue: oracle[envs.High].Value}
	if f.BestFound != nil {
		best = pilotFigures{value: f.BestFound.Value, highRiskValue: lo.FromPtr(f.BestFound.HighRiskValue)}
	}
	text := fmt.Sprintf("%d of %d pilot runs from this start fall short. They end at a value of %.3f, "+
		"and the %s has %.3f", lo.CountBy(f.pilots, isShort), f.Seeds, f.Value, name, best.value)
	if f.HighRiskValue != nil {
		text += fmt.Sprintf("; on high-risk cases, %.3f and %.3f", *f.HighRiskValue, best.highRiskValue)
	}
	switch {
	case f.TrainValue == nil:
	case f.BestFound != nil:
		text += fmt.Sprintf(". That is on the held-out rows; on the training rows they end at %.3f", *f.TrainValue)
	default:
		text += fmt.Sprintf(". That is on the held-out rows. Falling short is judged on the training rows, "+
			"where they end at %.3f, and the %s has %.3f", *f.TrainValue, name, oracleOf(f.condition).Earns())
	}
	return text + "."
}

// tally says how the pilots ended, in a sentence.
func (f *Forecast) tally() string {
	of := lo.Ternary(f.Twin == nil, "pilot runs", "pilot runs of the model's twin")
	if f.Outcome == Reaches {
		return fmt.Sprintf("%d of %d %s get near the %s.",
			f.Seeds-lo.CountBy(f.pilots, isShort), f.Seeds, of, Yardstick(f.condition))
	}
	return fmt.Sprintf("%d of %d %s fall short.", lo.CountBy(f.pilots, isShort), f.Seeds, of)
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
