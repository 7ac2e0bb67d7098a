package openenv

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records/storing"
)

// /mcp speaks the Model Context Protocol over HTTP, and also OpenEnv's dialect of it. The official
// Go SDK cannot serve the latter: OpenEnv's client sends no `initialize` and no Accept header for
// it, has methods of its own for sessions, and names its session inside `params`.

// mcpVersions are those of the protocol that have all that is used here, the latest first.
var mcpVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26"}

const sessionHeader = "Mcp-Session-Id"

type rpcRequest struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  struct {
		ProtocolVersion string          `json:"protocolVersion"`
		SessionID       string          `json:"session_id"`
		Name            string          `json:"name"`
		Arguments       json.RawMessage `json:"arguments"`
	} `json:"params"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e rpcError) Error() string { return e.Message }

// The error codes of JSON-RPC 2.0.
const (
	parseError     = -32700
	invalidRequest = -32600
	methodNotFound = -32601
	invalidParams  = -32602
	serverError    = -32000
)

func (s *Server) serveMCP(w http.ResponseWriter, r *http.Request) {
	body, err := s.readBody(w, r)
	if id := r.Header.Get(sessionHeader); err == nil && id != "" && s.find(id) == nil {
		err = refuse(http.StatusNotFound, sessionError, "the session has ended; initialize another")
	}
	if err != nil {
		reply(w, nil, err)
		return
	}
	var request rpcRequest
	var result any
	switch {
	case !json.Valid(body):
		err = rpcError{parseError, "the message is not JSON"}
	case json.Unmarshal(body, &request) != nil || request.Version != "2.0" || request.Method == "":
		err = rpcError{invalidRequest, `a request needs "jsonrpc": "2.0", a method and an id`}
	case request.ID == nil:
		w.WriteHeader(http.StatusAccepted) // It is a notification, and none needs anything done.
		return
	default:
		request.Params.SessionID = cmp.Or(request.Params.SessionID, r.Header.Get(sessionHeader))
		result, err = s.call(w, request)
	}
	response := map[string]any{"jsonrpc": "2.0", "id": request.ID}
	if err == nil {
		response["result"] = result
	} else {
		known, isKnown := errors.AsType[rpcError](err)
		response["error"] = lo.Ternary(isKnown, known, rpcError{serverError, err.Error()})
	}
	reply(w, response, nil)
}

func (s *Server) call(w http.ResponseWriter, request rpcRequest) (any, error) {
	params := request.Params
	switch request.Method {
	case "initialize":
		return s.initialize(w, params.ProtocolVersion)
	case "ping":
		return struct{}{}, nil
	case "tools/list":
		return map[string]any{"tools": s.tools(params.SessionID == "")}, nil
	case "tools/call":
		return s.callInSession(params.SessionID, params.Name, params.Arguments)
	case "openenv/session/create":
		id := rand.Text()
		_, err := s.claim(id)
		return map[string]string{"session_id": id}, err
	case "openenv/session/close":
		closed := params.SessionID != "" && s.close(s.find(params.SessionID))
		return map[string]any{"session_id": params.SessionID, "closed": closed}, nil
	default:
		return nil, rpcError{methodNotFound, "this server has only tools, and no method " + request.Method}
	}
}

func (s *Server) initialize(w http.ResponseWriter, version string) (any, error) {
	id := rand.Text()
	if _, err := s.claim(id); err != nil {
		return nil, err
	}
	w.Header().Set(sessionHeader, id)
	return map[string]any{
		"protocolVersion": lo.Ternary(slices.Contains(mcpVersions, version), version, mcpVersions[0]),
		"capabilities":    map[string]any{"tools": struct{}{}},
		"serverInfo":      map[string]string{"name": "rewardlab " + s.game.Spec().Name, "version": storing.Version()},
		"instructions":    "Call " + newCase + " to begin an episode.",
	}, nil
}

func (s *Server) callInSession(id, name string, arguments json.RawMessage) (any, error) {
	var result stepResult
	var err error
	if id == "" {
		result, err = s.callWithoutSession(name, arguments)
	} else if session := s.find(id); session != nil {
		result, err = session.callTool(name, arguments)
	} else {
		err = rpcError{invalidParams, "there is no such session"}
	}
	if _, isOfProtocol := errors.AsType[rpcError](err); isOfProtocol {
		return nil, err
	}
	return resultOfTool(result, err), nil
}

// callWithoutSession gives each episode a session of its own, as HTTP does.
func (s *Server) callWithoutSession(name string, arguments json.RawMessage) (stepResult, error) {
	if err := s.checkTool(name); err != nil {
		return stepResult{}, err
	}
	if name == newCase {
		return s.beginWithoutSession(arguments)
	}
	found, err := s.findWithoutSession(episodeNamedIn(arguments))
	if err != nil {
		return stepResult{}, err
	}
	result, err := found.callTool(name, arguments)
	if result.Done {
		s.release(func(other *session) bool { return other == found })
	}
	return result, err
}

func (s *Server) beginWithoutSession(arguments json.RawMessage) (stepResult, error) {
	request, group, err := s.readReset(arguments)
	if err != nil {
		return stepResult{}, err
	}
	request.Tools = true
	request.EpisodeID = cmp.Or(request.EpisodeID, rand.Text())
	session, err := s.claim(request.EpisodeID)
	if err != nil {
		return stepResult{}, err
	}
	s.mutex.Lock()
	session.isOfTools = true
	s.mutex.Unlock()
	return session.reset(request, group), nil
}

// findWithoutSession takes a call that names no episode only while there is just one that it could mean.
func (s *Server) findWithoutSession(episodeID string) (*session, error) {
	if episodeID == "" {
		s.mutex.Lock()
		open := lo.Keys(lo.PickBy(s.byID, func(_ string, one *session) bool { return one.isOfTools }))
		s.mutex.Unlock()
		if len(open) > 1 {
			return nil, refuse(http.StatusConflict, sessionError, "%d episodes without a session are under way; "+
				"give the episode_id that %s returned, or begin with `initialize`", len(open), newCase)
		}
		episodeID = lo.FirstOrEmpty(open)
	}
	found := s.find(episodeID)
	if episodeID == "" || found == nil {
		return nil, errNoEpisode
	}
	return found, nil
}

func (s *Server) closeMCP(r *http.Request, _ []byte) (any, error) {
	id := r.Header.Get(sessionHeader)
	return map[string]bool{"closed": id != "" && s.close(s.find(id))}, nil
}
