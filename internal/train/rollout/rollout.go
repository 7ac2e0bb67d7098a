// Package rollout plays many episodes in step, and asks the policy once a turn.
//
// Episodes of one case that act alike share a path. The result is therefore a tree,
// in which each distinct step is taken, and later scored, once.
package rollout

import (
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/philox"
)

// Rollout is a queue of episodes and, once they are played, what happened in them.
// Episodes are numbered in the order that they were queued. It is reused from one
// batch to the next, and allocates only when it must grow.
type Rollout struct {
	Cases []Case
	// Moves and Steps are trees. Entry 0 of each is the root, which stands for the
	// start of every episode. Any other entry comes after the one that led to it.
	Moves []Move
	Steps []Step
	// LastMoves holds the move that ended each episode.
	LastMoves []int32

	env       envs.Env
	questions envs.Set
	turn      turn
}

// Case is a queued case, with the address of the draws for its actions.
type Case struct {
	envs.Case
	Draws philox.Address
}

// Move is a choice of the policy, which some episodes of a case made together.
type Move struct {
	agent.Choice
	Phase  agent.Phase
	Before int32 // the move that led to it
	// Step is the last step taken so far. A move that stops exploring takes none.
	Step int32
}

// Step is a transition of the environment, which some episodes of a case made together.
type Step struct {
	envs.Transition
	Before int32 // the step that led to it
}

// Options say how episodes are played.
type Options struct {
	Temperature float64
	// Learning has the policy keep every turn's decisions, to learn from them.
	Learning bool
	// ShareExploration has every episode of a case explore as its first one does.
	ShareExploration bool
}

// maxReservedMoves bounds the room that a rollout sets aside at first.
const maxReservedMoves = 2048

// New returns an empty rollout that takes up to so many episodes at a time.
func New(env envs.Env, episodes int) *Rollout {
	spec := env.Spec()
	moves := 1 + min(episodes*(spec.MaxTurns+1), maxReservedMoves)
	return &Rollout{
		Cases:     make([]Case, 0, episodes),
		Moves:     make([]Move, 1, moves),
		Steps:     make([]Step, 1, moves),
		LastMoves: make([]int32, 0, episodes),
		env:       env,
		questions: spec.Questions(),
		turn:      newTurn(episodes),
	}
}

// Reset empties the queue.
func (r *Rollout) Reset() {
	r.Cases = r.Cases[:0]
	r.turn.live = r.turn.live[:0]
	r.turn.paths = r.turn.paths[:0]
	r.turn.views = r.turn.views[:0]
}

// Add queues so many episodes on a case. The draws of all cases must have one seed.
func (r *Rollout) Add(c envs.Case, first agent.Phase, draws philox.Address, generations int) {
	t := &r.turn
	number := int32(len(r.Cases))
	r.Cases = append(r.Cases, Case{Case: c, Draws: draws})
	t.paths = append(t.paths, path{caseNumber: number, view: number, ongoing: 1})
	t.views = append(t.views, agent.View{State: r.env.Start(c), Phase: first})
	for generation := range int32(generations) {
		t.live = append(t.live, episode{number: int32(len(t.live)), generation: generation, path: number})
	}
}

// Play finishes the queued episodes.
func (r *Rollout) Play(actor agent.Actor, options Options) error {
	t := &r.turn
	r.Moves = r.Moves[:1]
	r.Steps = r.Steps[:1]
	r.LastMoves = r.LastMoves[:len(t.live)]
	actor.Begin(agent.Plan{
		Episodes:    len(t.live),
		Temperature: options.Temperature,
		Learning:    options.Learning,
		Past:        r,
	})
	for number := 0; len(t.live) > 0; number++ {
		if err := actor.Predict(t.views, t.rows[:len(t.views)]); err != nil {
			return err
		}
		if number%turnsPerBlock == 0 || options.ShareExploration {
			t.drawBlocks(r.Cases, number, options.ShareExploration)
		}
		actor.Sample(t.picksFor(number))
		r.branch()
		t.follow(r.LastMoves)
	}
	return nil
}

