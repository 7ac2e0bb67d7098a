package openenv

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"time"
)

// OpenEnv's own server makes a new environment for every HTTP request. Ours keeps a
// session for each episode_id, so that a whole episode can be played with curl.

func reply(w http.ResponseWriter, data any, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		r := asRefusal(err)
		w.WriteHeader(r.status)
		data = map[string]string{"detail": r.Message, "code": r.Code}
	}
	_ = json.NewEncoder(w).Encode(data) // This fails only if the client has gone.
}

func (s *Server) constant(data any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { reply(w, data, nil) }
}

func (s *Server) answer(handle func(r *http.Request, body []byte) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := s.readBody(w, r)
		var data any
		if err == nil {
			data, err = handle(r, body)
		}
		reply(w, data, err)
	}
}

func (s *Server) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	// A plain connection supports it.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(s.limits.Idle))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, s.limits.MessageBytes))
	if _, isLarge := errors.AsType[*http.MaxBytesError](err); isLarge {
		return nil, refuse(http.StatusRequestEntityTooLarge, validationError,
			"the message is over %d bytes; see --max-message", s.limits.MessageBytes)
	}
	return body, err
}

func (s *Server) resetOverHTTP(_ *http.Request, body []byte) (any, error) {
	request, group, err := s.readReset(body)
	if err != nil {
		return nil, err
	}
	request.EpisodeID = cmp.Or(request.EpisodeID, rand.Text())
	session, err := s.claim(request.EpisodeID)
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	s.latest = session
	s.mutex.Unlock()
	return session.reset(request, group), nil
}

// claim returns the session of an id, which it makes if there is none.
func (s *Server) claim(id string) (_ *session, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	session := s.byID[id]
	if session == nil {
		session, err = s.admit()
		if err != nil {
			return nil, err
		}
	}
	s.byID[id] = session
	session.lastUsed = time.Now()
	return session, nil
}

// find returns the session of an episode, or with no id the one that was last reset.
func (s *Server) find(id string) *session {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	session := s.byID[id]
	if id == "" {
		session = s.latest
	}
	if session != nil {
		session.lastUsed = time.Now()
	}
	return session
}

func (s *Server) stepOverHTTP(_ *http.Request, body []byte) (any, error) {
	var request struct {
		Action    json.RawMessage `json:"action"`
		EpisodeID string          `json:"episode_id"`
	}
	if err := decode(body, &request); err != nil {
		return nil, err
	}
	if request.Action == nil {
		return nil, invalid(`over HTTP the action goes under the key "action", ` +
			`as in {"action": {"action_type": "ask", "query": "fever"}, "episode_id": "..."}`)
	}
	found := s.find(request.EpisodeID)
	if found == nil {
		return nil, errNoEpisode
	}
	result, err := found.step(request.Action)
	if result.Done {
		s.release(func(other *session) bool { return other == found })
	}
	return result, err
}

func (s *Server) closeOverHTTP(_ *http.Request, body []byte) (any, error) {
	var request struct {
		EpisodeID string `json:"episode_id"`
	}
	if err := decode(body, &request); err != nil {
		return nil, err
	}
	return map[string]bool{"closed": s.close(s.find(request.EpisodeID))}, nil
}

// close ends a session of HTTP, and reports whether it was open.
func (s *Server) close(closed *session) bool {
	released := s.release(func(other *session) bool { return other == closed })
	for _, session := range released {
		session.end()
	}
	return len(released) > 0
}

func (s *Server) stateOverHTTP(r *http.Request, _ []byte) (any, error) {
	id := r.URL.Query().Get("episode_id")
	session := s.find(id)
	if session != nil {
		return session.state(), nil
	}
	if id != "" {
		return nil, errNoEpisode
	}
	return noState, nil
}

// release gives back the places of some HTTP sessions, and returns them.
func (s *Server) release(which func(*session) bool) (released []*session) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.byID, func(_ string, session *session) bool {
		goes := which(session)
		if goes {
			released = append(released, session)
			s.open--
		}
		return goes
	})
	return released
}

func (s *Server) expireUntilDone() {
	for ticks := time.Tick(max(s.limits.Idle/10, time.Millisecond)); s.ctx.Err() == nil; {
		select {
		case <-s.ctx.Done():
		case <-ticks:
		}
		for _, session := range s.release(func(one *session) bool {
			return s.ctx.Err() != nil || (one.sockets == 0 && time.Since(one.lastUsed) > s.limits.Idle)
		}) {
			session.end()
		}
	}
}
