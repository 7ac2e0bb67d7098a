package openenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

type incoming struct {
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`
}

type outgoing struct {
	Type string `json:"type"`
	Data any    `json:"data"`
}

func errorMessage(err error) outgoing { return outgoing{"error", asRefusal(err)} }

func asRefusal(err error) refusal {
	if r, ok := errors.AsType[refusal](err); ok {
		return r
	}
	return refusal{http.StatusInternalServerError, executionError, err.Error()}
}

// serveSocket gives a connection a session of its own, for as long as it lasts.
func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = socket.CloseNow() }() // it may be closed already
	socket.SetReadLimit(s.limits.MessageBytes)
	s.mutex.Lock()
	session, err := s.admit()
	if s.mutex.Unlock(); err != nil {
		s.dismiss(socket, err, websocket.StatusTryAgainLater)
		return
	}
	err = session.converse(socket)
	session.end()
	s.mutex.Lock()
	s.open--
	s.mutex.Unlock()
	if err == nil {
		_ = socket.Close(websocket.StatusNormalClosure, "") // a client that has gone needs no goodbye
	}
}

// dismiss says why, if the client still listens, and closes.
func (s *Server) dismiss(socket *websocket.Conn, why error, status websocket.StatusCode) {
	if s.send(socket, errorMessage(why)) == nil {
		_ = socket.Close(status, "")
	}
}

func (s *Server) send(socket *websocket.Conn, message outgoing) error {
	ctx, cancel := context.WithTimeout(s.ctx, s.limits.Idle)
	defer cancel()
	return wsjson.Write(ctx, socket, message)
}

// converse returns nil if the client says goodbye. Pings do not count as use.
func (s *session) converse(socket *websocket.Conn) error {
	idle := time.AfterFunc(s.limits.Idle, func() {
		s.dismiss(socket, refuse(0, sessionError, "the session was idle for %v; see --idle-timeout", s.limits.Idle), websocket.StatusGoingAway)
		_ = socket.CloseNow()
	})
	defer idle.Stop()
	for {
		_, data, err := socket.Read(s.ctx)
		if idle.Stop(); err != nil {
			return err
		}
		var message incoming
		if err = decode(data, &message); err == nil && message.Type == "close" {
			return nil
		}
		var answer outgoing
		if err == nil {
			answer, err = s.handle(message)
		}
		if err != nil {
			answer = errorMessage(err)
		}
		if err := s.send(socket, answer); err != nil {
			return err
		}
		idle.Reset(s.limits.Idle)
	}
}

func (s *session) handle(message incoming) (answer outgoing, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the session's place must still be given back
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	switch message.Type {
	case "reset":
		request, group, err := s.readReset(message.Data)
		if err != nil {
			return answer, err
		}
		return outgoing{"observation", s.reset(request, group)}, nil
	case "step":
		result, err := s.step(message.Data)
		return outgoing{"observation", result}, err
	case "state":
		return outgoing{"state", s.state()}, nil
	}
	return answer, refuse(0, unknownType, "unknown message type %q; choose from reset, step, state, close", message.Type)
}