// Episodes returns how many episodes were played.
func (r *Rollout) Episodes() int { return len(r.LastMoves) }

// LastStep returns the step that ended an episode.
func (r *Rollout) LastStep(episode int) int32 { return r.Moves[r.LastMoves[episode]].Step }

// Transitions returns the steps of one episode, first to last.
func (r *Rollout) Transitions(episode int) []*envs.Transition { return r.upTo(r.LastStep(episode)) }

// Histories implements [agent.Past], for the turn that is being played.
func (r *Rollout) Histories() [][]*envs.Transition {
	histories := make([][]*envs.Transition, len(r.turn.views))
	for _, at := range r.turn.paths {
		if at.ongoing == 1 {
			histories[at.view] = r.upTo(r.Moves[at.move].Step)
		}
	}
	return histories
}

func (r *Rollout) upTo(last int32) []*envs.Transition {
	var transitions []*envs.Transition
	for step := last; step != 0; step = r.Steps[step].Before {
		transitions = append(transitions, &r.Steps[step].Transition)
	}
	slices.Reverse(transitions)
	return transitions
}

// branch makes each move that some episode of a path has picked.
func (r *Rollout) branch() {
	t := &r.turn
	for i, e := range t.live {
		t.paths[e.path].picked |= 1 << (t.picks[i].Action & 63)
	}
	// No turn has more moves than episodes, so take can extend the lists in place.
	r.Moves = slices.Grow(r.Moves, len(t.live))
	r.Steps = slices.Grow(r.Steps, len(t.live))
	t.nextPaths = t.nextPaths[:0]
	for i := range t.paths {
		from := &t.paths[i]
		from.firstChild = int32(len(t.nextPaths))
		for rest := from.picked; rest != 0; rest &= rest - 1 {
			r.take(from, rest.First())
		}
	}
	r.look()
}

// look gives a view to each of the next paths that goes on. Reading where a step has led as soon as
// it is taken would stall the processor, so this is a pass of its own.
func (r *Rollout) look() {
	t := &r.turn
	views := t.nextViews[:len(t.nextPaths)]
	count := 0
	for i := range t.nextPaths {
		to := &t.nextPaths[i]
		move := &r.Moves[to.move]
		view := &views[count]
		view.State = r.Steps[move.Step].To
		view.Phase = move.Phase
		if move.Phase == agent.Exploring && !r.questions.Has(int(move.Action)) {
			*view = agent.View{State: t.views[to.view].State, Phase: agent.Exploiting}
		}
		to.view = int32(count)
		count += to.ongoing
	}
	t.nextViews = views[:count]
}

// take makes one move from a path, and adds the path that it leads to.
func (r *Rollout) take(from *path, action int) {
	t := &r.turn
	view := &t.views[from.view]

	to := extend(&t.nextPaths)
	to.caseNumber = from.caseNumber
	to.move = int32(len(r.Moves))
	to.view = from.view // until it has looked
	to.picked = 0
	to.ongoing = 1

	move := extend(&r.Moves)
	move.Row = t.rows[from.view]
	move.Action = int32(action)
	move.Phase = view.Phase
	move.Before = from.move
	move.Step = r.Moves[from.move].Step

	stopsExploring := view.Phase == agent.Exploring && !r.questions.Has(action)
	if stopsExploring {
		return
	}

	step := extend(&r.Steps)
	step.Before = move.Step
	step.Case = r.Cases[from.caseNumber].Case
	step.From = view.State
	step.Action = action
	r.env.Step(&step.Transition)
	move.Step = int32(len(r.Steps) - 1)
	to.ongoing = lo.Ternary(step.Done, 0, 1)
}

// extend lengthens a list within its capacity, and returns the new entry for the
// caller to fill. Building an entry first and then copying it is measurably slower.
func extend[T any](list *[]T) *T {
	*list = (*list)[:len(*list)+1]
	return &(*list)[len(*list)-1]
}
