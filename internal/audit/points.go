package audit

import (
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/cores"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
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
func decisionPoints(oracle *oracles.Oracle, reward rewards.Reward, aim objective) ([]point, error) {
	graph, err := oracle.Env().Graph(reward.Reads())
	if err != nil {
		return nil, err
	}
	roots, err := oracle.Tree(oracle.Action)
	if err != nil {
		return nil, err
	}
	player := exactPlayer{oracle: oracle, graph: graph, reward: reward, objective: aim, policy: oracle.Action}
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

// exactPlayer plays whole classes of cases at once, and pays them by a reward's terms.
type exactPlayer struct {
	oracle *oracles.Oracle
	graph  envs.Graph
	reward rewards.Reward
	objective
	policy envs.Policy // plays on after the first action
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
	game := exactGame{exactPlayer: p}
	nothing := game.newEarnings()
	deviate := func(class envs.Class, followed *earnings) {
		for i := range deviations {
			d := &deviations[i]
			game.play(class, s, d.action, nothing, func(class envs.Class, deviated *earnings) {
				d.departures = append(d.departures, deviated.over(followed, class.P))
			})
		}
	}
	for _, class := range p.drawn.among(p.graph.Posterior(nil, s)) {
		game.play(class, s, p.policy(s), nothing, deviate)
	}
	return deviations
}

// over returns what was earned over following the oracle, on cases of some probability.
func (e *earnings) over(followed *earnings, p float64) departure {
	terms := len(e.sums)
	both := make([]float64, 2*terms)
	return departure{
		p:           p,
		differences: floats.SubTo(both[:terms], e.sums, followed.sums),
		discounted:  floats.SubTo(both[terms:], e.discounted, followed.discounted),
		turns:       e.turns,
		oracleTurns: followed.turns,
	}
}

// exactGame has the memory in which one goroutine plays, so that a step allocates nothing.
type exactGame struct {
	exactPlayer
	frames []*frame // one for each step that is being followed, and then spare ones
	depth  int
}

// frame holds a step that is being followed.
type frame struct {
	whole  [1]envs.Class
	parts  []envs.Class
	step   envs.Transition
	earned *earnings
}

func (g *exactGame) newEarnings() *earnings {
	return &earnings{sums: make([]float64, len(g.reward)), discounted: make([]float64, len(g.reward)), factor: 1}
}

// play takes an action on a class of cases, and follows the policy after it. It calls end with each
// way in which that can finish, and with what each term has then paid, which end must not keep.
func (g *exactGame) play(
	class envs.Class, s envs.InfoState, action int, before *earnings, end func(envs.Class, *earnings),
) {
	if g.depth == len(g.frames) {
		g.frames = append(g.frames, &frame{earned: g.newEarnings()})
	}
	f := g.frames[g.depth]
	g.depth++
	f.whole[0] = class
	f.parts = g.graph.Split(f.parts[:0], f.whole[:], s, action)
	for i := range f.parts {
		f.step.Case = f.parts[i].Case
		f.step.From = s
		f.step.Action = action
		g.oracle.Env().Step(&f.step)
		g.pay(f.earned, before, &f.step)
		if f.step.Done {
			end(f.parts[i], f.earned)
		} else {
			g.play(f.parts[i], f.step.To, g.policy(f.step.To), f.earned, end)
		}
	}
	g.depth--
}

// pay sets the earnings after a step.
func (g *exactGame) pay(after, before *earnings, step *envs.Transition) {
	after.factor = before.factor * (1 - g.discount)
	after.turns = step.From.Turn + 1
	for k := range g.reward {
		paid := g.reward[k].Reward(step)
		after.sums[k] = before.sums[k] + paid
		after.discounted[k] = before.discounted[k] + before.factor*paid
	}
}
