package python

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
)

// This file has the messages that pass to and from a worker, each a line of JSON.

// greeting is the first message. It has the worker load the function.
type greeting struct {
	Code
	Signature string `json:"signature"`
	Seed      uint32 `json:"seed"`
}

// request asks for the rewards of some episodes. It has a list for each field, which names
// things by their indices.
type request struct {
	// Names is left out while the worker's last request was of the same environment.
	Names *names `json:"names,omitempty"`
	// WantsModules asks for [answer.Modules] too.
	WantsModules bool `json:"wants_modules,omitempty"`
	// WantsRows asks for [answer.Rows], and no rewards.
	WantsRows bool `json:"wants_rows,omitempty"`
	// Watch asks for [answer.Read] too.
	Watch bool `json:"watch,omitempty"`
	// Tentative marks a batch that no trainer would make. The function may decline it.
	Tentative bool `json:"tentative,omitempty"`

	Asked    [][]int    `json:"asked"`
	Action   []int      `json:"action"`
	Correct  []bool     `json:"correct"`
	State    []int      `json:"state"`
	Family   []int      `json:"family"`
	Findings []envs.Set `json:"findings"`
	// Values have an index for each finding. They are left out if all are yes or no.
	Values   [][]int    `json:"values,omitempty"`
	Utility  []float64  `json:"utility"`
	Cost     []float64  `json:"cost"`
	Dialogue [][]string `json:"dialogue,omitempty"`

	// describe puts one of the episodes into words, for an error.
	describe func(episode int) string
	// dialogues gives Dialogue, for a function that takes text.
	dialogues func() [][]string
}

// names are those of an environment's parts.
type names struct {
	Findings []string `json:"findings"`
	// Values have the names of each finding's values, or nil if it is yes or no.
	Values       [][]string `json:"values"`
	Known        []int      `json:"known"`
	Actions      []string   `json:"actions"`
	States       []string   `json:"states"`
	Groups       []string   `json:"groups"` // of each state
	Families     []string   `json:"families"`
	Instructions string     `json:"instructions"`
}

// answer replies to a greeting or a request.
type answer struct {
	Reply
	Rewards []*float64 `json:"rewards"`
	// Rows have the fields of each episode, as the function would be given them.
	Rows []json.RawMessage `json:"rows"`
	// Declined says what the function did with a tentative batch, if it gave no rewards.
	Declined string `json:"declined"`
	// TakesText answers the greeting.
	TakesText bool `json:"takes_text"`
	// Read names the fields that the function may have read, of any episode that was watched.
	Read []string `json:"read"`
	// Modules is a number from 0 to 1 that changes with the user's own files that it has imported.
	Modules float64 `json:"modules"`
}

// earned has NaN for None.
func (a *answer) earned() []float64 {
	return lo.Map(a.Rewards, func(reward *float64, _ int) float64 { return lo.FromPtrOr(reward, math.NaN()) })
}

func namesOf(spec *envs.Spec) names {
	return names{
		Findings: append([]string{}, spec.Findings...),
		Values: lo.Times(len(spec.Findings), func(f int) []string {
			return lo.Ternary(spec.Named().Has(f), spec.Values(f), nil)
		}),
		Known:    slices.AppendSeq([]int{}, spec.Known.All()),
		Actions:  lo.Map(spec.Actions, func(a envs.Action, _ int) string { return a.Name }),
		States:   lo.Map(spec.States, func(s envs.State, _ int) string { return s.Name }),
		Groups:   lo.Map(spec.States, func(s envs.State, _ int) string { return s.Group.String() }),
		Families: lo.Map(spec.Families, func(f envs.Family, _ int) string { return f.Name }),
	}
}

func (s *scorer) request(episodes []envs.Episode) request {
	spec := s.task.Spec()
	r := request{Names: &s.names, describe: func(i int) string { return describe(spec, &episodes[i]) }}
	r.dialogues = func() [][]string { return lo.Map(episodes, s.dialogueOf) }
	for i := range episodes {
		e := &episodes[i]
		c := e.Final.Case
		r.Asked = append(r.Asked, askedIn(spec, e))
		r.Action = append(r.Action, e.Final.Action)
		r.Correct = append(r.Correct, spec.States[c.State].Correct.Has(e.Final.Action))
		r.State = append(r.State, c.State)
		r.Family = append(r.Family, c.Family)
		r.Findings = append(r.Findings, c.Findings)
		if spec.Named() != 0 {
			r.Values = append(r.Values, lo.Times(len(spec.Findings), func(f int) int { return spec.Value(c, f) }))
		}
		r.Utility = append(r.Utility, e.Final.Utility)
		r.Cost = append(r.Cost, costOf(spec, e))
	}
	return r
}

// askedIn returns the findings that an episode asked for, in order.
func askedIn(spec *envs.Spec, e *envs.Episode) []int {
	asked := make([]int, 0, len(e.Actions)-1)
	for _, action := range e.Actions {
		if spec.Actions[action].Role == envs.Question {
			asked = append(asked, spec.Actions[action].Finding)
		}
	}
	return asked
}

func (s *scorer) dialogueOf(e envs.Episode, _ int) []string {
	if e.Dialogue != nil {
		return e.Dialogue
	}
	return s.game.Narrate(e)
}

// describe names an episode's fields as a function sees them.
func describe(spec *envs.Spec, e *envs.Episode) string {
	c := e.Final.Case
	list := func(findings []int) string {
		return strings.Join(lo.Map(findings, func(f, _ int) string { return spec.Findings[f] }), ", ")
	}
	present := slices.Collect((c.Findings &^ spec.Named()).All())
	text := fmt.Sprintf("family %s, state %s, asked [%s], action %s, with the findings [%s] present",
		spec.Families[c.Family].Name, spec.States[c.State].Name, list(askedIn(spec, e)),
		spec.Actions[e.Final.Action].Name, list(present))
	for f := range spec.Named().All() {
		text += fmt.Sprintf(", %s %q", spec.Findings[f], spec.Values(f)[spec.Value(c, f)])
	}
	if e.Dialogue != nil {
		text += fmt.Sprintf(", and the last reply %.300q", e.Dialogue[len(e.Dialogue)-1])
	}
	return text
}
