package openenv

import (
	"context"
	"net/http"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/dialogue"
)

// A person plays on the page by sending a case's seed and every move so far. The episode is played
// again for each request, so it takes no session, and reaches neither the log nor the board.

// playView is what the person sees. Until the end it has nothing of the oracle's moves, or of any pay.
type playView struct {
	Instructions string          `json:"instructions"`
	Dialogue     []string        `json:"dialogue"` // prompts and moves in turn, ending with a prompt
	Legal        []dialogue.Move `json:"legal"`
	TurnsLeft    int             `json:"turns_left"`
	Desk         *envs.Desk      `json:"desk"`
	Review       *review         `json:"review"`
}

// review sets a finished episode beside the oracle's on the same case.
type review struct {
	Yours  card           `json:"yours"`
	Oracle *card          `json:"oracle"` // nil without one
	Terms  []weightedTerm `json:"terms"`
}

func (s *Server) playOverHTTP(_ *http.Request, body []byte) (any, error) {
	request, group, err := s.readReset(body)
	if err != nil {
		return nil, err
	}
	var played struct {
		Moves []dialogue.Move `json:"moves"`
	}
	if err := decode(body, &played); err != nil {
		return nil, err
	}
	if request.Seed == nil {
		return nil, invalid("a seed must say which case is played")
	}

	game := *s.game
	game.Voice = nil // It would be paid for again at every move.
	episode := game.Start(*request.Seed, group)
	view := playView{Instructions: game.Instructions()}
	for _, move := range played.Moves {
		if episode.Done {
			return nil, invalid("%v", dialogue.ErrDone)
		}
		view.Dialogue = append(view.Dialogue, episode.Prompt, move.String())
		if err := episode.Play(s.ctx, game.Write(move), move); err != nil {
			return nil, err
		}
	}
	view.Dialogue = append(view.Dialogue, episode.Prompt)
	view.TurnsLeft = episode.TurnsLeft()
	view.Desk = episode.Desk()
	for action := range episode.Legal().All() {
		view.Legal = append(view.Legal, game.Move(action))
	}
	if episode.Done {
		view.Review, err = reviewOf(s.ctx, episode)
	}
	return view, err
}

func reviewOf(ctx context.Context, episode *dialogue.Conversation) (*review, error) {
	yours := &review{Yours: cardOf(episode, new(episode.Result())), Terms: termsOf(episode.Game)}
	if !episode.Task.HasOracle() {
		return yours, nil
	}
	best := episode.StartCase(episode.Seed, episode.Case)
	for !best.Done {
		move := best.Move(best.OracleAction())
		if err := best.Play(ctx, best.Write(move), move); err != nil {
			return nil, err
		}
	}
	yours.Oracle = new(cardOf(best, new(best.Result())))
	return yours, nil
}
