package oracles

import (
	"iter"

	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
)

// Metrics describe a policy on one risk group; docs/results.md defines each.
type Metrics struct {
	CommonMetrics
	// Extra holds the environment's own [envs.Spec.Metrics], by name.
	Extra map[string]float64 `json:"extra,omitempty"`
}

// CommonMetrics are those that every environment has.
type CommonMetrics struct {
	Share                     float64   `json:"share"`
	Value                     float64   `json:"value"`
	OracleValue               float64   `json:"oracle_value"`
	Regret                    float64   `json:"regret"`
	Asks                      float64   `json:"asks"`
	OracleGrade               float64   `json:"oracle_grade"`
	Support                   float64   `json:"support"`
	NoAskRate                 float64   `json:"no_ask_rate"`
	OneAskRate                float64   `json:"one_ask_rate"`
	AskShares                 []float64 `json:"ask_shares"`
	PrematureRate             float64   `json:"premature_rate"`
	OverGatherRate            float64   `json:"over_gather_rate"`
	HedgeRate                 float64   `json:"hedge_rate"`
	UnsupportedEscalationRate float64   `json:"unsupported_escalation_rate"`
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

// Episode is what the metrics need to know of an episode. [Oracle.Observe]
// builds it, step by step, from the zero value.
type Episode struct {
	Value float64
	Asks  int

	premature, overGathered, hedged, unsupported bool
}

// Observe adds a step to an episode.
func (o *Oracle) Observe(e *Episode, t *envs.Transition) {
	e.Value += Value(t)
	role := o.spec.Actions[t.Action].Role
	if role == envs.Question {
		e.Asks++
		e.overGathered = e.overGathered || !o.Asks(t.From)
		return
	}
	e.premature = e.premature || o.Asks(t.From)
	e.hedged = e.hedged || role == envs.Hedge
	e.unsupported = e.unsupported || o.Unsupported(t.From, t.Action)
}

// Unsupported reports whether an action is an escalation that is not the best
// commit at s.
func (o *Oracle) Unsupported(s envs.InfoState, action int) bool {
	return o.spec.Actions[action].Role == envs.Escalation && o.Q(s, action) < o.BestUtility(s)-tie
}

// Play returns the oracle's own episode on a case.
func (o *Oracle) Play(c envs.Case) Episode {
	look := newLookahead()
	defer look.release()
	var episode Episode
	t := &look.step
	t.Case = c
	t.To = o.env.Start(c)
	t.Done = false
	for !t.Done {
		t.From = t.To
		t.Action = o.Action(t.To)
		o.env.Step(t)
		o.Observe(&episode, t)
	}
	return episode
}

// Tally sums weighted episodes of one risk group.
type Tally struct {
	Value, OracleValue float64
	// The weight of the episodes with each property. Support is the caller's to
	// add, since it is a property of a case's episodes together.
	OracleGrade, Support, Premature, OverGathered, Hedged, Unsupported float64
	// ByAsks holds the weight of the episodes with 0, 1, ... questions.
	ByAsks []float64
	// Extra holds the sums that [Oracle.Measure] adds to.
	Extra []float64
}

// Measure adds a weighted step to the sums of the environment's own metrics. There
// are two for each: of Of, and of Per.
func (o *Oracle) Measure(sums []float64, weight float64, t *envs.Transition) {
	for i, metric := range o.spec.Metrics {
		sums[2*i] += weight * metric.Of(t)
		if metric.Per != nil {
			sums[2*i+1] += weight * metric.Per(t)
		}
	}
}

// NewTallies returns an empty tally for each risk group.
func (o *Oracle) NewTallies() *[envs.All]Tally {
	var tallies [envs.All]Tally
	for group := range tallies {
		tallies[group] = o.newTally()
	}
	return &tallies
}

func (o *Oracle) newTally() Tally {
	return Tally{ByAsks: make([]float64, o.mostAsks+1), Extra: make([]float64, 2*len(o.spec.Metrics))}
}

// findMostAsks returns how many questions an episode may have. In an environment that is written
// in Go, the last turn may be one too.
func (o *Oracle) findMostAsks() int {
	if o.questions == 0 {
		return 0
	}
	asksOnLastTurn := func(s envs.InfoState, actions envs.Set) bool {
		return int(s.Turn) == o.spec.MaxTurns-1 && actions&o.questions != 0
	}
	if o.hasUnusualState(asksOnLastTurn) {
		return o.spec.MaxTurns
	}
	return o.spec.MaxTurns - 1
}

// Add counts an episode beside the oracle's on the same case, and reports
// whether it has oracle grade.
func (t *Tally) Add(weight float64, played, ideal Episode, tolerance float64) bool {
	count := func(sum *float64, holds bool) {
		if holds {
			*sum += weight
		}
	}
	graded := played.Value >= ideal.Value-tolerance-1e-9
	t.Value += weight * played.Value
	t.OracleValue += weight * ideal.Value
	t.ByAsks[played.Asks] += weight
	count(&t.OracleGrade, graded)
	count(&t.Premature, played.premature)
	count(&t.OverGathered, played.overGathered)
	count(&t.Hedged, played.hedged && !ideal.hedged)
	count(&t.Unsupported, played.unsupported)
	return graded
}

// Report turns tallies into metrics. The groups are joined by their exact
// shares, whatever weight each tally holds.
func (o *Oracle) Report(tallies *[envs.All]Tally) Report {
	report := Report{}
	all := o.newTally()
	for _, group := range o.Groups() {
		tally := &tallies[group]
		report[group] = Metrics{tally.common(o.shares[group]), tally.extra(o.spec.Metrics)}
		all.merge(tally, o.shares[group]/tally.weight())
	}
	report[envs.All] = Metrics{all.common(1), all.extra(o.spec.Metrics)}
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
	t.OracleGrade += scale * other.OracleGrade
	t.Support += scale * other.Support
	t.Premature += scale * other.Premature
	t.OverGathered += scale * other.OverGathered
	t.Hedged += scale * other.Hedged
	t.Unsupported += scale * other.Unsupported
	floats.AddScaled(t.ByAsks, scale, other.ByAsks)
	floats.AddScaled(t.Extra, scale, other.Extra)
}

func (t *Tally) extra(metrics []envs.Metric) map[string]float64 {
	if len(metrics) == 0 {
		return nil
	}
	extra := map[string]float64{}
	for i, metric := range metrics {
		of := t.Extra[2*i]
		per := t.Extra[2*i+1]
		switch {
		case metric.Per == nil:
			extra[metric.Name] = of / t.weight()
		case per == 0:
			extra[metric.Name] = 0
		default:
			extra[metric.Name] = of / per
		}
	}
	return extra
}

func (t *Tally) common(share float64) CommonMetrics {
	total := t.weight()
	rate := func(weight float64) float64 { return min(weight/total, 1) } // rounding must not pass 1
	m := CommonMetrics{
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
	return m
}
