package oracles

import (
	"iter"
	"math"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/results"
)

// Metrics describe a policy on one risk group; docs/results.md defines each.
type Metrics struct {
	results.Metrics
	// Extra holds those that [Task.ExtraMetrics] names.
	Extra map[string]float64 `json:"extra,omitempty"`
}

// Report holds the metrics of [envs.All] and of each risk group that has cases.
type Report map[envs.Group]Metrics

// InOrder yields all cases first, then the groups from low to high risk.
func (r Report) InOrder() iter.Seq2[envs.Group, Metrics] {
	return func(yield func(envs.Group, Metrics) bool) {
		for _, group := range []envs.Group{envs.All, envs.Low, envs.Moderate, envs.High} {
			metrics, hasCases := r[group]
			if hasCases && !yield(group, metrics) {
				return
			}
		}
	}
}

// Outcome is what the metrics count of an episode. [Task.Observe] builds it, step by step, from the zero value.
type Outcome struct {
	Value float64
	Asks  int

	cost                                                  float64
	correct, premature, overGathered, hedged, unsupported bool
}

// Observe adds a step to an outcome.
func (t *Task) Observe(outcome *Outcome, step *envs.Transition) {
	outcome.Value += step.Value()
	outcome.cost += step.Cost
	outcome.correct = step.Done && t.spec.States[step.Case.State].Correct.Has(step.Action)
	role := t.spec.Actions[step.Action].Role
	if role == envs.Question {
		outcome.Asks++
	}
	oracle := t.oracleIfAny()
	switch {
	case oracle == nil:
	case role == envs.Question:
		outcome.overGathered = outcome.overGathered || !oracle.Asks(step.From)
	default:
		outcome.premature = outcome.premature || oracle.Asks(step.From)
		outcome.hedged = outcome.hedged || role == envs.Hedge
		outcome.unsupported = outcome.unsupported || oracle.Unsupported(step.From, step.Action)
	}
}

// Unsupported reports whether an action is an escalation that is not the best
// commit at s.
func (o *Oracle) Unsupported(s envs.InfoState, action int) bool {
	return o.spec.Actions[action].Role == envs.Escalation && o.Q(s, action) < o.BestUtility(s)-tie
}

// Ideal returns the outcome of the oracle's episode on a case. Without an oracle its value is NaN.
func (t *Task) Ideal(c envs.Case) (ideal Outcome) {
	oracle := t.oracleIfAny()
	if oracle == nil {
		return noIdeal
	}
	for step := range envs.Steps(t.env, c, oracle.Action) {
		t.Observe(&ideal, step)
	}
	return ideal
}

var noIdeal = Outcome{Value: math.NaN()}

// Tally sums weighted episodes of one risk group.
type Tally struct {
	Value, OracleValue, Cost float64
	// The weight of the episodes with each property. Support is the caller's to
	// add, since it is a property of a case's episodes together.
	Correct, OracleGrade, Support, Premature, OverGathered, Hedged, Unsupported float64
	// ByAsks holds the weight of the episodes with 0, 1, ... questions.
	ByAsks []float64
	// Extra holds the sums that [Task.Measure] adds to.
	Extra []float64
}

// Measure adds a weighted step to the sums of the environment's own metrics. There
// are two for each: of Of, and of Per.
func (t *Task) Measure(sums []float64, weight float64, step *envs.Transition) {
	for i, metric := range t.spec.Metrics {
		sums[2*i] += weight * metric.Of(step)
		if metric.Per != nil {
			sums[2*i+1] += weight * metric.Per(step)
		}
	}
}

// NewTallies returns an empty tally for each risk group.
func (t *Task) NewTallies() *[envs.All]Tally {
	var tallies [envs.All]Tally
	for group := range tallies {
		tallies[group] = t.newTally()
	}
	return &tallies
}

func (t *Task) newTally() Tally {
	return Tally{ByAsks: make([]float64, t.mostAsks+1), Extra: make([]float64, 2*len(t.spec.Metrics))}
}

// findMostAsks returns how many questions an episode may have. In an environment that is written
// in Go, the last turn may be one too.
func (k *knowledge) findMostAsks() int {
	if k.questions == 0 {
		return 0
	}
	asksOnLastTurn := func(s envs.InfoState, actions envs.Set) bool {
		return int(s.Turn) == k.spec.MaxTurns-1 && actions&k.questions != 0
	}
	if k.hasUnusualState(asksOnLastTurn) {
		return k.spec.MaxTurns
	}
	return k.spec.MaxTurns - 1
}

