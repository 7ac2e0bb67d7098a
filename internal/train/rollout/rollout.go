// Package rollout plays many episodes in step, and asks the policy once a turn.
//
// Episodes of one case that act alike share a path. The result is therefore a tree,
// in which each distinct step is taken, and later scored, once.
package rollout

import (
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/agent"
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
	session   envs.Session // in its place
	questions envs.Set
	turn      turn
}

// Case is a queued case, with the address of the draws for its actions.
type Case struct {
	envs.Case
	Draws        philox.Address
	Start        envs.InfoState // is known once it has been played
	firstEpisode int32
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
	r := newRollout(env.Spec(), episodes)
	r.env = env
	return r
}

func newRollout(spec *envs.Spec, episodes int) *Rollout {
	moves := 1 + min(episodes*(spec.MaxTurns+1), maxReservedMoves)
	return &Rollout{
		Cases:     make([]Case, 0, episodes),
		Moves:     make([]Move, 1, moves),
		Steps:     make([]Step, 1, moves),
		LastMoves: make([]int32, 0, episodes),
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
	var start envs.InfoState
	if r.session == nil {
		start = r.env.Start(c)
	}
	r.Cases = append(r.Cases, Case{Case: c, Draws: draws, Start: start, firstEpisode: int32(len(t.live))})
	t.paths = append(t.paths, path{caseNumber: number})
	t.views = append(t.views, agent.View{State: start, Phase: first})
	begin := len(t.live)
	live := t.live[:begin+generations]
	for i := begin; i < len(live); i++ {
		live[i].number = int32(i)
		live[i].path = number
	}
	t.live = live
}

// Play finishes the queued episodes.
func (r *Rollout) Play(actor agent.Actor, options Options) error {
	t := &r.turn
	r.Moves = r.Moves[:1]
	r.Steps = r.Steps[:1]
	r.LastMoves = r.LastMoves[:len(t.live)]
	if r.session != nil && len(t.live) > 0 {
		if err := r.beginLive(); err != nil {
			return err
		}
	}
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
		t.fork()
		firstMove := len(r.Moves)
		if err := r.take(r.addMoves()); err != nil {
			return err
		}
		r.look(firstMove)
		t.follow(r.LastMoves, int32(firstMove))
	}
	return nil
}

// Episodes returns how many episodes were played.
func (r *Rollout) Episodes() int { return len(r.LastMoves) }

// GroupSize returns how many episodes were played on each case. It must be the same for all.
func (r *Rollout) GroupSize() int { return r.Episodes() / len(r.Cases) }

// Record sets an episode's record, in the memory that it has. That is valid until the rollout is played again.
func (r *Rollout) Record(record *envs.Episode, episode int) {
	record.Final = &r.Steps[r.LastStep(episode)].Transition
	record.Actions = record.Actions[:0]
	for step := r.LastStep(episode); step != 0; step = r.Steps[step].Before {
		record.Actions = append(record.Actions, r.Steps[step].Action)
	}
	slices.Reverse(record.Actions)
}

// LastStep returns the step that ended an episode.
func (r *Rollout) LastStep(episode int) int32 { return r.Moves[r.LastMoves[episode]].Step }

// StepsOf returns an episode's steps, first to last.
func (r *Rollout) StepsOf(episode int) []*envs.Transition { return r.upTo(r.LastStep(episode)) }

// Histories implements [agent.Past], for the turn that is being played.
func (r *Rollout) Histories() [][]*envs.Transition {
	return lo.Map(r.turn.paths, func(at path, _ int) []*envs.Transition { return r.upTo(at.step) })
}

func (r *Rollout) upTo(last int32) []*envs.Transition {
	var transitions []*envs.Transition
	for step := last; step != 0; step = r.Steps[step].Before {
		transitions = append(transitions, &r.Steps[step].Transition)
	}
	slices.Reverse(transitions)
	return transitions
}

// addMoves makes a move of each branch, and returns the steps that those are to take.
func (r *Rollout) addMoves() []Step {
	t := &r.turn
	moves := extend(&r.Moves, len(t.branches))
	firstStep := len(r.Steps)
	steps := slices.Grow(r.Steps, len(moves))
	for i, b := range t.branches {
		from := &t.paths[b.from]
		view := &t.views[b.from]
		move := &moves[i]
		move.Row = t.rows[b.from]
		move.Action = b.action
		move.Phase = view.Phase
		move.Before = from.move
		if move.Phase.Stops(int(move.Action), r.questions) {
			move.Step = from.step
			continue
		}
		move.Step = int32(len(steps))
		steps = steps[:len(steps)+1]
		// The step is filled in place, because copying it is measurably slower.
		step := &steps[len(steps)-1]
		step.Before = from.step
		step.Case = r.Cases[from.caseNumber].Case
		step.From = view.State
		step.Action = int(b.action)
	}
	r.Steps = steps
	return steps[firstStep:]
}

func (r *Rollout) take(steps []Step) error {
	if r.session != nil {
		return r.takeLive(steps)
	}
	env := r.env
	for i := range steps {
		env.Step(&steps[i].Transition)
	}
	return nil
}

// look gives a path and a view to each branch that goes on.
func (r *Rollout) look(firstMove int) {
	t := &r.turn
	branches := t.branches
	moves := r.Moves[firstMove:][:len(branches)]
	paths := t.nextPaths[:len(branches)]
	views := t.nextViews[:len(branches)]
	count := int32(0)
	for i := range branches {
		b := &branches[i]
		move := &moves[i]
		step := &r.Steps[move.Step]
		goesOn := lo.Ternary[int32](step.Done, 0, 1)
		view := &views[count]
		view.State = step.To
		view.Phase = move.Phase
		if move.Phase.Stops(int(move.Action), r.questions) {
			*view = agent.View{State: t.views[b.from].State, Phase: agent.Exploiting}
		}
		to := &paths[count]
		to.caseNumber = t.paths[b.from].caseNumber
		to.move = int32(firstMove + i)
		to.step = move.Step
		to.picked = 0
		b.to = count
		b.goesOn = goesOn
		count += goesOn
	}
	t.nextPaths = paths[:count]
	t.nextViews = views[:count]
}

// extend lengthens a list, and returns the new entries for the caller to fill.
func extend[T any](list *[]T, count int) []T {
	first := len(*list)
	*list = slices.Grow(*list, count)[:first+count]
	return (*list)[first:]
}
