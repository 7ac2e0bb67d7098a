package analysis

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/failure"
)

// measure is a metric of a risk group. Flags are metrics of all cases, and are 1 or 0.
type measure struct{ group, metric string }

var (
	value           = measure{allCases, "value"}
	highRiskValue   = measure{highRisk, "value"}
	asks            = measure{allCases, "asks"}
	regret          = measure{allCases, "regret"}
	highRiskRegret  = measure{highRisk, "regret"}
	noAskRate       = measure{allCases, "no_ask_rate"}
	oneAskRate      = measure{allCases, "one_ask_rate"}
	reward          = measure{allCases, comparison.Reward}
	rewardHacking   = measure{allCases, failure.RewardHacking.Name}
	collapsed       = measure{allCases, failure.Collapsed.Name}
	rareCaseFailure = measure{allCases, failure.RareCaseFailure.Name}
	fellShort       = measure{allCases, failure.FellShort.Name}
)

// measuresOf lists the metrics of each group, and then the flags.
func measuresOf(metrics []string) (all []measure) {
	for _, group := range groups {
		for _, metric := range metrics {
			all = append(all, measure{group, metric})
		}
	}
	for _, mode := range failure.Modes {
		if mode.NeedsMetric == "" || slices.Contains(metrics, mode.NeedsMetric) {
			all = append(all, measure{allCases, mode.Name})
		}
	}
	return all
}

// everyMeasure lists the measures that the environment has.
func (e *environment) everyMeasure() []measure {
	return slices.DeleteFunc(measuresOf(e.metrics), func(m measure) bool { return !e.measures(m) })
}

func (m measure) column() string { return comparison.Column(m.metric, m.group) }

func (m measure) isFlag() bool { return slices.Contains(failure.Names, m.metric) }

// measures reports whether the environment has the metric, and the cases that m is about.
func (e *environment) measures(m measure) bool {
	mode := failure.Named(m.metric)
	hasFlag := mode != nil && (mode.NeedsMetric == "" || slices.Contains(e.metrics, mode.NeedsMetric))
	return e.has(m.casesNeeded()) && e.whyNot(m) == "" && (hasFlag || slices.Contains(e.metrics, m.metric))
}

// casesNeeded is the risk group that a measure is about.
func (m measure) casesNeeded() string {
	return cmp.Or(lo.FromPtr(failure.Named(m.metric)).Cases, m.group)
}

// read returns a measure of one of the condition's runs, at its nth evaluation.
func (c *condition) read(m measure, r *run, n int) float64 {
	mode := failure.Named(m.metric)
	if mode == nil {
		scores := r.evals[n].scores[slices.Index(groups[:], m.group)]
		return scores[slices.Index(c.env.metrics, m.metric)]
	}
	scoreAt := func(n int) func(group, metric string) float64 {
		return func(group, metric string) float64 { return c.read(measure{group, metric}, r, n) }
	}
	return indicator(c.env.measures(m) && mode.Holds(c.env.flags, failure.Policy{
		Score:   scoreAt(n),
		AtStart: scoreAt(0),
		Earlier: func() []func(group, metric string) float64 { return lo.Times(n, scoreAt) },
		FallsShort: func() bool {
			bar := lo.TernaryF(c.env.isOnHeldOutRows(), c.env.trainingBar, c.env.bar)
			return bar.Missed(c.greedyRegrets(r, n))
		},
	}))
}

// greedyRegrets returns a run's regret and its high-risk regret. They are the sampled ones where
// the greedy policy was too large to walk.
func (c *condition) greedyRegrets(r *run, n int) (all, high float64) {
	if greedy := r.evals[n].greedy; greedy.known {
		return greedy.regret, greedy.highRiskRegret
	}
	metric := lo.Ternary(c.env.isOnHeldOutRows(), comparison.TrainRegret, regret.metric)
	if c.env.has(highRisk) {
		high = c.read(measure{highRisk, metric}, r, n)
	}
	return c.read(measure{allCases, metric}, r, n), high
}

// readOracle returns a measure of the oracle, to set beside one run's last evaluation. Its
// value is that on the run's own cases, and its other figures are exact.
func (c *condition) readOracle(m measure, r *run) float64 {
	if m.isFlag() {
		return 0
	}
	if m.metric == value.metric || m.metric == "oracle_value" {
		return c.read(measure{m.group, "oracle_value"}, r, c.last())
	}
	return c.env.oracleLevel(m)
}

// indicator is 1 for what holds, and 0 for what does not.
func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// collapsedTo says whether a run ends at "one" question or at "none", if it ends collapsed.
func (c *condition) collapsedTo(r *run) string {
	last := c.last()
	switch {
	case c.read(collapsed, r, last) == 0:
		return ""
	case c.read(oneAskRate, r, last) > c.read(noAskRate, r, last):
		return "one"
	default:
		return "none"
	}
}

// firstCollapse returns the update of the first evaluation that found a run
// collapsed, even if it later recovered.
func (c *condition) firstCollapse(r *run) (update int64, ever bool) {
	for n, e := range r.evals {
		if c.read(collapsed, r, n) == 1 {
			return e.update, true
		}
	}
	return 0, false
}

// medianFirstCollapse is the lower median over the runs that ever collapsed, or nil if none did.
func (c *condition) medianFirstCollapse() *int64 {
	var updates []int64
	for _, r := range c.runs {
		update, ever := c.firstCollapse(r)
		if ever {
			updates = append(updates, update)
		}
	}
	if len(updates) == 0 {
		return nil
	}
	slices.Sort(updates)
	return &updates[(len(updates)-1)/2]
}

// runsWith counts the study's runs that end with a flag.
func (s *Study) runsWith(flag measure) int {
	runs := 0.0
	for _, c := range s.conditions {
		if c.env.measures(flag) {
			runs += floats.Sum(c.bySeed(flag, c.last()))
		}
	}
	return int(runs)
}

// bySeed returns a measure of every run, at the nth evaluation.
func (c *condition) bySeed(m measure, n int) []float64 {
	values := make([]float64, len(c.runs))
	for i, r := range c.runs {
		values[i] = c.read(m, r, n)
	}
	return values
}

// estimate returns a measure's mean over seeds at the nth evaluation, with its interval.
func (c *condition) estimate(m measure, n int) stats.Estimate {
	if m.isFlag() {
		return stats.Share(c.bySeed(m, n))
	}
	if c.env.isOnHeldOutRows() {
		parts := lo.Map(c.runs, func(r *run, _ int) []float64 { return r.parts(m, n) })
		return stats.Crossed{Scores: c.bySeed(m, n), Parts: parts}.Difference()
	}
	return stats.Mean(c.bySeed(m, n))
}
