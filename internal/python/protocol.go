package python

import (
	"encoding/binary"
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

// request asks for the rewards of some episodes.
type request struct {
	// Names is left out while the worker's last request was of the same environment.
	Names *names `json:"names,omitempty"`
	// WantsModules asks for [answer.Modules] too.
	WantsModules bool `json:"wants_modules,omitempty"`
	// WantsRows asks for [answer.Rows], and no rewards.
	WantsRows bool `json:"wants_rows,omitempty"`
	// WantsRead asks for [answer.Read] too.
	WantsRead bool `json:"wants_read,omitempty"`
	// Tentative marks a batch that no trainer would make. The function may decline it.
	Tentative bool `json:"tentative,omitempty"`

	Size int `json:"size"`
	// Lengths are those of the columns that are attached, in bytes.
	Lengths []int    `json:"lengths"`
	Texts   []string `json:"texts,omitempty"`

	binding  *binding
	episodes []envs.Episode
	columns  [][]byte
}

// Attached implements [worker.Attacher].
func (r *request) Attached() [][]byte { return r.columns }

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
	// Rewards counts those that are attached. They are packed as [columns] are, with NaN for None.
	Rewards int `json:"rewards"`
	packed  words
	// Rows have the fields of each episode, as the function would be given them.
	Rows []json.RawMessage `json:"rows"`
	// Declined says what the function did with a tentative batch, if it gave no rewards.
	Declined string `json:"declined"`
	// TakesText answers the greeting.
	TakesText bool `json:"takes_text"`
	// Read names the fields that the function may have read, of any episode so far.
	Read []string `json:"read"`
	// Modules is a number from 0 to 1 that changes with the user's own files that it has imported.
	Modules float64 `json:"modules"`
}

// Attached implements [worker.Attacher].
func (a *answer) Attached() [][]byte {
	a.packed = make(words, 8*a.Rewards)
	return [][]byte{a.packed}
}

func (a *answer) earned() []float64 {
	earned := make([]float64, a.Rewards)
	for i := range earned {
		earned[i] = math.Float64frombits(binary.NativeEndian.Uint64(a.packed[8*i:]))
	}
	return earned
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
	return request{Names: &s.names, Size: len(episodes), binding: s.binding, episodes: episodes}
}

// where says, for an error, which episode a worker was on. It takes -1 for the whole batch.
func (r *request) where(episode int) string {
	if r.Size == 0 {
		return WhileLoading(episode)
	}
	text := describe(r.binding.task.Spec(), &r.episodes[max(episode, 0)])
	if episode < 0 && r.Size > 1 {
		return fmt.Sprintf("on a batch of %d episodes, the first: %s", r.Size, text)
	}
	return "on the episode: " + text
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
