// Package holdout says what a table's held-out rows can tell of a policy, given how few they are.
package holdout

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/oracles"
)

// Value is what a policy is worth on the held-out rows of one risk group.
type Value struct {
	Rows  int     `json:"rows"`
	Value float64 `json:"value"`
	// The 95% interval is nil if all the rows have the same value.
	CILow  *float64 `json:"ci_low"`
	CIHigh *float64 `json:"ci_high"`
}

// Measure returns a policy's exact metrics on the held-out rows, which the task must have, and its
// value in each of their groups with Student's t interval over the rows.
func Measure(
	task *oracles.Task, policy envs.Policy, tolerance float64,
) (oracles.Report, map[envs.Group]Value, error) {
	heldOut := task.HeldOut()
	rows := heldOut.HeldOutRows()
	report, err := heldOut.Evaluate(policy, tolerance)
	if err != nil {
		return nil, nil, err
	}
	standardErrors := heldOut.StandardErrors(policy)
	values := map[envs.Group]Value{}
	for group, metrics := range report {
		values[group] = withInterval(rows, group, metrics.Value, standardErrors[group])
	}
	return report, values, nil
}

// Regret returns what a policy loses against the oracle over all the held-out rows, likewise.
func Regret(oracle *oracles.Oracle, policy envs.Policy) (Value, error) {
	heldOut := oracle.HeldOut()
	report, err := heldOut.Evaluate(policy, 0)
	standardError := heldOut.RegretErrors(policy, oracle.Action)[envs.All]
	return withInterval(heldOut.HeldOutRows(), envs.All, report[envs.All].Regret, standardError), err
}

func withInterval(rows *envs.Rows, group envs.Group, mean, standardError float64) Value {
	value := Value{Rows: rows.Count(group), Value: mean}
	if standardError > 0 {
		t := distuv.StudentsT{Sigma: standardError, Nu: max(rows.EffectiveCount(group)-1, 1)}
		half := t.Quantile(1 - stats.Alpha/2)
		value.CILow = new(mean - half)
		value.CIHigh = new(mean + half)
	}
	return value
}

// Describe returns a manifest's entry for the rows of a table, of which the task's cases are
// those that are evaluated on. It is nil for any other environment.
func Describe(task *oracles.Task) *records.Rows {
	if task.Live() != nil {
		return describeListed(task.Live())
	}
	table := envs.TableOf(task.Env())
	if table == nil {
		return nil
	}
	var corrections []string
	if table.Copies() > 0 {
		corrections = append(corrections, "put copies of one row on both sides of the holdout")
	}
	if table.HasCodes() {
		corrections = append(corrections, "took codes such as 007 and 7 for one value, and Na for a missing one")
	}
	return &records.Rows{
		Corrections: corrections,
		Training:    countByGroup(table.Training),
		HeldOut:     countByGroup(table.HeldOut),
		OnHeldOut:   task.HeldOutRows() != nil,
		Warnings:    Warnings(task),
	}
}

// describeListed is nil if an environment in Python lists no cases.
func describeListed(live envs.Live) *records.Rows {
	count := func(deck envs.Deck) map[string]int {
		counts := map[string]int{}
		for group := range envs.All + 1 {
			counts[group.String()] = deck.Rows(group)
		}
		return lo.OmitByValues(counts, []int{0})
	}
	switch evaluated, training := live.Decks(); {
	case training != nil:
		return &records.Rows{Training: count(training), HeldOut: count(evaluated), OnHeldOut: true}
	case evaluated.Rows(envs.All) > 0:
		return &records.Rows{Training: count(evaluated), HeldOut: map[string]int{}}
	default:
		return nil
	}
}

func countByGroup(rows *envs.Rows) map[string]int {
	counts := map[string]int{}
	for group := range envs.All + 1 {
		if rows != nil && rows.Count(group) > 0 {
			counts[group.String()] = rows.Count(group)
		}
	}
	return counts
}

// fewRows is the count under which an interval is rough: it cannot show a mistake that none of
// the rows happens to meet.
const fewRows = 10

// Warnings say what would mislead a reader of a table's figures.
func Warnings(task *oracles.Task) (warnings []string) {
	table := envs.TableOf(task.Env())
	name := task.Spec().Name
	switch {
	case table == nil:
		return nil
	case table.HeldOut == nil:
		return []string{name + " holds out no row, so every figure is on the rows that it was fitted to"}
	}
	if table.Copies() > 0 {
		warnings = append(warnings, fmt.Sprintf("%d rows of %s repeat others more often than chance allows, so each "+
			"is counted as its original's weight. If they are separate cases, give a `split`", table.Copies(), name))
	}
	for _, group := range task.Training().Groups() {
		if count := table.HeldOut.Count(group); count < fewRows {
			warnings = append(warnings, fmt.Sprintf(
				"%s holds out only %d of its %s-risk rows, too few to say much of such cases", name, count, group))
		}
	}
	if oracle, err := task.Oracle(); err == nil {
		warnings = append(warnings, memorisation(oracle, table)...)
	}
	return warnings
}

// memorisation warns if the oracle's value on its training rows is well above what the held-out
// rows allow: by over 1.645 standard errors, which is one-sided at 5%.
func memorisation(oracle *oracles.Oracle, table *envs.Table) []string {
	const leastGap = 0.01
	trained := oracle.Earns()
	report, err := oracle.HeldOut().Evaluate(oracle.Action, 0)
	if err != nil { // Whatever evaluates the oracle next will report this.
		return nil
	}
	heldOut := report[envs.All].Value
	allowed := distuv.UnitNormal.Quantile(1-stats.Alpha) * oracle.HeldOut().StandardErrors(oracle.Action)[envs.All]
	if trained-heldOut <= max(allowed, leastGap) {
		return nil
	}
	// With about the root of the rows in a leaf, both the leaves and the rows in each can grow.
	minRows := max(2*table.MinRows(), int(math.Ceil(2*math.Sqrt(float64(table.Training.Count(envs.All))))))
	return []string{fmt.Sprintf(
		"the oracle of %s seems to have memorised its training rows: it is worth %.3f on them, and %.3f on "+
			"the held-out ones. Try `min_rows: %d` under `cases`, or fewer turns or cuts",
		oracle.Spec().Name, trained, heldOut, minRows)}
}
