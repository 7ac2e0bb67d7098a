package envs

import "math/rand/v2"

// Live is an environment whose own code runs in other processes, as one in Python does. It is no [Env]:
// an episode's state lies in that code, so it cannot be stepped from an [InfoState], and has no graph.
//
// Its spec has a state for each risk group, and no families or findings.
type Live interface {
	Spec() *Spec
	// File returns a definition that loads the environment again, as a results folder keeps it.
	File() any
	// Decks returns the cases that a policy is evaluated on. If those are held-out rows, it also
	// returns the training rows, and else nil.
	Decks() (evaluated, trainingRows Deck)
	// Sources returns a digest of each file that its code has read so far, and of those that it read
	// in an earlier command, by name. It fails if one has been edited meanwhile.
	Sources(earlier []string) (map[string]string, error)
	// Open returns a session that shares no object with another. It must be closed.
	Open(plan Plan) (Session, error)
}

// Plan says what a [Session] is for.
type Plan struct {
	Seed int64
	// Workers is how many processes share each batch. No result depends on it.
	Workers int
	// Cases is how many of each risk group its decks should have.
	Cases int
	// DrawsByGroup lets [Session.Draw] take a risk group.
	DrawsByGroup bool
	// KeepsEpisodes has it keep all of a batch's episodes, for a function that scores them.
	KeepsEpisodes bool
}

// Session plays a [Live] environment, one batch of episodes at a time. It serves one goroutine.
//
// Its states are digests: Asked is that of the last observation, and Memory that of all that the
// policy sees. What it says of a state holds until the next batch begins, even once it is closed.
type Session interface {
	Sight
	// Decks is [Live.Decks], with cases that only this seed has.
	Decks() (evaluated, trainingRows Deck)
	// Draw returns a case to train on.
	Draw(group Group, random rand.Source) Case
	// Begin starts an episode on each case.
	Begin(cases []Case) ([]InfoState, error)
	// Step takes one step in each episode that has not ended, in their order, as [Dynamics.Step] does.
	Step(steps []*Transition) error

	// AllLegal is Legal for more actions than a [Set] holds, 64 to a word.
	AllLegal(s InfoState) []uint64
	// These put a case, an action at a state, and a state's last observation into words.
	CaseText(c Case) string
	ActionText(s InfoState, action int) string
	ObservationText(s InfoState) string

	Close()
}

// Sight is what a policy needs of an environment. Every [Env] and every [Session] has it.
type Sight interface {
	Spec() *Spec
	Legal(s InfoState) Set
	Inputs(dst []int32, s InfoState) []int32
}

// Sample is some cases that stand for many more, as a table's [Rows] do.
type Sample interface {
	// Draw returns a random case of a risk group, and the number of its row.
	Draw(group Group, random rand.Source) (c Case, row int)
	// EffectiveCount returns how many independent cases the group has. That may be infinite.
	EffectiveCount(group Group) float64
}

// Deck is a sample of a [Live] environment's cases.
type Deck interface {
	Sample
	Share(group Group) float64
	// Rows counts the listed cases that it has of a group. It is 0 where a case is only a seed.
	Rows(group Group) int
}
