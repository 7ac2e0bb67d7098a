package envs

// This file lists what an environment may be able to do beyond [Env]. Code that needs one of these
// asks for it, and does without or refuses by name.

// Interview is an environment whose episodes are some questions, in any order, and then one commit.
// Its actions are the commits, and then a question for each finding that is not known.
type Interview interface {
	Env
	// Utilities returns that of each commit, by hidden state.
	Utilities() [][]float64
	// Population returns the tables that Draw reads.
	Population() *Population
	// AnswerInputs returns the network's inputs that one value of a finding sets to 1.
	AnswerInputs(finding, value int) []int32
}

// Queue is an environment whose episodes take tickets through some stages.
type Queue interface {
	Env
	// Definition names the teams, priorities, points and cues.
	Definition() WorkflowDefinition
	// Actions returns those of a stage.
	Actions(stage Stage) Set
	// Move judges a step.
	Move(t *Transition) Move
	// Desk returns what the agent sees of the queue and the budget.
	Desk(s InfoState) Desk
}

// Unbounded is an environment that plays even where it is too large to have a [Graph]. Each of its
// commits ends the episode.
type Unbounded interface {
	Env
	// TooLarge says at once why there is no graph, or returns nil if there is one.
	TooLarge() error
	// Chances need no graph. If the known findings have too many combinations, their roots leave those open.
	Chances() Chances
}

// Filed is an environment that a file defines. Its version then covers all of its behaviour, so
// what has been worked out for it may be kept.
type Filed interface {
	Env
	// File returns a definition that builds the environment again, as a results folder keeps it.
	File() any
}

// Coarse is an environment whose inputs leave out some of a state.
type Coarse interface {
	Env
	// Observed returns one state for all those that have the same inputs and legal actions.
	Observed(s InfoState) InfoState
	// ObservedByPolicy may also join the states at which only one action is legal.
	ObservedByPolicy(s InfoState) InfoState
}

// TableOf returns the table whose rows are an environment's cases, or nil if they are no rows.
func TableOf(env Env) *Table {
	if tabled, ok := env.(interface{ Table() *Table }); ok {
		return tabled.Table()
	}
	return nil
}
