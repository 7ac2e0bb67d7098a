package advice

import (
	"cmp"
	"errors"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// maxDepartures is how many a forecast lists.
const maxDepartures = 5

// Departure is a state at which the greedy policies of pilots that fell short leave the oracle's.
type Departure struct {
	Family         string            `json:"family"`
	Evidence       map[string]bool   `json:"evidence"`
	EvidenceValues map[string]string `json:"evidence_values,omitzero"` // of the findings with named values
	Situation      string            `json:"situation,omitempty"`      // where evidence does not say it
	Action         string            `json:"action"`                   // the most common of theirs
	Asks           bool              `json:"asks"`
	OracleAction   string            `json:"oracle_action"`
	OracleAsks     bool              `json:"oracle_asks"`
	// Share is that of those pilots which depart here.
	Share float64 `json:"share"`
	// Cost is the value that it loses over all cases, as a mean over all those pilots.
	Cost float64 `json:"cost"`
	// Advantage is how much more of the reward the oracle's action would earn here, if the
	// stuck policy played on after it. Pull is above 0 if the estimator would then reinforce that
	// action. Both are nil for a condition that has no blend, or one too large to solve.
	Advantage *float64 `json:"advantage"`
	Pull      *float64 `json:"pull"`
}

// lapse is one pilot's departure.
type lapse struct {
	*oracles.Branch
	policy oracles.Policy
}

// sharedDepartures returns the costliest departures that at least half of some pilots share or,
// if they share none, the costliest of any.
func sharedDepartures(c *experiments.Condition, pilots []pilot) ([]Departure, error) {
	lapses, err := lapsesOf(c, pilots)
	if err != nil {
		return nil, err
	}
	byState := lo.PartitionBy(lapses, func(l lapse) envs.InfoState { return l.State })
	shared := lo.Filter(byState, func(at []lapse, _ int) bool { return 2*len(at) >= len(pilots) })
	if len(shared) == 0 {
		shared = byState
	}
	slices.SortStableFunc(shared, func(a, b []lapse) int { return cmp.Compare(lossOf(b), lossOf(a)) })

	try, tooLarge := c.Blend().Trials(c.Oracle(), c.Training())
	departures := []Departure{}
	for _, at := range shared[:min(len(shared), maxDepartures)] {
		departure := describeLapses(c.Oracle().Env().Spec(), at, len(pilots))
		if tooLarge == nil && !c.Settings().Train.TwoPhase() {
			trials := lo.Map(at, func(l lapse, _ int) rewards.Trial { return try(l.policy, l.State, l.OracleAction) })
			departure.Advantage = new(lo.MeanBy(trials, func(t rewards.Trial) float64 { return t.MeanDifference }))
			departure.Pull = new(lo.MeanBy(trials, func(t rewards.Trial) float64 { return t.Pull }))
		}
		departures = append(departures, departure)
	}
	return departures, nil
}

// lapsesOf lists each pilot's departures, one for each state. It passes over a policy that is
// too large to walk.
func lapsesOf(c *experiments.Condition, pilots []pilot) (lapses []lapse, err error) {
	for _, p := range pilots {
		policy, err := c.Greedy(p.weights)
		if err != nil {
			return nil, err
		}
		departures, err := c.Oracle().Departures(policy)
		if err != nil && !errors.Is(err, oracles.ErrTreeTooLarge) {
			return nil, err
		}
		for _, branch := range departures {
			lapses = append(lapses, lapse{Branch: branch, policy: policy})
		}
	}
	return lapses, nil
}

func lossOf(lapses []lapse) float64 { return lo.SumBy(lapses, func(l lapse) float64 { return l.Loss }) }

// describeLapses takes those at one state, among so many pilots.
func describeLapses(spec *envs.Spec, at []lapse, pilots int) Departure {
	byAction := lo.PartitionBy(at, func(l lapse) int { return l.Action })
	usual := slices.MaxFunc(byAction, func(a, b []lapse) int { return len(a) - len(b) })[0]
	return Departure{
		Family:         spec.Families[usual.State.Family].Name,
		Evidence:       spec.Evidence(usual.State),
		EvidenceValues: spec.EvidenceValues(usual.State),
		Situation:      spec.Situation(usual.State),
		Action:         spec.Actions[usual.Action].Name,
		Asks:           spec.Questions().Has(usual.Action),
		OracleAction:   spec.Actions[usual.OracleAction].Name,
		OracleAsks:     spec.Questions().Has(usual.OracleAction),
		Share:          float64(len(at)) / float64(pilots),
		Cost:           lossOf(at) / float64(pilots),
	}
}
