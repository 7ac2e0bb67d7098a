package live

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/cores"
)

// This file plays an environment before any training. It finds what is wrong with it, and takes the
// sample of episodes that the network's inputs are fitted to.

// The sample has rounds of so many cases, until it has enough rounds or steps.
const (
	casesOfARound = 16
	maxRounds     = 32
	enoughSteps   = 8000
)

// checker has two players, each with a process of its own, and one ledger.
type checker struct {
	env           *Environment
	first, second *player
	sample        []trace
}

func (e *Environment) newChecker() (*checker, error) {
	players := make([]*player, 2)
	err := cores.Share(len(players), func(i int) (err error) {
		players[i], err = e.newPlayer(1, false)
		return err
	})
	c := &checker{env: e, first: players[0], second: players[1]}
	if err != nil {
		c.close()
		return nil, err
	}
	c.second.ledger = c.first.ledger
	return c, nil
}

func (c *checker) close() {
	for _, p := range lo.Compact([]*player{c.first, c.second}) {
		p.close()
	}
}

// round plays each of its cases twice: at random, and by repeating one action.
func (e *Environment) round(number int) (probes []probe) {
	training, _ := e.cases.sides()
	random := rand.NewPCG(uint64(number), 0)
	for i := range casesOfARound {
		drawn := e.cases.draw(training, random)
		probes = append(probes, probe{drawn, atRandom}, probe{drawn, script(number*casesOfARound + i)})
	}
	return probes
}

// The causes of a difference, beside chance.
const (
	sharesState = "has objects that share something, such as an attribute of their class or a global. " +
		"An episode went otherwise beside others than alone: %v"
	keepsState = "keeps something across reset. An episode went otherwise on an object that had played before " +
		"than on a new one: %v. Clear that in reset, or set `reuse: false` to make an object for each episode"
)

// run takes the sample, and plays parts of it again in each way that training will.
func (c *checker) run() error {
	const alone = 4
	for _, one := range c.env.round(0)[:alone] {
		if _, err := c.play(c.second, []probe{one}, true, sharesState); err != nil {
			return err
		}
	}
	rounds := 0
	for steps := 0; rounds < maxRounds && steps < enoughSteps; rounds++ {
		suspected := lo.Ternary(rounds == 0, sharesState, keepsState)
		traces, err := c.play(c.first, c.env.round(rounds), rounds == 0, suspected)
		if err != nil {
			return err
		}
		c.sample = append(c.sample, traces...)
		steps += lo.SumBy(traces, func(t trace) int { return len(t.moves) })
	}
	last := c.env.round(rounds - 1)
	slices.Reverse(last)
	if _, err := c.play(c.first, last, false, keepsState); err != nil {
		return err
	}
	_, err := c.play(c.second, last, true, keepsState)
	return err
}

// play blames a difference on the suspected cause, unless the episode differs from itself even alone.
func (c *checker) play(p *player, probes []probe, renew bool, suspected string) ([]trace, error) {
	traces, err := p.playAll(probes, renew)
	found, isFault := errors.AsType[fault](err)
	differs, isDifference := errors.AsType[difference](err)
	switch {
	case !isFault:
		return traces, err
	case isDifference:
		found.error = fmt.Errorf(suspected, differs.String())
		found = c.playAlone(probes[found.episode.number], found)
	}
	return nil, c.env.pool.Fail(found)
}

// playAlone returns the fault of an episode that differs from itself on new objects, or else the given one.
func (c *checker) playAlone(one probe, otherwise fault) fault {
	const tries = 8
	c.first.ledger.forget()
	for try := range tries {
		_, err := lo.Ternary(try%2 == 0, c.first, c.second).playAll([]probe{one}, true)
		if differs, isDifference := errors.AsType[difference](err); isDifference {
			found, _ := errors.AsType[fault](err)
			found.error = fmt.Errorf("is not repeatable from its seed: %v. Draw all chance from the seed that reset "+
				"is given, and leave any time or random id out with a function under `observe`", differs.String())
			return found
		}
	}
	return otherwise
}

// witness is a few episodes as the check has found them. A session plays them again now and then, which
// shows an environment that changes as it is played.
type witness struct {
	probes  []probe
	results map[digest]result
}

func takeWitness(p *player) (witness, error) {
	const episodes = 2
	w := witness{probes: p.env.round(0)[:episodes]}
	p.ledger.forget()
	_, err := p.playAll(w.probes, false)
	w.results = maps.Clone(p.ledger.results)
	return w, err
}

func (w *witness) hear(p *player) error {
	p.ledger.forget()
	maps.Copy(p.ledger.results, w.results)
	_, err := p.playAll(w.probes, false)
	return err
}

// quickest returns the script whose episodes were shortest, and their mean length.
func (c *checker) quickest() (script, float64) {
	byFirstMove := lo.PartitionBy(c.sample, func(t trace) string {
		return lo.Ternary(t.script == atRandom, "", t.moves[0])
	})
	length := func(traces []trace) float64 {
		return lo.MeanBy(traces, func(t trace) float64 { return float64(len(t.moves)) })
	}
	shortest := lo.MinBy(byFirstMove, func(a, b []trace) bool { return length(a) < length(b) })
	return shortest[0].script.(script), length(shortest)
}
