package cli

import (
	"fmt"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/records/holdout"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
)

// This file sets a table's held-out figures before those of its training rows.

func heldOutTable(policies []string, h *advice.Headroom) *table {
	figures := newTable(2, "policy", "group", "held-out rows", "value", "asks", "training value", "asks")
	for _, name := range policies {
		for group, training := range h.Policies[name].InOrder() {
			row := []any{name, group, 0, "-", "-", amount(training.Value), amount(training.Asks)}
			if interval, hasRows := h.Intervals[name][group]; hasRows {
				row[2] = interval.Rows
				row[3] = withInterval(interval.Value, interval.CILow)
				row[4] = amount(h.HeldOut[name][group].Asks)
			}
			figures.add(row...)
		}
	}
	return figures
}

// describeRows stands under that table. It is empty where no rows are held out.
func describeRows(task *oracles.Task) string {
	if task.HeldOut() == task {
		return ""
	}
	return fmt.Sprintf("± is half the 95%% interval over the held-out rows. What follows is on the %s.\n",
		plural(envs.TableOf(task.Env()).Training.Count(envs.All), "training row"))
}

// addHeldOut adds a policy's figures on any held-out rows to the JSON of its tree, and returns them in words.
func addHeldOut(data map[string]any, task *oracles.Task, policy envs.Policy) (string, error) {
	if task.HeldOut() == task {
		return "", nil
	}
	tolerance := settings.Default().Eval.Tolerance
	report, intervals, err := holdout.Measure(task, policy, tolerance)
	if err != nil {
		return "", err
	}
	training, err := task.Evaluate(policy, tolerance)
	data["held_out"] = report
	data["held_out_intervals"] = intervals
	all := intervals[envs.All]
	return fmt.Sprintf("Value %s on %s, and %.3f on the training rows, which the tree is of.\n",
		withInterval(all.Value, all.CILow), plural(all.Rows, "held-out row"), training[envs.All].Value), err
}
