package envs

import "iter"

// Episode is the record of one play of a case. All chance lies in the case, so its actions give
// every step again.
type Episode struct {
	Actions []int // in order, the last included
	// Final is the last step, which also holds the case. It is not Done if the episode was broken off.
	Final *Transition
	// Dialogue holds each turn's prompt and then its reply, if the agent wrote its moves.
	Dialogue []string
}

// Policy chooses a legal action, or [BreakOff]. What is worked out exactly of a policy takes it to
// choose the same each time that it sees a state.
type Policy func(s InfoState) int

// BreakOff is what a policy returns to leave an episode unfinished.
const BreakOff = -1

// Script returns a policy that takes some actions in order, once, and then breaks off.
func Script(actions []int) Policy {
	return func(InfoState) int {
		if len(actions) == 0 {
			return BreakOff
		}
		action := actions[0]
		actions = actions[1:]
		return action
	}
}

// Steps plays a policy on a case. Each step that it yields is valid until the next.
func Steps(env Dynamics, c Case, policy Policy) iter.Seq[*Transition] {
	return func(yield func(*Transition) bool) {
		step := &Transition{Case: c, To: env.Start(c)}
		for !step.Done {
			action := policy(step.To)
			if action == BreakOff {
				return
			}
			step.From = step.To
			step.Action = action
			env.Step(step)
			if !yield(step) {
				return
			}
		}
	}
}

// Play returns the record of [Steps]. Its Final is nil if the policy breaks off at once.
func Play(env Dynamics, c Case, policy Policy) Episode {
	var played Episode
	for played.Final = range Steps(env, c, policy) {
		played.Actions = append(played.Actions, played.Final.Action)
	}
	return played
}

// Steps takes the episode's steps again.
func (e Episode) Steps(env Dynamics) iter.Seq[*Transition] {
	if e.Final == nil {
		return func(func(*Transition) bool) {}
	}
	return Steps(env, e.Final.Case, Script(e.Actions))
}
