package live

import (
	"encoding/json"

	"github.com/rewardlab/rewardlab/internal/python"
)

// This file has the messages that pass to and from a worker, each a line of JSON. The other side is
// playing.py, in internal/python/rewardlab_worker.

// greeting is the first message.
type greeting struct {
	Plays  bool   `json:"plays"`
	Folder string `json:"folder"` // goes on Python's path
}

// request has one of these operations:
//
//   - "open" loads an environment, and answers with a [description];
//   - "begin" starts a batch, and "step" moves its live episodes. Each answers with a [turn];
//   - "score" calls a reward function on the finished batch, and "fields" lists its episodes' fields;
//   - "transcribe" writes the finished batch down, and answers with [transcripts];
//   - "close" frees the environment's objects.
type request struct {
	Op string `json:"op"`

	Definition    *sent `json:"definition,omitempty"`
	KeepsEpisodes bool  `json:"keeps_episodes"`

	Seeds    []uint32          `json:"seeds,omitempty"`
	Keywords []json.RawMessage `json:"keywords,omitempty"`
	Renew    bool              `json:"renew"` // asks for objects that have played nothing
	// Picks have the place of each live episode's action, among those that are open to it.
	Picks []int `json:"picks,omitempty"`

	Function  *python.Code `json:"function,omitempty"`
	Signature string       `json:"signature,omitempty"`
	Seed      uint32       `json:"seed"`

	WithColumns bool `json:"with_columns"`
}

// sent is a definition, as a worker takes it.
type sent struct {
	Python       python.Code     `json:"python"`
	IsRegistered bool            `json:"is_registered"`
	Args         json.RawMessage `json:"args"`
	// Value and Group name fields. Each is empty if a function gives it, or nothing does.
	Value       string                 `json:"value"`
	Group       string                 `json:"group"`
	Functions   map[string]python.Code `json:"functions"`
	Actions     json.RawMessage        `json:"actions"`
	ActionNames map[string]string      `json:"action_names"`
	Texts       json.RawMessage        `json:"texts"`
	Example     json.RawMessage        `json:"example"` // the keywords of a case
	MaxTurns    int                    `json:"max_turns"`
	// ReadFields are those of the check's [description], which later workers need not find again.
	ReadFields [][]string `json:"read_fields"`
	Reuse      bool       `json:"reuse"`
}

func (e *Environment) toSend() *sent {
	d := e.definition
	s := &sent{
		Python:       d.code,
		IsRegistered: IsRegistered(d.Python),
		Args:         d.Args,
		Functions:    d.functions,
		Actions:      d.Actions,
		ActionNames:  d.names,
		Texts:        d.Texts,
		MaxTurns:     d.MaxTurns,
		ReadFields:   e.about.ReadFields,
		Reuse:        d.Reuse,
	}
	if _, isFunction := d.functions["value"]; !isFunction && d.Value != ownReturn {
		s.Value = d.Value
	}
	if _, isFunction := d.functions["group"]; !isFunction {
		s.Group = d.Group
	}
	if d.cases != nil {
		s.Example = d.cases.keywords[0]
	}
	return s
}

// description is what a worker has found out by loading an environment.
type description struct {
	python.Reply
	Kind    string   `json:"kind"`
	Actions []string `json:"actions"` // none if a function gives those that are open
	// ReadFields has, for each verb of an action class, the optional fields that it reads: see verbs.py.
	ReadFields [][]string `json:"read_fields"`
	// Limit is the turn at which the worker ends an episode, or 0.
	Limit        int    `json:"limit"`
	Instructions string `json:"instructions"`
	HasReward    bool   `json:"has_reward"`
	Digest       string `json:"digest"` // of the file of its class, if a module has named that
	// Arguments are its keywords that could be prices: see prices_of, in environment.py.
	Arguments map[string]float64 `json:"arguments"`
}

// turn has an entry in each list but Ends for each episode that has just begun, or just stepped.
type turn struct {
	python.Reply
	Observations json.RawMessage `json:"observations"`
	Rewards      []float64       `json:"rewards"`
	Open         [][]string      `json:"open"`
	// Ends have, for each of those that has ended, its place, its value and its risk group.
	Ends [][3]float64 `json:"ends"`
}

type transcripts struct {
	python.Reply
	Manner   Manner       `json:"manner"`
	Episodes []Transcript `json:"episodes"`
}

type scores struct {
	python.Reply
	Rewards []*float64 `json:"rewards"`
}

// fields are those that could be the `value` and the `group`.
type fields struct {
	python.Reply
	Values []string `json:"value"`
	Groups []string `json:"group"`
}
