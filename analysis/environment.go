package analysis

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/results"
)

type environment struct {
	name     string
	flags    failure.Thresholds
	oracle   map[string]results.Metrics // exact, by risk group; without an oracle, only the shares are known
	inPython bool
	noOracle string        // says why there is none
	rows     *records.Rows // nil unless its cases are a table's
	// metrics are [comparison.Scores], then the environment's own.
	metrics    []string
	optional   []string           // those that a run may lack, and not be damaged
	lacking    []string           // those that are left out, since some run does
	definition *document.Value    // as the folder's study has it; nil if it is in Go
	baselines  []baseline         // in their stored order
	values     map[string]float64 // of the baselines over all cases, by name
	claimed    []measure          // what the study's claims test here
	conditions []*condition
	models     []*model // in place of those, in a folder of language models
}

type baseline struct {
	results.Baseline
	extra map[string]float64
}

func newEnvironment(c records.Condition, flags failure.Thresholds) *environment {
	e := &environment{
		name:     c.Env,
		flags:    flags,
		rows:     c.Rows,
		oracle:   map[string]results.Metrics{},
		metrics:  comparison.Scores,
		optional: []string{results.Accuracy, results.Cost},
		values:   map[string]float64{},
	}
	if none := c.NoOracle; none != nil {
		e.noOracle = none.Why
		e.inPython = none.InPython
		e.metrics = slices.Concat(comparison.Scores, slices.Sorted(slices.Values(none.Metrics)))
		for group, share := range none.Shares {
			askCounts := min(max(none.MostAsks, 0), envs.MaxActions) + 1
			e.oracle[group] = results.Metrics{Share: share, AskShares: make([]float64, askCounts)}
		}
	}
	return e
}

func (e *environment) hasOracle() bool { return e.noOracle == "" }

// lacksOracleFor reports whether a measure needs the oracle that the environment lacks.
func (e *environment) lacksOracleFor(m measure) bool {
	return !e.hasOracle() && comparison.NeedsOracle(m.metric)
}

func (e *environment) addBaseline(row results.Baseline) {
	if e == nil {
		return
	}
	added := baseline{Baseline: row}
	// An environment with no metrics of its own leaves this column empty.
	_ = json.Unmarshal([]byte(row.Extra), &added.extra)
	e.baselines = append(e.baselines, added)
	if row.Group == allCases {
		e.values[row.Policy] = row.Value
	}
	if row.Policy == results.Oracle {
		e.oracle[row.Group] = row.Metrics
		// A stored metric that has a common one's name stays in its table, and out of the analysis.
		own := lo.Without(slices.Sorted(maps.Keys(added.extra)), comparison.Scores...)
		e.metrics = slices.Concat(comparison.Scores, own)
	}
}

// extras names the metrics that only this environment has.
func (e *environment) extras() []string { return e.metrics[len(comparison.Scores):] }

// hasQuestions is false for a workflow, of which figures on asking say nothing.
func (e *environment) hasQuestions() bool { return len(e.oracle[allCases].AskShares) > 1 }

// oracleLevel returns the oracle's exact figure. It is 0 for a count of faults, which the
// oracle never makes, and NaN without an oracle or for a study's own metric.
func (e *environment) oracleLevel(m measure) float64 {
	if !e.hasOracle() {
		return math.NaN()
	}
	i := slices.Index(comparison.Scores, m.metric)
	if i >= 0 {
		return comparison.ScoresOf(new(e.oracle[m.group]))[i]
	}
	if m.isFlag() || slices.Contains(faultMetrics, m.metric) {
		return 0
	}
	row, _ := lo.Find(e.baselines, func(b baseline) bool { return b.Policy == results.Oracle && b.Group == m.group })
	return lo.ValueOr(row.extra, m.metric, math.NaN())
}

// bar says how much a run may lose here, and not fall short.
func (e *environment) bar() failure.Bar { return failure.NewBar(e.flags, e.values) }

// fixedPolicies returns the rows of the oracle and of the environment's heuristics.
func (e *environment) fixedPolicies(group string) []baseline {
	return slices.DeleteFunc(slices.Clone(e.baselines), func(b baseline) bool {
		return b.Group != group || slices.Contains([]string{"no_ask", "best_one_ask", "best_checklist"}, b.Policy)
	})
}

func (e *environment) has(group string) bool {
	_, has := e.oracle[group]
	return has
}

// riskGroups counts the groups that have cases. The oracle has one more row, for all cases.
func (e *environment) riskGroups() int { return len(e.oracle) - 1 }

// canCollapse is false without an oracle, and where that itself asks so little that the flag's rule fits it too.
func (e *environment) canCollapse() bool {
	level := func(group, metric string) float64 { return e.oracleLevel(measure{group, metric}) }
	return e.hasOracle() && !failure.Collapsed.Holds(e.flags, failure.Policy{Score: level})
}

var ofAsking = []string{asks.metric, noAskRate.metric, oneAskRate.metric}

// whyNot says why a measure does not apply. It is empty if it does, or the environment has no such cases or metric.
func (e *environment) whyNot(m measure) string {
	switch {
	case e.lacksOracleFor(m) && e.has(m.casesNeeded()):
		return "n/a: the environment has no oracle"
	case slices.Contains(e.lacking, m.metric):
		return "n/a: some runs were stored without this metric; run the study into a new folder"
	case e.inPython && slices.Contains(ofAsking, m.metric) && e.has(m.group):
		return "n/a: the environment has no questions"
	case m != collapsed || e.canCollapse():
		return ""
	case !e.hasQuestions():
		return "n/a: the environment has no questions"
	default:
		return fmt.Sprintf("n/a: the oracle itself asks only %.2f questions", e.oracle[allCases].Asks)
	}
}
