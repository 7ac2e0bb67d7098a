package openenv

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/rewards"
)

// session plays one episode at a time.
type session struct {
	*Server
	busy    sync.Mutex // HTTP may bring two requests at once
	episode *dialogue.Conversation
	id      string // as the client knows it
	unique  string // since clients may reuse theirs
	update  *int64
	// choseSeed is set if the client did, and not the server.
	choseSeed bool

	// These are for a session over HTTP, and are guarded by the server's mutex.
	lastUsed  time.Time
	sockets   int  // that have joined it
	isOfTools bool // An MCP client that has no session began it.
}

const (
	maxIDBytes = 255
	maxSeed    = 1 << 53 // of those that the server picks; JSON holds them exactly
)

// readReset checks a request, and returns its risk group.
func (s *Server) readReset(data []byte) (request resetRequest, group envs.Group, err error) {
	switch err := decode(data, &request); {
	case err != nil:
		return request, 0, err
	case request.Seed != nil && *request.Seed < 0, request.Update != nil && *request.Update < 0:
		return request, 0, invalid("seed and update must not be negative")
	case len(request.EpisodeID) > maxIDBytes:
		return request, 0, invalid("episode_id must not be over %d bytes", maxIDBytes)
	}
	group, err = s.groupNamed(request.Group)
	return request, group, err
}

// groupNamed takes an empty name for all the cases.
func (s *Server) groupNamed(name string) (envs.Group, error) {
	var names []string
	for _, group := range append(s.game.Task.Groups(), envs.All) {
		names = append(names, group.String())
		if cmp.Or(name, envs.All.String()) == group.String() {
			return group, nil
		}
	}
	return 0, invalid("%s", document.Unknown("group", name, names))
}

func (s *session) reset(request resetRequest, group envs.Group) stepResult {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.board.abandon(s.unique)
	s.unique = rand.Text()
	s.id = cmp.Or(request.EpisodeID, s.unique)
	s.update = request.Update
	game := lo.Ternary(request.Tools, s.toolGame, s.game)
	s.episode = game.Start(*cmp.Or(request.Seed, new(mathrand.Int64N(maxSeed))), group)
	s.episode.Sample = fmt.Sprint(s.begun.Add(1))
	s.choseSeed = request.Seed != nil
	s.show(nil)
	result := s.observe()
	result.Observation.Instructions = game.Instructions()
	return result
}

var errNoEpisode = refuse(http.StatusConflict, sessionError, "there is no such episode; reset to begin one. "+
	"An unfinished one is dropped after --idle-timeout, or when --max-sessions newer ones need its place")

// step takes any object as an action. One that says no move is the agent's fault, and
// costs it a turn.
func (s *session) step(action json.RawMessage) (stepResult, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(action, &fields) != nil || fields == nil {
		return stepResult{}, invalid(
			`an action must be an object, such as {"action_type": "ask", "query": "fever"} or {"message": "..."}`,
		)
	}
	said := string(action)
	move := dialogue.Move{}
	if json.Unmarshal(fields["message"], &said) == nil && fields["action_type"] == nil {
		move = dialogue.Read(said)
	} else if json.Unmarshal(action, &move) != nil {
		move = dialogue.Move{}
	}

	s.busy.Lock()
	defer s.busy.Unlock()
	e := s.episode
	if e == nil {
		return stepResult{}, errNoEpisode
	}
	err := e.Play(s.ctx, said, move)
	if errors.Is(err, dialogue.ErrDone) {
		return stepResult{}, refuse(http.StatusConflict, sessionError, "%v", err)
	}
	if errors.Is(err, rewards.ErrFunction) {
		s.stop(err)
	}
	if err != nil {
		return stepResult{}, err
	}
	result := s.observe()
	turn := e.Turns[len(e.Turns)-1]
	result.Reward = e.Total(turn.Paid)
	result.Observation.Terms = e.Terms(turn.Paid)
	result.Observation.Fault = turn.Fault
	if e.Done {
		result.Observation.Result = new(e.Result())
		update := lo.FromPtrOr(s.update, s.stored.Add(1)-1)
		record := s.log.Record(s.log.Key(e.Seed, s.unique), e, *result.Observation.Result, update)
		if err := s.log.Promise(record); err != nil {
			return stepResult{}, err
		}
	}
	s.show(result.Observation.Result)
	return result, nil
}

// show puts the episode on the board, with its result if it is done.
func (s *session) show(result *dialogue.Result) {
	c := cardOf(s.episode, result)
	c.ID = s.id
	if s.choseSeed || result != nil {
		c.Seed = new(s.episode.Seed)
	}
	s.board.show(s.unique, c)
}

func (s *session) observe() stepResult {
	e := s.episode
	seen := observation{
		Text:  e.Prompt,
		known: s.known(),
		Legal: []legalMove{},
		Terms: map[string]*float64{},
	}
	for action := range e.Legal().All() {
		seen.Legal = append(seen.Legal, legalMove{e.Move(action), e.Write(e.Move(action))})
	}
	return stepResult{Observation: seen, Done: e.Done}
}

func (s *session) known() known {
	e := s.episode
	return known{
		EpisodeID:      s.id,
		StepCount:      len(e.Turns),
		TurnsLeft:      e.TurnsLeft(),
		Family:         e.Spec().Families[e.Case.Family].Name,
		Evidence:       e.Spec().Evidence(e.State),
		EvidenceValues: e.Spec().EvidenceValues(e.State),
		Desk:           e.Desk(),
	}
}

func (s *session) state() any {
	s.busy.Lock()
	defer s.busy.Unlock()
	if s.episode == nil {
		return noState
	}
	return s.known()
}

var noState = map[string]any{"episode_id": nil, "step_count": 0}

// end forgets an episode that is not finished. Its model has given no answer, so it is not stored.
func (s *session) end() {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.board.abandon(s.unique)
	s.episode = nil
}
