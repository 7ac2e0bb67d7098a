package openenv

import (
	"context"
	"net/http"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/dialogue"
)

// A person plays on the page by sending a case's seed and every move so far. The episode is played
// again for each request, so it takes no session, and reaches neither the log nor the board.

type playRequest struct {
	Game  string          `json:"game"` // as the board has it
	Seed  *int64          `json:"seed,string"`
	Group string          `json:"group"`
	Moves []dialogue.Move `json:"moves"`
}

// offer is a button on the page.
type offer struct {
	Move   dialogue.Move `json:"move"`
	IsOpen bool          `json:"is_open"`
}

// playView is what the person sees. Until the end it has nothing of the oracle's moves, or of any pay.
type playView struct {
	Instructions string     `json:"instructions"`
	Dialogue     []string   `json:"dialogue"` // prompts and moves in turn, ending with a prompt
	Offers       []offer    `json:"offers"`
	TurnsLeft    int        `json:"turns_left"`
	Desk         *envs.Desk `json:"desk"`
	Review       *review    `json:"review"`
}

// review sets a finished episode beside the oracle's on the same case.
type review struct {
	Yours  card           `json:"yours"`
	Oracle *card          `json:"oracle"` // nil without one
	Terms  []weightedTerm `json:"terms"`
}

func (s *Server) readPlay(body []byte) (request playRequest, group envs.Group, err error) {
	switch err := decode(body, &request); {
	case err != nil:
		return request, 0, err
	case request.Game != s.board.snapshot().Game:
		return request, 0, invalid("the server now has another environment or reward")
	case request.Seed == nil || *request.Seed < 0:
		return request, 0, invalid("a seed of 0 or more must say which case is played")
	}
	group, err = s.groupNamed(request.Group)
	return request, group, err
}

func (s *Server) playOverHTTP(_ *http.Request, body []byte) (any, error) {
	request, group, err := s.readPlay(body)
	if err != nil {
		return nil, err
	}

	game := *s.game
	game.Voice = nil // It would be paid for again at every move.
	episode := game.Start(*request.Seed, group)
	view := playView{Instructions: game.Instructions()}
	var offered envs.Set // A question that has been asked keeps its place, so that no button moves.
	for _, move := range request.Moves {
		offered |= episode.Legal() & game.Spec().Questions()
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
	for action := range (offered | episode.Legal()).All() {
		view.Offers = append(view.Offers, offer{game.Move(action), episode.Legal().Has(action)})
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
