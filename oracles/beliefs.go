package oracles

import (
	"math"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
)

// This file says what the evidence so far shows, which needs no oracle. One that there is has it all in tables.

// Posterior returns the probability of each hidden state, given s.
func (t *Task) Posterior(s envs.InfoState) []float64 {
	posterior := make([]float64, len(t.spec.States))
	look := t.believe(s)
	defer look.release()
	for _, class := range look.posterior {
		posterior[class.State] += class.P
	}
	return posterior
}

// Entropy returns the entropy of the hidden state given s, in nats.
func (t *Task) Entropy(s envs.InfoState) float64 {
	if o := t.oracleIfAny(); o != nil {
		if node := o.evidence.Node(s); node != envs.NoNode {
			return o.entropy.at(node)
		}
	}
	return t.workOutEntropy(s)
}

// workOutEntropy stands apart so that looking one up, which training does at every step, pays for no defer.
func (t *Task) workOutEntropy(s envs.InfoState) float64 {
	look := t.believe(s)
	defer look.release()
	return look.entropy(len(t.spec.States))
}

// BestUtility returns the expected utility of the best commit at s.
func (t *Task) BestUtility(s envs.InfoState) float64 {
	o := t.oracleIfAny()
	if o == nil {
		_, utility := t.bestEnding(t.believe(s))
		return utility
	}
	if node := o.evidence.Node(s); node != envs.NoNode {
		return o.bestUtility.at(node)
	}
	return o.V(s)
}

// AppendUtilities appends the expected utility of each of some legal commits at s. That of one which
// does not end the episode takes in the best play after it.
func (t *Task) AppendUtilities(dst []float64, s envs.InfoState, commits envs.Set) []float64 {
	if o := t.oracleIfAny(); o != nil {
		return o.appendQ(dst, s, commits)
	}
	look := t.believe(s)
	defer look.release()
	for commit := range commits.All() {
		dst = append(dst, look.expectedValue(t.env, commit))
	}
	return dst
}

// bestCommit is the policy that asks no more.
func (t *Task) bestCommit(s envs.InfoState) int {
	look := t.believe(s)
	o := t.oracleIfAny()
	if o == nil {
		commit, _ := t.bestEnding(look)
		return commit
	}
	defer look.release()
	commit, _ := o.best(look, t.env.Legal(s)&^t.questions)
	return commit
}

func (t *Task) bestEnding(look *lookahead) (commit int, utility float64) {
	defer look.release()
	return look.bestEnding(t.env)
}

// earlyTurns have few states, which many cases reach. A table takes longest to count its rows at those.
const earlyTurns = 2

// believe returns the lookahead of a state, which must be released.
func (t *Task) believe(s envs.InfoState) *lookahead {
	if o := t.oracleIfAny(); o != nil {
		return o.lookAt(s, o.graph.Node(s))
	}
	look := newLookahead()
	if s.Turn > earlyTurns || t.spec.Combinations(t.spec.Known) > envs.MaxValues {
		return look.at(t.training.cases(), s)
	}
	posterior, isKnown := t.early.Load(s)
	if !isKnown {
		posterior, _ = t.early.LoadOrStore(s, t.training.cases().Posterior(nil, s))
	}
	look.step.From = s
	look.posterior = append(look.posterior[:0], posterior.([]envs.Class)...)
	return look
}

func (l *lookahead) entropy(states int) (total float64) {
	l.byState = slices.Grow(l.byState[:0], states)[:states]
	clear(l.byState)
	for _, class := range l.posterior {
		l.byState[class.State] += class.P
	}
	for _, p := range l.byState {
		if p > 0 {
			total -= p * math.Log(p)
		}
	}
	return total
}

// bestEnding returns the commit of highest expected utility, and that utility. Each must end the episode.
func (l *lookahead) bestEnding(env envs.Env) (best int, most float64) {
	most = math.Inf(-1)
	for commit := range (env.Legal(l.step.From) &^ env.Spec().Questions()).All() {
		if utility := l.expectedValue(env, commit); utility > most+tie {
			best = commit
			most = utility
		}
	}
	return best, most
}

// expectedValue is that of a commit which ends the episode.
func (l *lookahead) expectedValue(env envs.Env, commit int) (value float64) {
	l.step.Action = commit
	for i := range l.posterior {
		l.step.Case = l.posterior[i].Case
		env.Step(&l.step)
		value += l.posterior[i].P * l.step.Value()
	}
	return value
}
