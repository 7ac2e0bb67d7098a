package live

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
)

// session implements [envs.Session].
type session struct {
	*player
	seed                    int64
	evaluated, trainingRows *deck
	training                *deck // that training draws from
	fixedMenu               *menu // nil if a function lists the open actions

	// These describe the batch.
	memories []memory            // by episode
	sights   map[envs.Set]*sight // by a state's Asked
	inputs   map[uint64][2]int32 // by a state's Memory: where its own begin and end among the ones
	ones     []int32
	reading  reading

	batches, scorings int // so far
}

// sight is an observation, with the actions that are open at it.
type sight struct {
	observation string
	facts       []digest
	menu        *menu
}

// Open implements [envs.Live].
func (e *Environment) Open(plan envs.Plan) (envs.Session, error) {
	// A function may compare the episodes of a batch, so one process must have them all.
	p, err := e.newPlayer(lo.Ternary(plan.KeepsEpisodes, 1, plan.Workers), plan.KeepsEpisodes)
	if err != nil {
		return nil, err
	}
	s := &session{player: p, seed: plan.Seed, sights: map[envs.Set]*sight{}, inputs: map[uint64][2]int32{}}
	if !e.hasOpenActions() {
		s.fixedMenu = lo.Must(e.outputs.menuOf(e.outputs.names))
	}
	if !slices.Equal(p.about.Actions, e.about.Actions) {
		err = e.pool.Fail(errors.New("has other actions than when it was checked"))
	}
	if err = cmp.Or(err, s.makeDecks(plan)); err != nil {
		p.close()
		return nil, err
	}
	return s, nil
}

// makeDecks sorts cases of the run's own, so that the intervals over seeds take in the error of their shares.
func (s *session) makeDecks(plan envs.Plan) error {
	training, _ := s.env.cases.sides()
	s.training = &deck{list: s.env.cases, rows: training}
	s.evaluated, s.trainingRows = s.env.newDecks()
	var source philox.Source
	for i, d := range []*deck{s.evaluated, s.trainingRows, lo.Ternary(plan.DrawsByGroup, s.training, nil)} {
		if d == nil || s.env.Group == "" {
			continue
		}
		source.Seek(philox.Address{Seed: plan.Seed, Stream: philox.SortedCases, Case: i})
		random := rand.NewPCG(source.Uint64(), source.Uint64())
		if err := d.fill(s.player, s.env.survey, plan.Cases, random); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Close() { s.close() }

func (s *session) Spec() *envs.Spec { return &s.env.spec }

func (s *session) Decks() (evaluated, trainingRows envs.Deck) {
	return asDecks(s.evaluated, s.trainingRows)
}

func (s *session) Draw(group envs.Group, random rand.Source) envs.Case {
	c, _ := s.training.Draw(group, random)
	return c
}

func (s *session) Begin(cases []envs.Case) ([]envs.InfoState, error) {
	const witnessEvery = 16 // batches
	if s.batches%witnessEvery == 0 {
		if err := s.env.witness.hear(s.player); err != nil {
			return nil, s.env.pool.Fail(err)
		}
	}
	s.batches++
	s.ledger.forget()
	clear(s.sights)
	clear(s.inputs)
	s.ones = s.ones[:0]
	if err := s.begin(cases, false); err != nil {
		return nil, s.env.pool.Fail(err)
	}
	s.memories = make([]memory, len(cases))
	starts := make([]envs.InfoState, len(cases))
	for i, e := range s.live {
		seen, err := s.look(e, &starts[i])
		if err != nil {
			return nil, err
		}
		s.memories[i].first = seen.facts
		s.encode(&starts[i], &s.memories[i], seen)
	}
	return starts, nil
}

func (s *session) Step(steps []*envs.Transition) error {
	stepped := slices.Clone(s.live)
	picks := lo.Map(steps, func(t *envs.Transition, _ int) int { return s.sights[t.From.Asked].menu.placeOf(t.Action) })
	if err := s.step(picks); err != nil {
		return s.env.pool.Fail(err)
	}
	for i, e := range stepped {
		t := steps[i]
		seen, err := s.look(e, &t.To)
		if err != nil {
			return err
		}
		m := &s.memories[e.number]
		t.Repeats = s.env.encoder.remember(m, e.moves[len(e.moves)-1], seen.facts)
		t.Paid = e.reward
		t.Utility = lo.Ternary(s.env.Value == ownReturn, e.reward, e.value)
		t.Done = e.done
		if !e.done {
			s.encode(&t.To, m, seen)
		}
	}
	return nil
}

// look sets a state to an episode's last observation, which it takes apart unless the batch has had it.
func (s *session) look(e *episode, state *envs.InfoState) (*sight, error) {
	key := digest(0).withText(e.observation)
	if s.fixedMenu == nil {
		key = lo.Reduce(e.open, func(key digest, name string, _ int) digest { return key.withText(name) }, key)
	}
	*state = envs.InfoState{Turn: int32(len(e.moves)), Evidence: envs.Evidence{Asked: envs.Set(key)}}
	if known := s.sights[state.Asked]; known != nil {
		return known, nil
	}
	seen := &sight{observation: e.observation, facts: s.env.encoder.factsOf(&s.reading, &e.result), menu: s.fixedMenu}
	if seen.menu == nil {
		var err error
		if seen.menu, err = s.env.outputs.menuOf(e.open); err != nil {
			return nil, s.env.pool.Fail(fault{error: err, where: s.where(e)})
		}
	}
	s.sights[state.Asked] = seen
	return seen, nil
}

// encode keeps a state's inputs, and sets its Memory to their digest.
func (s *session) encode(state *envs.InfoState, m *memory, seen *sight) {
	first := len(s.ones)
	s.ones = s.env.encoder.appendInputs(s.ones, m, seen.facts)
	key := digest(state.Asked)
	for _, one := range s.ones[first:] {
		key = key*0x9E3779B97F4A7C15 + digest(one)
	}
	state.Memory = uint64(key.with(0))
	if _, isKnown := s.inputs[state.Memory]; isKnown {
		s.ones = s.ones[:first]
	} else {
		s.inputs[state.Memory] = [2]int32{int32(first), int32(len(s.ones))}
	}
}

func (s *session) Inputs(dst []int32, state envs.InfoState) []int32 {
	span := s.inputs[state.Memory]
	return append(dst, s.ones[span[0]:span[1]]...)
}

func (s *session) Legal(state envs.InfoState) envs.Set { return envs.Set(s.AllLegal(state)[0]) }

func (s *session) AllLegal(state envs.InfoState) []uint64 {
	if s.fixedMenu != nil {
		return s.fixedMenu.legal
	}
	return s.sights[state.Asked].menu.legal
}

func (s *session) CaseText(c envs.Case) string { return s.env.cases.describe(c) }

func (s *session) ActionText(state envs.InfoState, action int) string {
	m := s.sights[state.Asked].menu
	return m.names[m.placeOf(action)]
}

func (s *session) ObservationText(state envs.InfoState) string {
	observation := gjson.Parse(s.sights[state.Asked].observation)
	if observation.Type == gjson.String {
		return observation.Str
	}
	return readable(observation.Raw)
}
