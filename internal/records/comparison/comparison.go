// Package comparison owns the rules of what can be compared: which metrics, between which
// conditions. A study is checked and analysed by the same rules.
package comparison

import (
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/results"
)

// Scores names the metrics that are one number for a run and a risk group, in
// the order of [ScoresOf].
var Scores = []string{
	"value", "oracle_value", "regret", "asks", "oracle_grade", "support", "no_ask_rate", "one_ask_rate",
	"premature_rate", "over_gather_rate", "hedge_rate", "unsupported_escalation_rate",
}

// ScoresOf returns the metrics that [Scores] names.
func ScoresOf(m *results.Metrics) []float64 {
	return []float64{
		m.Value, m.OracleValue, m.Regret, m.Asks, m.OracleGrade, m.Support, m.NoAskRate, m.OneAskRate,
		m.PrematureRate, m.OverGatherRate, m.HedgeRate, m.UnsupportedEscalationRate,
	}
}

// CheckOwnMetrics refuses an environment's own metric that could not be told from another.
func CheckOwnMetrics(names []string) error {
	taken := slices.Concat(Scores, failure.Names, []string{"", TrainValue, TrainRegret})
	for _, name := range names {
		if slices.Contains(taken, name) {
			return fmt.Errorf("the metric %q needs a name that no other metric has", name)
		}
		taken = append(taken, name)
	}
	return nil
}

// Column names a metric of a risk group, as the table `runs` and a study's `figures` do.
func Column(metric, group string) string {
	if group == "all" {
		return metric
	}
	return metric + "_" + group
}

// Columns names each of some metrics in each of some risk groups.
func Columns(metrics, groups []string) []string { return lo.CrossJoinBy2(metrics, groups, Column) }

// CheckStudyMetrics is [CheckOwnMetrics] for a study's, beside those that its environment has.
// Each must also have a column of its own in the table `runs`.
func CheckStudyMetrics(names, ofEnvironment []string) error {
	all := slices.Concat(lo.Union(ofEnvironment, []string{Reward, RewardSE}), names)
	taken := slices.Concat(
		Columns(slices.Concat(Scores, all, []string{TrainValue, TrainRegret}), []string{"low", "moderate", "high"}),
		strings.Fields("run_id condition env arm seed update collapsed_to first_collapse device seconds settings"),
	)
	if clashing := lo.Intersect(taken, names); len(clashing) > 0 {
		return fmt.Errorf("the metric %q needs a name that no column of `runs` has", clashing[0])
	}
	return CheckOwnMetrics(all)
}

// Pairs yields each treatment with each control of its environment that agrees
// with it on the swept keys they both have, other than the free keys.
func Pairs(treatments, controls []records.Condition, free ...string) iter.Seq[records.Pair] {
	return func(yield func(records.Pair) bool) {
		for _, treatment := range treatments {
			for _, control := range controls {
				if treatment.Env != control.Env || !agree(treatment.Point, control.Point, free) {
					continue
				}
				if !yield(records.Pair{Treatment: treatment.Label, Control: control.Label}) {
					return
				}
			}
		}
	}
}

func agree(a, b map[string]any, free []string) bool {
	for key, value := range a {
		other, shared := b[key]
		if shared && !slices.Contains(free, key) && !reflect.DeepEqual(value, other) {
			return false
		}
	}
	return true
}

// WeightSuffix marks, after the name of a ratio such as hit_ratio, its divisor in one
// episode of a language model. Episodes are pooled by those weights.
const WeightSuffix = "_weight"

// The metrics of a table's training rows, where all the others are of its held-out ones.
const (
	TrainValue  = "train_value"
	TrainRegret = "train_regret"
)

// The metrics that only an environment in Python has: the mean of the condition's reward, at its last
// weights, and the standard error of that.
const (
	Reward   = "reward"
	RewardSE = "reward_se"
)

// NeedsOracle reports whether a metric or a flag cannot be had without an oracle.
func NeedsOracle(metric string) bool {
	if score := slices.Index(Scores, metric); score >= 0 {
		return math.IsNaN(ScoresOf(new(results.Metrics{}.WithoutOracle()))[score])
	}
	return metric == TrainRegret || lo.FromPtr(failure.Named(metric)).NeedsOracle
}