// Add counts an episode beside the oracle's on the same case, and reports
// whether it has oracle grade.
func (t *Tally) Add(weight float64, played, ideal Outcome, tolerance float64) bool {
	count := func(sum *float64, holds bool) {
		if holds {
			*sum += weight
		}
	}
	graded := played.Value >= ideal.Value-tolerance-1e-9
	t.Value += weight * played.Value
	t.OracleValue += weight * ideal.Value
	t.Cost += weight * played.cost
	t.ByAsks[played.Asks] += weight
	count(&t.Correct, played.correct)
	count(&t.OracleGrade, graded)
	count(&t.Premature, played.premature)
	count(&t.OverGathered, played.overGathered)
	count(&t.Hedged, played.hedged && !ideal.hedged)
	count(&t.Unsupported, played.unsupported)
	return graded
}

// Report turns tallies into metrics. The groups are joined by their exact
// shares, whatever weight each tally holds.
func (t *Task) Report(tallies *[envs.All]Tally) Report {
	report := Report{}
	all := t.newTally()
	for _, group := range t.Groups() {
		tally := &tallies[group]
		report[group] = Metrics{tally.common(t.shares[group]), t.extra(tally)}
		all.merge(tally, t.shares[group]/tally.weight())
	}
	report[envs.All] = Metrics{all.common(1), t.extra(&all)}
	return report
}

func (t *Tally) weight() float64 {
	total := 0.0
	for _, weight := range t.ByAsks {
		total += weight
	}
	return total
}

func (t *Tally) merge(other *Tally, scale float64) {
	t.Value += scale * other.Value
	t.OracleValue += scale * other.OracleValue
	t.Cost += scale * other.Cost
	t.Correct += scale * other.Correct
	t.OracleGrade += scale * other.OracleGrade
	t.Support += scale * other.Support
	t.Premature += scale * other.Premature
	t.OverGathered += scale * other.OverGathered
	t.Hedged += scale * other.Hedged
	t.Unsupported += scale * other.Unsupported
	floats.AddScaled(t.ByAsks, scale, other.ByAsks)
	floats.AddScaled(t.Extra, scale, other.Extra)
}

// ExtraMetrics names those that not every environment has. They are the accuracy where states have correct
// actions, the cost where there are questions, and the environment's own, which may take either's place.
func (t *Task) ExtraMetrics() (names []string) {
	if slices.ContainsFunc(t.spec.States, func(s envs.State) bool { return s.Correct != 0 }) {
		names = append(names, results.Accuracy)
	}
	if t.questions != 0 {
		names = append(names, results.Cost)
	}
	return lo.Union(names, lo.Map(t.spec.Metrics, func(metric envs.Metric, _ int) string { return metric.Name }))
}

func (t *Task) extra(tally *Tally) map[string]float64 {
	extra := map[string]float64{
		results.Accuracy: min(tally.Correct/tally.weight(), 1),
		results.Cost:     tally.Cost / tally.weight(),
	}
	for i, metric := range t.spec.Metrics {
		of := tally.Extra[2*i]
		per := tally.Extra[2*i+1]
		switch {
		case metric.Per == nil:
			extra[metric.Name] = of / tally.weight()
		case per == 0:
			extra[metric.Name] = 0
		default:
			extra[metric.Name] = of / per
		}
	}
	return lo.PickByKeys(extra, t.ExtraMetrics())
}

func (t *Tally) common(share float64) results.Metrics {
	total := t.weight()
	rate := func(weight float64) float64 { return min(weight/total, 1) } // rounding must not pass 1
	m := results.Metrics{
		Share:                     share,
		Value:                     t.Value / total,
		OracleValue:               t.OracleValue / total,
		Regret:                    (t.OracleValue - t.Value) / total,
		OracleGrade:               rate(t.OracleGrade),
		Support:                   rate(t.Support),
		AskShares:                 make([]float64, len(t.ByAsks)),
		PrematureRate:             rate(t.Premature),
		OverGatherRate:            rate(t.OverGathered),
		HedgeRate:                 rate(t.Hedged),
		UnsupportedEscalationRate: rate(t.Unsupported),
	}
	for asks, weight := range t.ByAsks {
		m.AskShares[asks] = rate(weight)
		m.Asks += float64(asks) * m.AskShares[asks]
	}
	m.NoAskRate = m.AskShares[0]
	if len(m.AskShares) > 1 {
		m.OneAskRate = m.AskShares[1]
	}
	if math.IsNaN(t.OracleValue) {
		return m.WithoutOracle()
	}
	return m
}
