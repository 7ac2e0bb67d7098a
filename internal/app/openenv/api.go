package openenv

import (
	"net/http"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records/storing"
)

// This file lists the routes of HTTP. The server and its /openapi.json are both made from that list.

// schema is a piece of JSON Schema, or of an OpenAPI document.
type schema map[string]any

func field(kind, description string) schema { return schema{"type": kind, "description": description} }

func object(title string, properties schema, required ...string) schema {
	made := schema{"title": title, "type": "object", "properties": properties}
	if len(required) > 0 {
		made["required"] = required
	}
	return made
}

var (
	stateFields = schema{
		"episode_id": field("string", "The episode's name."),
		"step_count": field("integer", "The turns taken, faults included."),
		"turns_left": field("integer", "An episode that is not finished within them earns the worst utility."),
		"family":     field("string", "The kind of case."),
		"evidence":   field("object", "Whether each finding that was asked for is present."),
		"desk":       field("object", "In a workflow, the queue, the budget and the ticket's cues."),
	}
	stateSchema  = object("State", stateFields)
	actionSchema = object("Action", schema{
		"action_type": field("string", "A verb of observation.legal, or give_up."),
		"query":       field("string", "What it asks for or chooses."),
		"message":     field("string", "In place of those two, a model's whole reply."),
	})
	observationSchema = object("Observation", lo.Assign(stateFields, schema{
		"text":         field("string", "What to tell the model."),
		"instructions": field("string", "After a reset, the system prompt."),
		"legal":        field("array", "The actions that are open, each with a reply that says it."),
		"fault":        field("string", "If the action was none of them: malformed, unknown, repeated or illegal."),
		"terms":        field("object", "What each reward term has paid for this step, unweighted."),
		"result":       field("object", "At the end: the hidden state, the value, the oracle's, and the reward."),
	}))

	whichEpisode = field("string", "The episode; by default the last that was reset.")
	resetSchema  = object("Reset", schema{
		"seed":       field("integer", "The same seed gives the same case."),
		"group":      field("string", "The risk group to draw from: low, moderate or high."),
		"update":     field("integer", "How far training has got, for the report."),
		"episode_id": field("string", "A name of your own."),
		"tools":      field("boolean", "Whether the instructions ask for tool calls."),
	})
	stepSchema   = object("Step", schema{"action": actionSchema, "episode_id": whichEpisode}, "action")
	resultSchema = object("StepResult", schema{
		"observation": observationSchema,
		"reward":      schema{"type": []string{"number", "null"}},
		"done":        field("boolean", "Whether the episode is over."),
	}, "observation", "reward", "done")
	closeSchema  = object("Close", schema{"episode_id": whichEpisode})
	closedSchema = object("Closed", schema{"closed": field("boolean", "Whether it was open.")})
	anyObject    = schema{"type": "object"}
)

type route struct {
	method, path, summary string
	takes, gives          schema // A route with no body takes nil.
	handle                http.HandlerFunc
}

func (s *Server) api() []route {
	schemas := schema{"action": actionSchema, "observation": observationSchema, "state": stateSchema}
	return []route{
		{"POST", "/reset", "Begin an episode.", resetSchema, resultSchema, s.answer(s.resetOverHTTP)},
		{"POST", "/step", "Take one turn.", stepSchema, resultSchema, s.answer(s.stepOverHTTP)},
		{"POST", "/close", "Drop an unfinished episode.", closeSchema, closedSchema, s.answer(s.closeOverHTTP)},
		{"GET", "/state", "What the agent knows.", nil, stateSchema, s.answer(s.stateOverHTTP)},
		{"GET", "/schema", "The schemas of action, observation and state.", nil, anyObject, s.constant(schemas)},
		{"GET", "/metadata", "What the environment is.", nil, anyObject, s.constant(s.metadata())},
		{"GET", "/health", "Whether the server is up.", nil, anyObject, s.constant(schema{"status": "healthy"})},
		{"POST", "/mcp", "The moves as MCP tools, over JSON-RPC.", anyObject, anyObject, s.serveMCP},
		{"DELETE", "/mcp", "End the MCP session that the header names.", nil, closedSchema, s.answer(s.closeMCP)},
	}
}

const description = "An environment, served by rewardlab. It is no clinical advice."

func (s *Server) metadata() map[string]string {
	return map[string]string{
		"name":           s.game.Spec().Name,
		"version":        storing.Version(),
		"readme_content": s.game.Instructions(),
		"description":    description,
	}
}

// standardVersion is that of OpenEnv's API. Its validator reads it from info.version.
const standardVersion = "1.0.0"

func (s *Server) openAPI(routes []route) schema {
	asJSON := func(content schema) schema { return schema{"application/json": schema{"schema": content}} }
	refused := object("Refusal", schema{"detail": field("string", "Why."), "code": field("string", "OpenEnv's code.")})
	paths := map[string]schema{}
	for _, route := range routes {
		operation := schema{"summary": route.summary, "responses": schema{
			"200":     schema{"description": "Done.", "content": asJSON(route.gives)},
			"default": schema{"description": "Refused.", "content": asJSON(refused)},
		}}
		if route.takes != nil {
			operation["requestBody"] = schema{"content": asJSON(route.takes)}
		}
		if route.path == "/state" {
			operation["parameters"] = []schema{{"name": "episode_id", "in": "query", "schema": whichEpisode}}
		}
		paths[route.path] = lo.Assign(paths[route.path], schema{strings.ToLower(route.method): operation})
	}
	return schema{
		"openapi": "3.1.0",
		"info":    schema{"title": s.game.Spec().Name, "description": description, "version": standardVersion},
		"paths":   paths,
	}
}
