// Package agent defines the seam between training and whatever is trained. The
// rest of the trainer knows a policy only through the interfaces here.
package agent

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/kernels"
	"github.com/rewardlab/rewardlab/results"
)

// Actor gives probabilities to the actions of a batch of decisions.
//
// A batch is a table with a row of probabilities for each decision. Decisions with
// equal views may share a row. An action that the view's phase or the environment
// does not allow has probability 0. An actor draws no random numbers itself, so the
// same draws give the same actions. It serves one goroutine at a time.
type Actor interface {
	// Begin empties the batch.
	Begin(plan Plan)
	// Predict adds one turn's decisions to the batch, and sets rows[i] to the row
	// of views[i].
	Predict(views []View, rows []int32) error
	// Sample sets each pick's action from its draw. The picks are on rows of the
	// last call of Predict.
	Sample(picks []kernels.Pick)
	// Greedy returns the most likely action of one view. It ends the batch.
	Greedy(view View) (int, error)
}

// Policy is an actor that learns from weighted decisions.
//
// Its reference is the policy that it started as, and never changes. Assess and
// Learn need a batch that was begun with [Plan.Learning].
type Policy interface {
	Actor
	// Assess returns what the policy, as it is now, makes of some choices. The
	// result is valid until the next call.
	Assess(choices []Choice) (Assessment, error)
	// Learn takes one optimiser step down a loss that has these slopes at the choices.
	// It returns the gradient's norm before clipping.
	Learn(choices []Choice, slopes Slopes, learningRate float64) (gradientNorm float64, err error)
	// Clone returns an independent policy with the same weights and reference, an
	// empty batch and a fresh optimiser.
	Clone() Policy
	// Weights returns what a results folder stores of the policy.
	Weights() []results.Tensor
}

// Reader is an actor whose choice depends on the steps that led to a view too, as a language
// model's does on its transcript. It gets them from [Plan.Past], and its decisions share a row
// only if those steps are equal as well.
type Reader interface {
	Actor
	// Likeliest returns the most likely action on a row of the batch.
	Likeliest(row int32) int
}

// Past tells how the episodes of a turn came to their views.
type Past interface {
	// Histories returns the steps before each view that is being predicted, first to last.
	// Only their From, Action and To may be read.
	Histories() [][]*envs.Transition
}

// Plan says what a batch will be used for.
type Plan struct {
	// Episodes is the most decisions that one turn can have.
	Episodes int
	// Temperature divides the logits of the policy and of its reference.
	Temperature float64
	// Learning keeps the rows of every turn. Otherwise a row lasts for its turn.
	Learning bool
	// Past is needed only by a [Reader].
	Past Past
}

// Phase says which actions a policy chooses among.
type Phase uint64

const (
	// Joint allows every legal action.
	Joint Phase = iota
	// Exploring allows the questions and the first commit, which here means "stop".
	Exploring
	// Exploiting allows the commits.
	Exploiting
)

// Allowed returns those of some legal actions that the phase chooses among.
func (p Phase) Allowed(legal, questions envs.Set) envs.Set {
	commits := legal &^ questions
	switch p {
	case Exploring:
		firstCommit := commits & -commits
		return legal&questions | firstCommit
	case Exploiting:
		return commits
	default:
		return legal
	}
}

// Stops reports whether an action only ends the exploring. It then takes no step, and the policy
// chooses again at the same state, exploiting.
func (p Phase) Stops(action int, questions envs.Set) bool {
	return p == Exploring && !questions.Has(action)
}

// View is all that a policy's choice depends on, unless it is a [Reader].
type View struct {
	State envs.InfoState
	Phase Phase
}

// Choice is an action that was taken on a row of the batch.
type Choice struct {
	Row    int32
	Action int32
}

// Assessment has one entry in each list for each choice.
type Assessment struct {
	LogProbs          []float32
	ReferenceLogProbs []float32
	// Entropies are those of the choices' rows, in nats.
	Entropies []float32
}

// Slopes are those of a loss, with one entry in each list for each choice.
type Slopes struct {
	LogProbs []float32 // in the choice's log probability
	// Entropies are those in the entropy of the choice's row. The list is empty if the loss
	// does not depend on them.
	Entropies []float32
}
