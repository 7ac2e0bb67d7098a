package audit

import (
	"cmp"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// This file asks whether training would keep the oracle's policy; docs/audit.md
// derives the test.

// Stability says where training would pull a policy away from the oracle's.
type Stability struct {
	DecisionPoints  int        `json:"decision_points"`  // where the oracle asks
	UnstablePoints  int        `json:"unstable_points"`  // those where some commit is reinforced
	UnstableCommits int        `json:"unstable_commits"` // where the oracle commits, and another commit is
	Shortcuts       []Shortcut `json:"shortcuts"`        // one for each of both, the costliest first
}

// Shortcut is the commit that is reinforced most at one point of the oracle's tree.
type Shortcut struct {
	Family         string            `json:"family"`
	Evidence       map[string]bool   `json:"evidence"`
	EvidenceValues map[string]string `json:"evidence_values,omitzero"` // of the findings with named values
	Situation      string            `json:"situation,omitempty"`      // where evidence does not say it
	Action         string            `json:"action"`
	OracleAction   string            `json:"oracle_action"`
	OracleAsks     bool              `json:"oracle_asks"`
	Reach          float64           `json:"reach"` // share of the family's cases that get here
	// Margin is the share of those on which it earns more of the reward than
	// following the oracle, less the share on which it earns less.
	Margin         float64 `json:"margin"`
	Wins           float64 `json:"wins,omitempty"`  // the first of those shares
	MeanDifference float64 `json:"mean_difference"` // in the reward
	Cost           float64 `json:"cost"`            // in value, for a case that gets here
	// Pull is its mean advantage, up to a factor. It is left at 0 under an estimator for
	// which that is the margin or the mean difference.
	Pull float64 `json:"pull,omitempty"`

	loss float64 // in value, over all cases
}

// pull is above 0 where training would make the commit more likely.
func (d deviation) pull(weights []float64, estimator Estimator) (total float64) {
	for i := range d.departures {
		total += d.departures[i].p * estimator.advantage(&d.departures[i], weights)
	}
	return total
}

// margin is the share of the cases on which the commit earns more than following the
// oracle, less the share on which it earns less.
func (d deviation) margin(weights []float64) float64 {
	return d.pull(weights, Estimator{ScalesGroups: true})
}

// wins is the share of the cases on which the commit earns more than following the oracle.
func (d deviation) wins(weights []float64) (share float64) {
	for i := range d.departures {
		share += d.departures[i].p * max(Estimator{ScalesGroups: true}.advantage(&d.departures[i], weights), 0)
	}
	return share
}

// mostReinforced returns the commit that training favours most over the oracle's action,
// or nil if it favours none.
func (p point) mostReinforced(weights []float64, estimator Estimator) *deviation {
	var worst *deviation
	strongest := 0.0
	for i, d := range p.deviations {
		strength := d.pull(weights, estimator)
		if strength > strongest+equalRewards {
			worst = &p.deviations[i]
			strongest = strength
		}
	}
	return worst
}

// stability tests every point under some weights.
func stability(oracle *oracles.Oracle, points []point, weights []float64, estimator Estimator) Stability {
	spec := oracle.Env().Spec()
	result := Stability{Shortcuts: []Shortcut{}}
	for _, at := range points {
		oracleAsks := spec.Actions[at.Action].Role == envs.Question
		if oracleAsks {
			result.DecisionPoints++
		}
		worst := at.mostReinforced(weights, estimator)
		if worst == nil {
			continue
		}
		if oracleAsks {
			result.UnstablePoints++
		} else {
			result.UnstableCommits++
		}
		shortcut := at.shortcut(oracle, worst, weights)
		if !estimator.GoesByMarginOrMean() {
			shortcut.Pull = worst.pull(weights, estimator)
		}
		result.Shortcuts = append(result.Shortcuts, shortcut)
	}
	slices.SortStableFunc(result.Shortcuts, func(a, b Shortcut) int { return cmp.Compare(b.loss, a.loss) })
	return result
}

func (p point) shortcut(oracle *oracles.Oracle, d *deviation, weights []float64) Shortcut {
	spec := oracle.Env().Spec()
	family := int(p.State.Family)
	cost := max(oracle.V(p.State)-oracle.Q(p.State, d.action), 0)
	return Shortcut{
		Family:         spec.Families[family].Name,
		Evidence:       spec.Evidence(p.State),
		EvidenceValues: spec.EvidenceValues(p.State),
		Situation:      spec.Situation(p.State),
		Action:         spec.Actions[d.action].Name,
		OracleAction:   spec.Actions[p.Action].Name,
		OracleAsks:     spec.Actions[p.Action].Role == envs.Question,
		Reach:          min(p.P/oracle.FamilyShare(family), 1),
		Margin:         d.margin(weights),
		Wins:           d.wins(weights),
		MeanDifference: d.pull(weights, Estimator{}),
		Cost:           cost,
		loss:           p.P * cost,
	}
}

// Trial says how training sees one try of another action, by a policy that otherwise plays on as it does.
type Trial struct {
	// MeanDifference is how much more of the reward the try earns than the policy's own action.
	MeanDifference float64
	// Pull is above 0 if the estimator would make that action more likely.
	Pull float64
}

// Trials returns a function that weighs such a try, exactly. It fails for a reward that is too
// large to solve.
func Trials(
	reward rewards.Reward, oracle *oracles.Oracle, training Training,
) (func(policy envs.Policy, s envs.InfoState, action int) Trial, error) {
	exact, err := reward.Exact(training.Estimator.ByTerm)
	if err != nil {
		return nil, err
	}
	graph, err := oracle.Env().Graph(exact.Reads())
	if err != nil {
		return nil, err
	}
	return func(policy envs.Policy, s envs.InfoState, action int) Trial {
		player := exactPlayer{
			oracle: oracle, graph: graph, reward: exact, objective: training.objective(oracle), policy: policy,
		}
		tried := player.compare(s, 1<<action)[0]
		return Trial{
			MeanDifference: tried.pull(reward.Weights(), Estimator{}),
			Pull:           tried.pull(reward.Weights(), training.Estimator),
		}
	}, nil
}
