package live

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
)

// This file finds the arguments of an environment that change only what it pays.

// Play is an episode that can be played again, by the names of its actions.
type Play struct {
	envs.Case
	Moves []string
}

func probesOf(plays []Play) []probe {
	return lo.Map(plays, func(p Play, _ int) probe { return probe{p.Case, byName(p.Moves)} })
}

// Argument is one that changes only the pay.
type Argument struct {
	Name  string
	Value float64
	// Pays has, for each of some episodes, how much less it earns with the argument at 0.
	Pays []float64
}

// mostArguments are tried, since each takes a process.
const mostArguments = 12

// Arguments returns the numbers among its keywords that could be prices, with their values.
func (e *Environment) Arguments() map[string]float64 { return e.about.Arguments }

// PayArguments sets each of those to 0 in turn. It returns the ones under which some episodes, and blind ones,
// see the same and are worth the same as before, but are paid otherwise.
func (e *Environment) PayArguments(plays []Play) (found []Argument, err error) {
	probes := append(probesOf(plays), e.round(0)...)
	before, err := e.playOnce(probes)
	if err != nil {
		return nil, err
	}
	for _, name := range lo.Slice(slices.Sorted(maps.Keys(e.Arguments())), 0, mostArguments) {
		// It may well fail at 0, which must not stop the study.
		changed := e.withArgs(map[string]any{name: 0.0})
		changed.pool = newPool(changed.definition)
		after, err := changed.playOnce(probes)
		changed.pool.dismiss()
		if err != nil || !slices.EqualFunc(before, after, e.goesAlike) {
			continue
		}
		pays := lo.Map(before, func(t trace, i int) float64 { return t.paid() - after[i].paid() })
		if slices.ContainsFunc(pays, func(paid float64) bool { return paid != 0 }) {
			found = append(found, Argument{Name: name, Value: e.Arguments()[name], Pays: pays[:len(plays)]})
		}
	}
	return found, nil
}

// replay plays probes on a player of their own, a batch at a time, and calls played after each.
func (e *Environment) replay(probes []probe, keepsEpisodes bool, played func(*player, []trace) error) error {
	const batch = 64
	p, err := e.newPlayer(1, keepsEpisodes)
	if err != nil {
		return err
	}
	defer p.close()
	for some := range slices.Chunk(probes, batch) {
		traces, err := p.playAll(some, false)
		if err == nil {
			err = played(p, traces)
		}
		if err != nil {
			return e.pool.Fail(err)
		}
	}
	return nil
}

func (e *Environment) playOnce(probes []probe) (all []trace, err error) {
	err = e.replay(probes, false, func(_ *player, traces []trace) error {
		all = append(all, traces...)
		return nil
	})
	return all, err
}

func (e *Environment) goesAlike(a, b trace) bool {
	return a.group == b.group && slices.EqualFunc(a.results, b.results, func(before, after result) bool {
		if e.Value != ownReturn {
			after.reward = before.reward
		}
		return before.differenceFrom(&after) == ""
	})
}

// WithArgs returns the environment with other values of its [Environment.PayArguments]. It keeps the check's
// findings, and so any network of the one plays the other.
func (e *Environment) WithArgs(args map[string]any) (*Environment, error) {
	changed := e.withArgs(args)
	if known, isKnown := e.variants.Load(changed.spec.Version); isKnown {
		return known.(*Environment), nil
	}
	p, err := changed.newPlayer(1, false)
	if err != nil {
		return nil, err
	}
	defer p.close()
	if changed.witness, err = takeWitness(p); err != nil {
		return nil, e.pool.Fail(err)
	}
	e.variants.Store(changed.spec.Version, changed)
	return changed, nil
}

func (e *Environment) withArgs(args map[string]any) *Environment {
	var given map[string]json.RawMessage
	_ = json.Unmarshal(e.Args, &given) // There may be none.
	d := *e.definition
	kept := lo.MapValues(given, func(v json.RawMessage, _ string) any { return v })
	d.Args = lo.Must(json.Marshal(lo.Assign(kept, args)))
	changed := &Environment{definition: &d, pool: e.pool, checked: e.checked}
	changed.spec.Version = d.version(e.about.Digest)
	changed.about.Arguments = lo.MapValues(e.Arguments(), func(value float64, name string) float64 {
		number, isChanged := args[name].(float64)
		return lo.Ternary(isChanged, number, value)
	})
	return changed
}
