package live

import (
	"encoding/json"

	"github.com/rewardlab/rewardlab/internal/python"
)

// This file writes episodes down for a program that is to play them without a worker.

// Manner says how an environment is called.
type Manner struct {
	Kind   string `json:"kind"`
	Limit  int    `json:"limit"`
	Reuses bool   `json:"reuses"` // an object for another episode
	// Reset and Step name its methods: "reset" and "step", or for OpenEnv perhaps their `async` forms.
	Reset        string `json:"reset"`
	Step         string `json:"step"`
	ResetIsAsync bool   `json:"reset_is_async"`
	StepIsAsync  bool   `json:"step_is_async"` // for TRL, its get_reward
	ActionClass  string `json:"action_class"`
	// Its code names an object, a class, or else a function.
	IsObject bool `json:"is_object"`
	IsClass  bool `json:"is_class"`
	// It can be wrapped as a gymnasium.Env is, or else by a subclass, or by a class that passes its calls on.
	IsGymEnv     bool `json:"is_gym_env"`
	CanBeWrapped bool `json:"can_be_wrapped"`
}

// Transcript is an episode in the terms of that environment.
type Transcript struct {
	Seed     uint32            `json:"seed"`
	Keywords json.RawMessage   `json:"keywords,omitempty"` // of its case
	Reset    json.RawMessage   `json:"reset"`              // the keywords that reset was given
	Actions  []json.RawMessage `json:"actions"`
	// Forbidden are the turns whose action its own mask had ruled out.
	Forbidden []int `json:"forbidden"`
	// Columns are what TRL would give a reward function, but for the environment itself.
	Columns json.RawMessage `json:"columns,omitempty"`
}

// Transcribe plays some episodes again.
func (e *Environment) Transcribe(plays []Play, withColumns bool) (manner Manner, all []Transcript, err error) {
	err = e.replay(probesOf(plays), true, func(p *player, _ []trace) error {
		var reply transcripts
		err := p.workers[0].Ask(request{Op: "transcribe", WithColumns: withColumns}, &reply, p.whereIn(0))
		manner = reply.Manner
		all = append(all, reply.Episodes...)
		return err
	})
	return manner, all, err
}

// Code names its class or function.
func (e *Environment) Code() python.Code { return e.code }

// ValueFunction names the function that gives its value, if a field does not.
func (e *Environment) ValueFunction() (python.Code, bool) {
	code, isFunction := e.functions["value"]
	return code, isFunction
}
