package rewards

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/cores"
	"github.com/rewardlab/rewardlab/oracles"
)

// point is a state of the oracle's tree, and the commits that could deviate there.
type point struct {
	*oracles.Branch
	deviations []deviation
}

// deviation is one such commit, with what comes of it on each class of the cases that
// reach its point.
type deviation struct {
	action     int
	departures []departure
}

// departure holds what a commit earns over following the oracle, on one class of cases. It
// is kept by term, so it serves any weights.
type departure struct {
	p           float64
	differences []float64
	discounted  []float64 // the same, of the returns from the point on
	// These are the lengths of the whole episode, with the commit and without.
	turns, oracleTurns int32
}

// earnings are what each term has paid from some point on.
type earnings struct {
	sums, discounted []float64
	factor           float64 // on the next turn's reward
	turns            int32   // of the whole episode so far
}

// decisionPoints weighs every commit at every state that the oracle reaches.
func decisionPoints(oracle *oracles.Oracle, blend Blend, seen lens) ([]point, error) {
	graph, err := oracle.Env().Graph(blend.Reads())
	if err != nil {
		return nil, err
	}
	roots, err := oracle.Tree(oracle.Action)
	if err != nil {
		return nil, err
	}
	player := exactPlayer{oracle: oracle, graph: graph, blend: blend, lens: seen, policy: oracle.Action}
	var points []point
	byNode := map[int]*oracles.Branch{}
	for _, root := range roots {
		for branch := range root.All() {
			node := graph.Node(branch.State)
			if first, met := byNode[node]; met { // Another path has led here.
				first.P += branch.P
				continue
			}
			byNode[node] = branch
			points = append(points, point{Branch: branch})
		}
	}
	return points, cores.Share(len(points), func(i int) error {
		points[i] = player.weigh(points[i].Branch)
		return nil
	})
}

// exactPlayer plays whole classes of cases at once, and pays them by a blend's terms.
type exactPlayer struct {
	oracle *oracles.Oracle
	graph  envs.Graph
	blend  Blend
	lens
	policy oracles.Policy // plays on after the first action
}

// weigh compares each other commit at a branch with following the oracle.
func (p exactPlayer) weigh(branch *oracles.Branch) point {
	env := p.oracle.Env()
	otherCommits := env.Legal(branch.State) &^ env.Spec().Questions() &^ (1 << branch.Action)
	return point{Branch: branch, deviations: p.compare(branch.State, otherCommits)}
}

// compare sets each of some actions at a state against the policy's own, on the same cases.
func (p exactPlayer) compare(s envs.InfoState, actions envs.Set) (deviations []deviation) {
	for action := range actions.All() {
		deviations = append(deviations, deviation{action: action})
	}
	nothing := earnings{sums: make([]float64, len(p.blend)), discounted: make([]float64, len(p.blend)), factor: 1}
	deviate := func(class envs.Class, followed earnings) {
		for i := range deviations {
			d := &deviations[i]
			p.play(class, s, d.action, nothing, func(class envs.Class, deviated earnings) {
				floats.Sub(deviated.sums, followed.sums)
				floats.Sub(deviated.discounted, followed.discounted)
				d.departures = append(d.departures, departure{
					p:           class.P,
					differences: deviated.sums,
					discounted:  deviated.discounted,
					turns:       deviated.turns,
					oracleTurns: followed.turns,
				})
			})
		}
	}
	for _, class := range p.drawn.among(p.graph.Posterior(nil, s)) {
		p.play(class, s, p.policy(s), nothing, deviate)
	}
	return deviations
}

// play takes an action on a class of cases, and follows the policy after it. It calls
// end with each way in which that can finish, and with what each term has then paid.
func (p exactPlayer) play(
	class envs.Class, s envs.InfoState, action int, before earnings, end func(envs.Class, earnings),
) {
	var step envs.Transition
	for _, part := range p.graph.Split(nil, []envs.Class{class}, s, action) {
		step = envs.Transition{Case: part.Case, From: s, Action: action}
		p.oracle.Env().Step(&step)
		earned := earnings{
			sums:       slices.Clone(before.sums),
			discounted: slices.Clone(before.discounted),
			factor:     before.factor * (1 - p.discount),
			turns:      s.Turn + 1,
		}
		for k := range p.blend {
			paid := p.blend[k].Reward(&step)
			earned.sums[k] += paid
			earned.discounted[k] += before.factor * paid
		}
		if step.Done {
			end(part, earned)
		} else {
			p.play(part, step.To, p.policy(step.To), earned, end)
		}
	}
}
