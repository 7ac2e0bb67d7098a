package openenv

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/dialogue"
)

// OpenEnv's error codes.
const (
	invalidJSON     = "INVALID_JSON"
	unknownType     = "UNKNOWN_TYPE"
	validationError = "VALIDATION_ERROR"
	executionError  = "EXECUTION_ERROR"
	capacityReached = "CAPACITY_REACHED"
	sessionError    = "SESSION_ERROR"
)

// refusal is an error as a client gets it.
type refusal struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (r refusal) Error() string { return r.Message }

func refuse(status int, code, format string, args ...any) error {
	return refusal{status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusUnprocessableEntity, validationError, format, args...)
}

// decode takes no data as an empty object, and like OpenEnv ignores keys that it does not know.
func decode(data []byte, into any) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	if !json.Valid(data) {
		return refuse(http.StatusBadRequest, invalidJSON, "the message is not JSON")
	}
	if err := json.Unmarshal(data, into); err != nil {
		return invalid("%v", err)
	}
	return nil
}

type resetRequest struct {
	Seed      *int64 `json:"seed"`
	EpisodeID string `json:"episode_id"`
	Group     string `json:"group"`
	Update    *int64 `json:"update"`
	Tools     bool   `json:"tools"` // the instructions then ask for tool calls
}

// stepResult answers a reset or a step.
type stepResult struct {
	Observation observation `json:"observation"`
	Reward      *float64    `json:"reward"`
	Done        bool        `json:"done"`
}

type observation struct {
	Text         string `json:"text"`
	Instructions string `json:"instructions,omitempty"`
	known
	Legal  []legalMove         `json:"legal"`
	Fault  envs.Fault          `json:"fault,omitempty"`
	Terms  map[string]*float64 `json:"terms"`
	Result *dialogue.Result    `json:"result,omitempty"`
}

type legalMove struct {
	dialogue.Move
	Message string `json:"message"` // the reply that says it
}

// known is what the agent knows of an episode that goes on. It is OpenEnv's state.
type known struct {
	EpisodeID string          `json:"episode_id"`
	StepCount int             `json:"step_count"`
	TurnsLeft int             `json:"turns_left"`
	Family    string          `json:"family"`
	Evidence  map[string]bool `json:"evidence"`
	// EvidenceValues has the answers that are named values.
	EvidenceValues map[string]string `json:"evidence_values,omitzero"`
	Desk           *envs.Desk        `json:"desk,omitempty"`
}
