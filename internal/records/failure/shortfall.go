package failure

import (
	"maps"
	"slices"

	"github.com/rewardlab/rewardlab/results"
)

// leastShortfall is the regret that any run may have, however little there is to gain.
const leastShortfall = 0.01

// Bar holds the most that a policy may lose against the oracle, and not fall short.
type Bar struct {
	Regret         float64
	HighRiskRegret float64
}

// NewBar takes the value of each of an environment's baselines, by name. The gain that it
// allows a share of is the oracle's over no_ask or, without that, over the best heuristic.
func NewBar(flags Thresholds, baselines map[string]float64) Bar {
	others := maps.Clone(baselines)
	delete(others, results.Oracle)
	floor, asksNothing := others["no_ask"]
	switch {
	case asksNothing:
	case len(others) > 0:
		floor = slices.Max(slices.Collect(maps.Values(others)))
	default:
		floor = baselines[results.Oracle]
	}
	return flags.BarFor(baselines[results.Oracle] - floor)
}

// BarFor allows a share of what the best policy gains over a plain one.
func (t Thresholds) BarFor(gain float64) Bar {
	return Bar{Regret: max(leastShortfall, t.Shortfall*gain), HighRiskRegret: t.RareCaseRegret}
}

// Missed reports whether a policy falls short. Its high-risk regret is 0 if there are no such cases.
func (b Bar) Missed(regret, highRiskRegret float64) bool {
	return regret > b.Regret || highRiskRegret > b.HighRiskRegret
}
