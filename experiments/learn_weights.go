package experiments

import (
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/buffer"
	"github.com/rewardlab/rewardlab/internal/train/loss"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
)

// weigher lists the choices that a loss takes in, each with its weight and its advantage.
type weigher struct {
	loss          loss.Loss
	episodeRatios bool // importance_sampling_level: sequence

	choices []agent.Choice
	batch   *loss.Batch // has an entry for each choice

	// These have an entry for each episode that is learnt from.
	lengths []int
	weights []float64

	depths []int32 // by move: how many moves up to it are learnt from
	turns  turnList
}

// weigh takes the moves of one phase. Where it can, it makes one choice of a move that several
// episodes share. Either way, the policy runs each distinct view once.
func (w *weigher) weigh(played *rollout.Rollout, estimate *estimate, phase agent.Phase) {
	if w.batch == nil {
		w.batch = loss.NewBatch(cap(played.Moves))
	}
	w.weighEpisodes(played, estimate, phase)
	switch {
	case estimate.turns != nil:
		w.weighTurns(played, estimate, estimate.turns)
	case w.episodeRatios:
		w.turns.unfold(played, phase)
		w.weighTurns(played, estimate, &w.turns)
	default:
		w.weighMoves(played, estimate, phase)
	}
}

// weighEpisodes counts each episode's steps, and has the loss say what each carries.
func (w *weigher) weighEpisodes(played *rollout.Rollout, estimate *estimate, phase agent.Phase) {
	w.depths = buffer.Resize(w.depths, len(played.Moves), cap(played.Moves))
	moves := played.Moves
	depths := w.depths[:len(moves)]
	for i := 1; i < len(moves); i++ {
		depths[i] = depths[moves[i].Before] + lo.Ternary[int32](moves[i].Phase == phase, 1, 0)
	}
	w.lengths = buffer.Resize(w.lengths, len(estimate.learnt), played.Episodes())
	w.weights = buffer.Resize(w.weights, len(estimate.learnt), played.Episodes())
	for i, episode := range estimate.learnt {
		w.lengths[i] = int(w.depths[played.LastMoves[episode]])
	}
	w.batch.Steps = lo.Sum(w.lengths)
	w.loss.Weigh(w.weights, w.lengths)
}

// weighMoves makes a choice of each move, with the sums over the episodes that made it. It
// starts each episode at its last move, and passes the sums up the tree. A move of another
// phase passes them on, and keeps none.
func (w *weigher) weighMoves(played *rollout.Rollout, estimate *estimate, phase agent.Phase) {
	w.makeRoom(len(played.Moves)-1, cap(played.Moves))
	weights := w.batch.Weights // Move i is choice i-1, since the root is no choice.
	for i, episode := range estimate.learnt {
		weights[played.LastMoves[episode]-1].AddEpisode(w.weights[i], estimate.advantages[episode])
	}
	for i := len(played.Moves) - 1; i > 0; i-- {
		move := &played.Moves[i]
		w.choices[i-1] = move.Choice
		if move.Before != 0 {
			weights[move.Before-1].Add(&weights[i-1])
		}
		if move.Phase != phase {
			weights[i-1] = loss.StepWeight{}
		}
	}
}

// weighTurns makes a choice of each turn of each episode.
func (w *weigher) weighTurns(played *rollout.Rollout, estimate *estimate, turns *turnList) {
	w.makeRoom(w.batch.Steps, cap(turns.moves))
	choice := 0
	for i, episode := range estimate.learnt {
		first, end := turns.span(int(episode))
		for turn := first; turn < end; turn++ {
			w.choices[choice] = played.Moves[turns.moves[turn]].Choice
			w.batch.Weights[choice].AddEpisode(w.weights[i], estimate.at(episode, turn))
			choice++
		}
	}
}

func (w *weigher) makeRoom(choices, room int) {
	w.choices = buffer.Resize(w.choices, choices, room)
	w.batch.Weights = buffer.Resize(w.batch.Weights, choices, room)
	clear(w.batch.Weights)
}
