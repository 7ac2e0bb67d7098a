package experiments

import (
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/buffer"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
)

// turnList unfolds the tree of a rollout into one episode after another. It is for the
// estimators and losses under which episodes that share a move may differ in what it is worth.
// A turn is a move of the phase that is learnt from.
type turnList struct {
	starts []int32 // the first turn of each episode, and then the number of all turns
	moves  []int32 // by turn
}

func (l *turnList) unfold(played *rollout.Rollout, phase agent.Phase) {
	l.starts = append(buffer.Resize(l.starts, 0, played.Episodes()+1), 0)
	l.moves = buffer.Resize(l.moves, 0, cap(played.Moves))
	for _, last := range played.LastMoves {
		first := len(l.moves)
		for move := last; move != 0; move = played.Moves[move].Before {
			if played.Moves[move].Phase == phase {
				l.moves = append(l.moves, move)
			}
		}
		slices.Reverse(l.moves[first:])
		l.starts = append(l.starts, int32(len(l.moves)))
	}
}

// span returns an episode's first turn, and the one after its last.
func (l *turnList) span(episode int) (first, end int32) {
	return l.starts[episode], l.starts[episode+1]
}

// setRewards gives each turn the reward of its step. An episode's last turn gets all that is
// left of its reward, which takes in a judge's errors.
func (l *turnList) setRewards(byTurn []float64, played *rollout.Rollout, earned *scoring.Scores) {
	for episode, left := range earned.Rewards {
		first, end := l.span(episode)
		for turn := first; turn < end-1; turn++ {
			byTurn[turn] = earned.StepRewards[played.Moves[l.moves[turn]].Step]
			left -= byTurn[turn]
		}
		byTurn[end-1] = left
	}
}

// stateIndex numbers the distinct views of a batch's turns.
type stateIndex struct {
	// byObservation joins the views of an environment in Python that end in one observation, as GiGPO does.
	byObservation bool
	views         []agent.View // by number
	numbers       map[agent.View]int32
	// byMove holds a number plus 1, or 0 for a move not met yet. byRow has the last such entry on each
	// row of the policy. Most rows stand for one view, so most moves need no look-up.
	byMove, byRow []int32
}

// number sets the number of each turn's view.
func (x *stateIndex) number(byTurn []int32, turns *turnList, played *batch) {
	x.views = x.views[:0]
	clear(x.numbers)
	x.byRow = buffer.Resize(x.byRow, len(played.Moves), cap(played.Moves)) // Every row has a move.
	x.byMove = buffer.Resize(x.byMove, len(played.Moves), cap(played.Moves))
	clear(x.byRow)
	clear(x.byMove)
	for episode := range played.Episodes() {
		first, end := turns.span(episode)
		for turn := first; turn < end; turn++ {
			i := turns.moves[turn]
			if x.byMove[i] == 0 {
				move := &played.Moves[i]
				x.byMove[i] = 1 + x.numberOn(move.Row, x.viewAt(played, episode, move))
			}
			byTurn[turn] = x.byMove[i] - 1
		}
	}
}

// numberOn returns the number of a view that the policy has given some row.
func (x *stateIndex) numberOn(row int32, view agent.View) int32 {
	if x.byRow[row] == 0 || x.views[x.byRow[row]-1] != view {
		x.byRow[row] = 1 + x.numberOf(view)
	}
	return x.byRow[row] - 1
}

func (x *stateIndex) viewAt(played *batch, episode int, move *rollout.Move) agent.View {
	stepBefore := played.Moves[move.Before].Step
	state := played.Steps[stepBefore].To
	if stepBefore == 0 {
		state = played.Cases[episode/played.GroupSize()].Start
	}
	if x.byObservation {
		state = envs.InfoState{Evidence: state.Evidence}
	}
	return agent.View{State: state, Phase: move.Phase}
}

func (x *stateIndex) numberOf(view agent.View) int32 {
	number, known := x.numbers[view]
	if !known {
		number = int32(len(x.views))
		x.numbers[view] = number
		x.views = append(x.views, view)
	}
	return number
}
