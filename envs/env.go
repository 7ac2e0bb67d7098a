// Package envs says what an environment is, reads its file formats, and draws cases.
//
// [Env] plays an environment on one hidden [Case], and an [Episode] records that. It is all that
// training needs. An environment that is small enough also has a [Graph], which lists the same moves
// with their exact probabilities. capabilities.go has what else some environments can do.
//
// Files define an [AskCommit], whose cases may be the rows of a [Table], or a [Workflow].
// For other dynamics, see [FromCases]. An environment in Python is [Live].
package envs

import (
	"iter"
	"math/bits"
	"math/rand/v2"
)

// Env is dynamics, with the chances of their cases.
type Env interface {
	Dynamics
	// Draw returns a random case of a risk group, or of any for [All]. The
	// group must have cases.
	Draw(group Group, random rand.Source) Case
	// Graph returns the exact model, fine enough for a reward that reads the
	// given findings. One too large to solve is refused with its size.
	Graph(reads Reads) (Graph, error)
}

// Dynamics play episodes. All chance lies in the case: given one, every method is
// deterministic. They never change, and are safe for concurrent use.
type Dynamics interface {
	// Spec names the environment's parts. Callers must not modify it.
	Spec() *Spec
	// Start returns what the agent knows of a case before its first action.
	Start(c Case) InfoState
	// Legal returns the actions open at s. It is never empty.
	Legal(s InfoState) Set
	// Step takes the legal t.Action at t.From on t.Case, and fills in the rest
	// of t. Every episode is done within Spec().MaxTurns steps.
	Step(t *Transition)
	// Inputs appends the indices of the network inputs that are 1 at s; the
	// others, up to Spec().Inputs, are 0.
	Inputs(dst []int32, s InfoState) []int32
}

// Graph numbers the information states, and gives the probabilities between
// them. States that neither the environment nor the reward tells apart may
// share a node. Nodes are in the order of their families, and a step always
// leads to a later node of the same family.
type Graph interface {
	// Len returns the number of nodes.
	Len() int
	// Node returns the node of s. In a [Table] that may be [NoNode].
	Node(s InfoState) int
	// Visit returns one state of a node and the legal actions that a solver is to weigh. It leaves
	// out those that are interchangeable with an earlier one, and the questions that a table has
	// too few rows for. An unused node has a family but no action.
	Visit(node int) (InfoState, Set)
	Chances
}

// NoNode is the node of a state that no training row of a [Table] reaches.
const NoNode = -1

// Chances say how likely the cases are, and the answers that they give.
type Chances interface {
	// Roots divides all cases into classes that share a hidden state and a
	// starting InfoState. Their probabilities sum to 1.
	Roots() []Class
	// Posterior appends the classes that s leaves possible. They fix the hidden
	// state and what the reward reads; their probabilities sum to 1.
	Posterior(dst []Class, s InfoState) []Class
	// Split appends the chance outcomes of an action at s: it divides each class into
	// parts in which the action has one result, and keeps the total probability.
	Split(dst, classes []Class, s InfoState, action int) []Class
}

// Case is the hidden truth of one episode. A finding with named values is packed into Findings
// and Detail, and [Spec.Value] reads it.
type Case struct {
	Family   int    // index into Spec.Families
	State    int    // index into Spec.States
	Findings Set    // those that are present
	Detail   uint64 // any other facts, packed as the environment likes
}

// Class is the set of cases that agree with Case on family, state, the Known
// findings and as much as its Detail fixes. Its other findings read as absent.
type Class struct {
	Case
	Known Set
	P     float64 // always above 0
}

// InfoState is all that the agent knows, without the order it was learnt in.
type InfoState struct {
	Family int32
	Turn   int32 // steps taken so far
	Evidence
	Memory uint64 // any other progress, packed as the environment likes
}

// Evidence is the findings seen so far. It is a type of its own because Go keeps a
// struct in registers only up to four fields.
type Evidence struct {
	Asked   Set
	Present Set // those of them, and of [Spec.Known], that are present; for named values see [Spec.Answer]
}

// Transition is one step of an episode.
type Transition struct {
	Case   Case
	From   InfoState
	Action int

	To      InfoState // when Done, the last evidence, which is no further node
	Utility float64
	Cost    float64
	Done    bool

	// These two are set only in a [Session]: whether the episode has had the action before, and the
	// environment's own reward.
	Repeats bool
	Paid    float64
}

// Value returns what the step is worth. An episode's value is the sum of these.
func (t *Transition) Value() float64 { return t.Utility - t.Cost }

// Fault is a move that no legal action stands for. Only an agent that writes its
// moves can make one.
type Fault string

// The faults.
const (
	Malformed Fault = "malformed" // it cannot be read
	Unknown   Fault = "unknown"   // it names nothing that exists
	Repeated  Fault = "repeated"  // it asks a question again
	Illegal   Fault = "illegal"   // it is not open for some other reason
)

// Faults lists them.
var Faults = []Fault{Malformed, Unknown, Repeated, Illegal}

// Reads declares the findings that a reward tells apart from the others.
type Reads struct {
	// Seen holds findings for which it matters whether they were asked, or what
	// the answer was.
	Seen Set
	// Hidden holds findings that it reads from the case, asked or not.
	Hidden Set
}

// Set holds findings or actions, by their index in the [Spec].
type Set uint64

// Has reports whether i is in the set.
func (s Set) Has(i int) bool { return s>>i&1 != 0 }

// Len returns the number of members.
func (s Set) Len() int { return bits.OnesCount64(uint64(s)) }

// First returns the lowest member of a set that is not empty.
func (s Set) First() int { return bits.TrailingZeros64(uint64(s)) }

// All yields the members in ascending order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0; rest &= rest - 1 {
			if !yield(rest.First()) {
				return
			}
		}
	}
}
