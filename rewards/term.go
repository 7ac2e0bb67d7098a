// Package rewards owns the reward: a sum of weighted terms.
//
// [Settings] name terms and weights, as a study file does. [Settings.Build] binds them to an
// environment, and [Reward.Score] says what episodes earn. [Register] adds a term of your own.
package rewards

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/oracles"
)

// Term is one part of a reward, bound to an environment.
type Term struct {
	// Reward pays for one transition, and must depend on nothing else. It is
	// called concurrently. A result that is not finite fails the run.
	Reward oracles.Reward
	// Reads declares the findings that Reward singles out. Exact solvers and the GPU
	// treat the others that a family ignores as alike, and those not yet asked as
	// absent. [Reward.Exact] adds any that probing shows a registered term to read.
	Reads envs.Reads
	// Written, if set, takes the place of Reward for an agent that writes its moves.
	// Without it, a turn that is a fault earns nothing.
	Written func(Turn) float64
	// Rubric is set by the term "rubric", whose criteria a trainer may take apart.
	Rubric *Rubric
	// Function, if set, takes the place of Reward in training and for an agent that writes its
	// moves. Reads is then unknown, until [Reward.Exact] finds it.
	Function Function

	// probed is set for a term that a user has registered.
	probed func() envs.Reads
}

// Definition describes a registered term.
type Definition struct {
	Name    string         `json:"name"`
	Summary string         `json:"summary"`
	Options map[string]any `json:"options"` // with their defaults
}

type entry struct {
	Definition
	// resolve checks options, and returns them with their defaults filled in.
	resolve func(options map[string]any) (map[string]any, error)
	build   func(task *oracles.Task, options map[string]any) (Term, error)
}

var registry = struct {
	sync.RWMutex
	entries map[string]entry
}{entries: map[string]entry{}}

// Register makes a term available to [Settings] and study files under a name. Its
// options are the json-tagged fields of the struct defaults: bools, strings,
// ints, float64s, and slices or structs of those. Register panics if the name is
// taken or defaults is no such struct.
//
// In an environment that is too large to solve, the oracle has only its beliefs, such as Entropy.
// A term that asks it for more is refused.
func Register[Options any](name, summary string, defaults Options, build func(*oracles.Oracle, Options) (Term, error)) {
	registerBuiltin(name, summary, defaults, func(task *oracles.Task, options Options) (term Term, err error) {
		if err := task.RefuseLive("a term in Go"); err != nil {
			return term, err
		}
		oracle, err := task.OracleOrBeliefs()
		if err != nil {
			return term, err
		}
		if !task.HasOracle() {
			defer refuseIfItPanics(&err)
		}
		term, err = build(oracle, options)
		reward := term.Reward
		term.probed = sync.OnceValue(func() envs.Reads { return probeReads(task, reward) })
		if err == nil && !task.HasOracle() {
			eachFixedStep(task, fingerprintEpisodes, func(step *envs.Transition) { reward(step) })
		}
		return term, err
	})
}

// refuseIfItPanics is deferred around a user's term that has only beliefs.
func refuseIfItPanics(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("panic: %v", cause)
	}
}

// registerBuiltin takes a term whose Reads are complete, and whose code is that of the release.
func registerBuiltin[Options any](
	name, summary string, defaults Options, build func(*oracles.Task, Options) (Term, error),
) {
	decode := func(given map[string]any) (Options, error) {
		options := defaults
		err := document.Convert(given, &options)
		return options, err
	}
	plain, err := document.ToMap(defaults)
	if err != nil || reflect.TypeFor[Options]().Kind() != reflect.Struct {
		panic(fmt.Sprintf("rewards: the options of term %q must be a struct of plain values", name))
	}
	registry.Lock()
	defer registry.Unlock()
	if _, taken := registry.entries[name]; taken && !yieldsToUsers(name) {
		panic(fmt.Sprintf("rewards: term %q is registered twice", name))
	}
	registry.entries[name] = entry{
		Definition: Definition{Name: name, Summary: summary, Options: plain},
		resolve: func(given map[string]any) (map[string]any, error) {
			options, err := decode(given)
			if err != nil {
				return nil, err
			}
			return document.ToMap(options)
		},
		build: func(task *oracles.Task, given map[string]any) (Term, error) {
			options, err := decode(given)
			if err != nil {
				return Term{}, err
			}
			return build(task, options)
		},
	}
}

// Definitions lists the registered terms by name.
func Definitions() []Definition {
	registry.RLock()
	defer registry.RUnlock()
	var all []Definition
	for _, name := range slices.Sorted(maps.Keys(registry.entries)) {
		definition := registry.entries[name].Definition
		definition.Options = maps.Clone(definition.Options)
		all = append(all, definition)
	}
	return all
}

func lookup(name string) (entry, error) {
	registry.RLock()
	defer registry.RUnlock()
	found, ok := registry.entries[name]
	if !ok {
		return found, errors.New(document.Unknown("reward term", name, slices.Sorted(maps.Keys(registry.entries))))
	}
	return found, nil
}
