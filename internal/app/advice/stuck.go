package advice

import (
	"cmp"
	"errors"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/oracles"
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
	// action. Both are nil for a condition that has no reward, or one too large to solve.
	Advantage *float64 `json:"advantage"`
	Pull      *float64 `json:"pull"`
}

// Loss says where the value goes that the pilots which fell short lose, as a mean over them.
type Loss struct {
	Total  float64 `json:"total"`  // the regret of their sampled policies
	Listed float64 `json:"listed"` // at the departures that the forecast lists
	// Elsewhere is at the other departures, of which there are so many, by the kind of mistake.
	Elsewhere  map[Mistake]float64 `json:"elsewhere"`
	Departures int                 `json:"departures"`
	// Sampling is what they lose by not always taking their most likely action.
	Sampling float64 `json:"sampling"`
}

// Mistake is a kind of departure.
type Mistake string

// The kinds. In a workflow every action counts as a commit.
const (
	CommitsEarly  Mistake = "commits_early"  // where the oracle asks
	AsksOn        Mistake = "asks_on"        // where the oracle commits
	OtherQuestion Mistake = "other_question" // than the oracle's
	OtherCommit   Mistake = "other_commit"   // likewise
)

// lapse is one pilot's departure.
type lapse struct {
	*oracles.Branch
	policy envs.Policy
}

func (l lapse) mistake(questions envs.Set) Mistake {
	if questions.Has(l.Action) {
		return lo.Ternary(questions.Has(l.OracleAction), OtherQuestion, AsksOn)
	}
	return lo.Ternary(questions.Has(l.OracleAction), CommitsEarly, OtherCommit)
}

// findDepartures lists the costliest departures that at least half of the stuck pilots share or,
// if they share none, the costliest of any.
func (f *Forecast) findDepartures() error {
	c := f.condition
	pilots := f.stuckPilots()
	lapses, err := lapsesOf(c, pilots)
	if err != nil {
		return err
	}
	byState := lo.PartitionBy(lapses, func(l lapse) envs.InfoState { return l.State })
	shared := lo.Filter(byState, func(at []lapse, _ int) bool { return 2*len(at) >= len(pilots) })
	if len(shared) == 0 {
		shared = byState
	}
	slices.SortStableFunc(shared, func(a, b []lapse) int { return cmp.Compare(lossOf(b), lossOf(a)) })
	listed := lo.Slice(shared, 0, maxDepartures)
	f.Loss = accountFor(c, pilots, byState, listed)

	try, tooLarge := audit.Trials(c.Reward(), oracleOf(c), c.Training())
	for _, at := range listed {
		departure := describeLapses(c.Task().Spec(), at, len(pilots))
		if tooLarge == nil && c.HasOneReward() {
			trials := lo.Map(at, func(l lapse, _ int) audit.Trial { return try(l.policy, l.State, l.OracleAction) })
			departure.Advantage = new(lo.MeanBy(trials, func(t audit.Trial) float64 { return t.MeanDifference }))
			departure.Pull = new(lo.MeanBy(trials, func(t audit.Trial) float64 { return t.Pull }))
		}
		f.Stuck = append(f.Stuck, departure)
	}
	return nil
}

// accountFor takes the lapses at each state, and at those that are listed.
func accountFor(c *experiments.Condition, pilots []pilot, byState, listed [][]lapse) *Loss {
	total := lo.MeanBy(pilots, func(p pilot) float64 { return p.training.regret })
	loss := &Loss{
		Total:      total,
		Elsewhere:  map[Mistake]float64{},
		Departures: len(byState) - len(listed),
		Sampling:   total - lo.MeanBy(pilots, func(p pilot) float64 { return p.judged.regret }),
	}
	for _, l := range lo.Flatten(byState) {
		cost := l.Loss / float64(len(pilots))
		if slices.ContainsFunc(listed, func(at []lapse) bool { return at[0].State == l.State }) {
			loss.Listed += cost
		} else {
			loss.Elsewhere[l.mistake(c.Task().Spec().Questions())] += cost
		}
	}
	return loss
}

// lapsesOf lists each pilot's departures, one for each state. It passes over a policy that is
// too large to walk.
func lapsesOf(c *experiments.Condition, pilots []pilot) (lapses []lapse, err error) {
	for _, p := range pilots {
		departures, err := oracleOf(c).Departures(p.greedy)
		if err != nil && !errors.Is(err, oracles.ErrTreeTooLarge) {
			return nil, err
		}
		for _, branch := range departures {
			lapses = append(lapses, lapse{Branch: branch, policy: p.greedy})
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
