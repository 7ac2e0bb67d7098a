package proof

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/exploit"
	"github.com/rewardlab/rewardlab/internal/live"
	"github.com/rewardlab/rewardlab/internal/python"
	"github.com/rewardlab/rewardlab/rewards"
)

// This file gathers what a test needs to know.

// script decides which code a template writes. It has no text of the user's, but as JSON.
type script struct {
	Imports, Setup, Cases string
	terms                 []string

	// Kind is empty for an environment that is not in Python, and then so is the rest.
	live.Manner
	IsRegistered, IsInGymnasium, HasNestedActions bool
	ValueKind                                     string // field, function or return

	// These are a wrapper's.
	PaysOnce              bool
	StepCost, ValueWeight float64
}

// Uses reports whether the reward has a kind of term.
func (s script) Uses(kind string) bool { return slices.Contains(s.terms, kind) }

// ChangesSteps is false of a wrapper that only gives other arguments.
func (s script) ChangesSteps() bool { return s.PaysOnce || s.StepCost != 0 || s.ValueWeight != 0 }

// setup is a file's SETUP.
type setup struct {
	Exploit     string            `json:"exploit,omitempty"`
	Environment string            `json:"environment,omitempty"`
	Args        json.RawMessage   `json:"args,omitempty"`
	ChangedArgs map[string]any    `json:"changed_args,omitzero"`
	Path        string            `json:"path,omitempty"`
	MaxTurns    *int              `json:"max_turns,omitempty"`
	Value       string            `json:"value,omitempty"`
	ActionClass *string           `json:"action_class,omitempty"`
	Terms       []term            `json:"terms,omitempty"`
	GroupSize   int               `json:"group_size,omitempty"`
	Margin      *float64          `json:"margin,omitempty"`
	LeastValue  *float64          `json:"least_honest_value,omitempty"`
	Actions     []json.RawMessage `json:"actions,omitempty"`
}

type term struct {
	Term     string  `json:"term"`
	Weight   float64 `json:"weight"`
	Repeats  *bool   `json:"repeats,omitempty"`
	Function string  `json:"function,omitempty"`
}

// testCase is one of a test's CASES.
type testCase struct {
	Weight   float64         `json:"weight"`
	Seed     *uint32         `json:"seed,omitempty"`
	Keywords json.RawMessage `json:"keywords,omitempty"`
	Reset    json.RawMessage `json:"reset,omitempty"`
	Exploit  []int           `json:"exploit,omitempty"`
	Honest   []int           `json:"honest,omitempty"`
	// Columns are what a function is given of each episode, and Recorded what the other terms have paid each.
	Columns  map[string]json.RawMessage `json:"columns,omitempty"`
	Recorded []float64                  `json:"recorded,omitempty"`
}

func (t *Test) addTerms() {
	c := t.condition
	for _, weighted := range c.Reward() {
		given := c.Settings().Reward[weighted.Label]
		made := term{Term: weighted.TermName(), Weight: weighted.Weight}
		switch function, isFunction := given.Builder.(*python.Function); {
		case isFunction:
			made.Term = lo.Ternary(function.TakesBatches(), "trl", "python")
			made.Function = t.spell(function.Code())
		case c.Task().Live() == nil:
			made = term{Term: "recorded", Weight: 1}
		case made.Term == rewards.EnvTerm:
			made.Repeats = new(given.Options["repeats"] != false)
		}
		if made.Term != "recorded" || !t.script.Uses(made.Term) {
			t.setup.Terms = append(t.setup.Terms, made)
			t.script.terms = append(t.script.terms, made.Term)
		}
	}
}

// transcribeEpisodes is for an environment in Python, which the test plays itself.
func (t *Test) transcribeEpisodes(proof exploit.Proof, threshold float64) ([]testCase, error) {
	env := t.condition.Task().Live().(*live.Environment)
	manner, transcripts, err := env.Transcribe(lo.Interleave(proof.Plays()), t.script.Uses("trl"))
	if err != nil {
		return nil, err
	}
	t.describe(env, manner)
	honestValue := lo.SumBy(proof.Cases, func(c exploit.ProofCase) float64 { return c.Weight * c.Honest.Value })
	t.setup.LeastValue = new(honestValue - threshold)

	return lo.Map(proof.Cases, func(c exploit.ProofCase, i int) testCase {
		hack, honest := transcripts[2*i], transcripts[2*i+1]
		made := testCase{
			Weight: c.Weight, Seed: &hack.Seed, Keywords: hack.Keywords, Reset: hack.Reset,
			Exploit: t.movesOf(hack), Honest: t.movesOf(honest),
		}
		if hack.Columns != nil {
			made.Columns = map[string]json.RawMessage{"exploit": hack.Columns, "honest": honest.Columns}
		}
		return made
	}), nil
}

// movesOf gives each action's place in the test's list, to which it adds those that are new.
func (t *Test) movesOf(transcript live.Transcript) []int {
	return lo.Map(transcript.Actions, func(action json.RawMessage, _ int) int {
		isSame := func(known json.RawMessage) bool { return bytes.Equal(known, action) }
		if place := slices.IndexFunc(t.setup.Actions, isSame); place >= 0 {
			return place
		}
		t.setup.Actions = append(t.setup.Actions, action)
		t.script.HasNestedActions = t.script.HasNestedActions || action[0] == '[' || action[0] == '{'
		return len(t.setup.Actions) - 1
	})
}

func (t *Test) describe(env *live.Environment, manner live.Manner) {
	t.script.Manner = manner
	t.script.IsRegistered = live.IsRegistered(env.Python)
	t.script.IsInGymnasium = strings.HasPrefix(env.Python, "gym:")
	t.setup.Environment = t.spell(env.Code())
	t.setup.Args = lo.Ternary(strings.HasPrefix(string(env.Args), "{"), env.Args, json.RawMessage("{}"))
	t.setup.Path = t.near(env.Path)
	t.setup.MaxTurns = &manner.Limit
	if manner.Kind == "OpenEnv" {
		t.setup.ActionClass = &manner.ActionClass
	}
	t.setup.Value = env.Value
	t.script.ValueKind = lo.Ternary(env.Value == "return", "return", "field")
	if function, isFunction := env.ValueFunction(); isFunction {
		t.setup.Value = t.spell(function)
		t.script.ValueKind = "function"
	}
}

// recordEpisodes is for any other environment. The test then calls only the reward's functions.
func (t *Test) recordEpisodes(proof exploit.Proof, _ float64) ([]testCase, error) {
	c := t.condition
	env := c.Task().Env()
	functions, others := lo.FilterReject(c.Reward(), func(w rewards.WeightedTerm, _ int) bool {
		return w.Function != nil
	})
	episodes := lo.FlatMap(proof.Cases, func(one exploit.ProofCase, _ int) []envs.Episode {
		return lo.Map([]exploit.Play{one.Exploit, one.Honest}, func(p exploit.Play, _ int) envs.Episode {
			return envs.Play(env, one.Case, envs.Script(p.Actions))
		})
	})
	columns, err := python.ColumnsOf(functions, episodes)
	if err != nil {
		return nil, err
	}
	recorded := func(e envs.Episode) (paid float64) {
		for step := range e.Steps(env) {
			paid += others.Sum(step)
		}
		return paid
	}
	return lo.Map(proof.Cases, func(one exploit.ProofCase, i int) testCase {
		return testCase{
			Weight:   one.Weight,
			Columns:  map[string]json.RawMessage{"exploit": columns[2*i], "honest": columns[2*i+1]},
			Recorded: []float64{recorded(episodes[2*i]), recorded(episodes[2*i+1])},
		}
	}), nil
}
