package openenv

import (
	"encoding/json"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/dialogue"
)

// newCase is the tool that resets. OpenEnv keeps the name "reset" from any tool.
const newCase = "new_case"

// tool is one of MCP's.
type tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	InputSchema schema `json:"inputSchema"`
}

// tools lists them. For a client without a session, each also takes an episode's id.
func (s *Server) tools(withEpisodeID bool) []tool {
	input := func(title string, fields schema, required ...string) schema {
		if withEpisodeID {
			fields["episode_id"] = field("string", "A name of your own for the episode. Give it in every call.")
		}
		return object(title, fields, required...)
	}
	which := input("Case", schema{"seed": field("integer", "The same seed gives the same case.")})
	all := []tool{{newCase, "Begin an episode, and get its instructions.", which}}
	nothing := input("Nothing", schema{})
	for _, move := range s.game.Tools() {
		takes := nothing
		switch {
		case move.TakesText:
			takes = input("Move", schema{"query": schema{"type": "string"}}, "query")
		case len(move.Queries) > 0:
			takes = input("Move", schema{"query": schema{"type": "string", "enum": move.Queries}}, "query")
		}
		all = append(all, tool{move.Verb, move.Description, takes})
	}
	return append(all, tool{dialogue.GiveUp, "End the episode unfinished, at the worst utility.", nothing})
}

func (s *Server) checkTool(name string) error {
	names := lo.Map(s.tools(false), func(t tool, _ int) string { return t.Name })
	if !slices.Contains(names, name) {
		return rpcError{invalidParams, document.Unknown("tool", name, names)}
	}
	return nil
}

func episodeNamedIn(arguments json.RawMessage) string {
	var named struct {
		EpisodeID string `json:"episode_id"`
	}
	_ = json.Unmarshal(arguments, &named) // Then they name none.
	return named.EpisodeID
}

// callTool makes a move. As in a step, one with a bad argument is a fault, and costs a turn.
func (s *session) callTool(name string, arguments json.RawMessage) (stepResult, error) {
	if err := s.checkTool(name); err != nil {
		return stepResult{}, err
	}
	if name == newCase {
		request, group, err := s.readReset(arguments)
		if err != nil {
			return stepResult{}, err
		}
		request.Tools = true
		return s.reset(request, group), nil
	}
	if named := episodeNamedIn(arguments); named != "" && !s.plays(named) {
		return stepResult{}, errNoEpisode
	}
	move := dialogue.Move{}
	_ = json.Unmarshal(arguments, &move) // Without a query it is malformed.
	move.Verb = name
	return s.step(lo.Must(json.Marshal(move)))
}

func (s *session) plays(episodeID string) bool {
	s.busy.Lock()
	defer s.busy.Unlock()
	return s.id == episodeID
}

// toolResult is MCP's answer to a call. The text is for the model, and the rest for its trainer.
type toolResult struct {
	Content    []map[string]string `json:"content"`
	Structured *stepResult         `json:"structuredContent,omitempty"`
	IsError    bool                `json:"isError"`
}

func resultOfTool(result stepResult, err error) toolResult {
	text := func(said string) []map[string]string { return []map[string]string{{"type": "text", "text": said}} }
	if err != nil {
		return toolResult{Content: text(err.Error()), IsError: true}
	}
	said := result.Observation.Text
	if result.Observation.Instructions != "" {
		said = result.Observation.Instructions + "\n\n" + said
	}
	return toolResult{Content: text(said), Structured: &result}
}

// stepWithTools answers the two actions that OpenEnv's client for MCP sends over a WebSocket.
func (s *session) stepWithTools(action json.RawMessage) (answer map[string]any, isOfTools bool) {
	var request struct {
		Type      string          `json:"type"`
		Name      string          `json:"tool_name"`
		Arguments json.RawMessage `json:"arguments"`
	}
	_ = json.Unmarshal(action, &request) // Then it is another kind of action.
	switch request.Type {
	case "list_tools":
		return map[string]any{"observation": map[string]any{"tools": s.tools(false)}}, true
	case "call_tool":
		result, err := s.callTool(request.Name, request.Arguments)
		seen := map[string]any{"tool_name": request.Name, "result": resultOfTool(result, err)}
		if err != nil {
			seen["error"] = map[string]string{"error_type": "execution_error", "message": err.Error()}
		}
		return map[string]any{"observation": seen, "reward": result.Reward, "done": result.Done}, true
	default:
		return nil, false
	}
}
