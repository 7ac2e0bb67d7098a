package oracles

import (
	"github.com/rewardlab/rewardlab/envs"
)

// This file is about the states that no training row of a table reaches. Only a held-out row leads
// to one. There a solution asks no more, and makes the best commit of the state before.

// lookAt returns the lookahead of a state. Without a node, its posterior is that of the state before.
func (s *Solution) lookAt(state envs.InfoState, node int) *lookahead {
	look := newLookahead()
	if node != envs.NoNode {
		return look.at(s.graph, state)
	}
	look.at(s.graph, s.stateBefore(state))
	look.step.From = state
	return look
}

// stateBefore plays the solution's own questions on what a state has seen, up to the answer that no
// training row there has. Another policy may have come to the state by other questions. Then
// it returns the state itself, and the graph chooses which answers to pass over.
func (s *Solution) stateBefore(state envs.InfoState) envs.InfoState {
	step := envs.Transition{Case: state.Seen(), From: state}
	step.To = s.env.Start(step.Case)
	for node := s.graph.Node(step.To); node != envs.NoNode; node = s.graph.Node(step.To) {
		step.From = step.To
		step.Action = s.storedAt(node)
		s.env.Step(&step)
		if step.Done || step.To.Asked&^state.Asked != 0 {
			return state
		}
	}
	return step.From
}

// unseenCommit returns the commit of highest expected utility at a state without a node, and that utility.
func (s *Solution) unseenCommit(state envs.InfoState) (best int, most float64) {
	look := s.lookAt(state, envs.NoNode)
	defer look.release()
	return look.bestEnding(s.env)
}

// unseenQ takes it that a question there costs its price, and teaches nothing.
func (s *Solution) unseenQ(state envs.InfoState, action int) float64 {
	if about := s.env.Spec().Actions[action]; about.Role == envs.Question {
		return s.V(state) - about.Cost
	}
	look := s.lookAt(state, envs.NoNode)
	defer look.release()
	return look.expectedValue(s.env, action)
}
