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
	return refusal{status: http.StatusInternalServerError, Code: executionError, Message: err.Error()}
}

// serveSocket gives a connection a session of its own, for as long as it lasts.
func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = socket.CloseNow() }() // It may be closed already.
	socket.SetReadLimit(s.limits.MessageBytes)
	session, leave, err := s.join(r.URL.Query().Get("session_id"))
	if err != nil {
		s.dismiss(socket, err, websocket.StatusTryAgainLater)
		return
	}
	goodbye := session.converse(socket)
	leave()
	if goodbye {
		_ = socket.Close(websocket.StatusNormalClosure, "") // The client may not wait for it.
	}
}

// join gives a connection a new session or, as OpenEnv's client for MCP asks, one that /mcp has made.
func (s *Server) join(id string) (joined *session, leave func(), err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if shared := s.byID[id]; shared != nil {
		shared.sockets++
		return shared, func() {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			shared.sockets--
			shared.lastUsed = time.Now()
		}, nil
	}
	own, err := s.admit()
	return own, func() {
		own.end()
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.open--
	}, err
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

// converse reports whether the client said goodbye. Pings do not count as use.
func (s *session) converse(socket *websocket.Conn) bool {
	idle := time.AfterFunc(s.limits.Idle, func() {
		s.dismiss(
			socket,
			refuse(0, sessionError, "the session was idle for %v; see --idle-timeout", s.limits.Idle),
			websocket.StatusGoingAway,
		)
		_ = socket.CloseNow()
	})
	defer idle.Stop()
	messages := make(chan []byte)
	over := make(chan struct{})
	defer close(over)
	go listen(s.ctx, socket, messages, over)
	for data := range messages {
		idle.Stop()
		var message incoming
		err := decode(data, &message)
		if err == nil && message.Type == "close" {
			return true
		}
		var answer outgoing
		if err == nil {
			answer, err = s.handle(message)
		}
		if err != nil {
			answer = errorMessage(err)
		}
		if s.send(socket, answer) != nil {
			break
		}
		idle.Reset(s.limits.Idle)
	}
	return false
}

// listen reads on while a step waits for a judge, since only reading answers pings, and
// OpenEnv's client hangs up on a server that does not.
func listen(ctx context.Context, socket *websocket.Conn, messages chan<- []byte, over <-chan struct{}) {
	defer close(messages)
	for {
		_, data, err := socket.Read(ctx)
		if err != nil {
			return
		}
		select {
		case messages <- data:
		case <-over:
			return
		}
	}
}

func (s *session) handle(message incoming) (answer outgoing, err error) {
	defer func() {
		cause := recover()
		if cause != nil { // The session's place must still be given back.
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
		if result, isOfTools := s.stepWithTools(message.Data); isOfTools {
			return outgoing{"observation", result}, nil
		}
		result, err := s.step(message.Data)
		return outgoing{"observation", result}, err
	case "state":
		return outgoing{"state", s.state()}, nil
	}
	return answer, refuse(0, unknownType, "unknown message type %q; choose from reset, step, state, close",
		message.Type)
}
