// Package live owns an environment in Python: a user's class for Gymnasium, OpenEnv or TRL, which runs
// unchanged in worker processes.
//
// A [Loader] reads its definition and checks it by playing. A session then plays batches of episodes,
// and turns what they see into the inputs of the compact network.
package live

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/python"
)

// Environment is one that has passed its check. It implements [envs.Live], and is safe for concurrent use.
type Environment struct {
	*definition
	pool *pool
	checked

	trials   sync.Map // of each reward function
	variants sync.Map // with other arguments, by version
}

// checked is what the check has found.
type checked struct {
	about   description
	spec    envs.Spec
	outputs *outputs
	encoder *encoder
	survey  survey
	witness witness
	// These are from the check. A session has its own.
	evaluated, trainingRows *deck
	// fields are known only of one that has no value.
	fields fields
}

// Loader loads environments, and lets those of the same code share their workers. The zero value is
// ready, and it is safe for concurrent use.
type Loader struct {
	// AllowsNoValue has it take an environment that lacks the key `value`. Every episode is then worth 0.
	AllowsNoValue bool
	pools         sync.Map
}

// Load reads a definition, and runs its code to check it.
func (l *Loader) Load(v *document.Value) (*Environment, error) {
	d, err := readDefinition(v)
	if err != nil {
		return nil, err
	}
	shared, _ := l.pools.LoadOrStore(fmt.Sprint(d.Python, d.Path, d.Timeout), newPool(d))
	e := &Environment{definition: d, pool: shared.(*pool)}
	c, err := e.newChecker()
	if err != nil {
		return nil, err
	}
	defer c.close()
	if err := e.checkDescription(&c.first.about, v); err != nil {
		return nil, err
	}
	if err := c.run(); err != nil {
		return nil, err
	}
	if e.Value == "" {
		if err := c.findFields(); err != nil {
			return nil, err
		}
		if !l.AllowsNoValue {
			return nil, v.Locate(document.At("value").Errorf("is missing. %s", e.AskForValue()))
		}
	}
	e.fit(c)
	if e.witness, err = takeWitness(c.first); err != nil {
		return nil, e.pool.Fail(err)
	}
	return e, e.findGroups(c)
}

func (e *Environment) checkDescription(about *description, v *document.Value) error {
	at := document.At
	var err error
	switch twice := lo.FindDuplicates(about.Actions); {
	case len(twice) > 0:
		err = at("actions").Errorf("two of them are named %q", twice[0])
	case about.Limit > maxTurns:
		err = at("max_turns").Errorf("the environment's own is %d, and the limit is %d; set a lower one",
			about.Limit, maxTurns)
	case len(about.Actions) == 0 && !e.hasOpenActions():
		err = at("actions").Errorf("the environment has none; list them")
	case !e.hasOpenActions() && !lo.Every(about.Actions, lo.Values(e.names)):
		unused := lo.Without(slices.Sorted(maps.Values(e.names)), about.Actions...)
		err = at("action_names").Errorf("%q names none of the %d actions", unused[0], len(about.Actions))
	default:
		return nil
	}
	return v.Locate(err)
}

func (c *checker) findFields() error {
	found := &c.env.fields
	err := c.first.workers[0].Ask(request{Op: "fields"}, found, python.WhileLoading)
	likely, others := lo.FilterReject(found.Values, func(name string, _ int) bool {
		return namesAValue.MatchString(name)
	})
	found.Values = slices.Concat(likely, others, []string{ownReturn})
	return err
}

var namesAValue = regexp.MustCompile(`(?i)score|success|worth|value|won\b|solved|correct`)

// ValueFields lists what could be the value of an environment that has none, the likeliest first.
func (e *Environment) ValueFields() []string { return e.fields.Values }

// AskForValue says how to give it one.
func (e *Environment) AskForValue() string {
	return fmt.Sprintf("Say what you really want of an episode, as with --set env.value=%s. "+
		"It may be %.400s (the sum of its own rewards), or FILE.py:NAME, a function of the episode.",
		e.fields.Values[0], strings.Join(e.fields.Values, ", "))
}

// fit lays out the network's inputs and outputs by the check's sample.
func (e *Environment) fit(c *checker) {
	e.about = c.first.about
	about := &e.about
	e.outputs = newOutputs(about.Actions, c.sample)
	e.encoder = newEncoder(c.sample, e.outputs)
	longest := lo.Max(lo.Map(c.sample, func(t trace, _ int) int { return len(t.moves) }))
	e.spec = envs.Spec{
		Name:         e.Name,
		Version:      e.version(about.Digest),
		MaxTurns:     cmp.Or(about.Limit, longest),
		Inputs:       e.encoder.width(),
		Actions:      e.outputs.actions(),
		Instructions: cmp.Or(e.Instructions, about.Instructions),
		Warnings:     c.warnings(),
		Metrics: []envs.Metric{
			{Name: "turns", Of: func(*envs.Transition) float64 { return 1 }},
			{Name: "return", Of: func(t *envs.Transition) float64 { return t.Paid }},
		},
	}
	for group := range envs.All {
		e.spec.States = append(e.spec.States, envs.State{Name: group.String(), Group: group})
	}
}

// Spec implements [envs.Live].
func (e *Environment) Spec() *envs.Spec { return &e.spec }

// File implements [envs.Live].
func (e *Environment) File() any { return e.keys }

// Decks implements [envs.Live].
func (e *Environment) Decks() (evaluated, trainingRows envs.Deck) {
	return asDecks(e.evaluated, e.trainingRows)
}

// Sources implements [envs.Live].
func (e *Environment) Sources(earlier []string) (map[string]string, error) {
	return e.pool.Sources(earlier)
}

// Findings are what playing has shown of an environment whose definition has no value yet.
type Findings struct {
	Kind    string
	Actions []string
	// Limit is its own on the turns, or 0.
	Limit int
	// These are the fields that could be the value, and those that could be the group.
	Values, Groups []string
}

// Inspect checks an environment as [Loader.Load] does, and says what it has found.
func Inspect(v *document.Value) (Findings, error) {
	e, err := (&Loader{AllowsNoValue: true}).Load(v)
	if err != nil {
		return Findings{}, err
	}
	return Findings{
		Kind:    e.about.Kind,
		Actions: e.about.Actions,
		Limit:   e.about.Limit,
		Values:  e.fields.Values,
		Groups:  e.fields.Groups,
	}, nil
}
