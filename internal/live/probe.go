package live

import (
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
)

// script picks an episode's moves, whatever it sees: always that at one place among the open ones, or at random.
type script int

const atRandom script = -1

func (s script) pick(e *episode) int {
	if s == atRandom {
		return int(uint64(e.history.with(1)) % uint64(len(e.open)))
	}
	return int(s) % len(e.open)
}

// byName takes some moves in order. Where the next is not open, or there is none, it takes the first that is.
type byName []string

func (b byName) pick(e *episode) int {
	return max(slices.Index(e.open, lo.NthOrEmpty(b, len(e.moves))), 0)
}

// picker returns the place of an episode's next move among the open ones.
type picker interface{ pick(e *episode) int }

// probe is an episode that can be played again.
type probe struct {
	envs.Case
	script picker
}

// trace is a played probe: its results, from that of the reset on, and the moves between them.
type trace struct {
	probe
	results []result
	moves   []string
	group   envs.Group
}

func (t trace) paid() float64 { return lo.SumBy(t.results, func(r result) float64 { return r.reward }) }

// playAll plays probes as one batch.
func (p *player) playAll(probes []probe, renew bool) ([]trace, error) {
	traces := lo.Map(probes, func(one probe, _ int) trace { return trace{probe: one} })
	err := p.begin(lo.Map(probes, func(one probe, _ int) envs.Case { return one.Case }), renew)
	stepped := lo.ToSlicePtr(p.batch)
	for err == nil && len(stepped) > 0 {
		for _, e := range stepped {
			t := &traces[e.number]
			t.results = append(t.results, e.result)
			t.moves = e.moves
			t.group = e.group
		}
		stepped = slices.Clone(p.live)
		err = p.step(lo.Map(stepped, func(e *episode, _ int) int { return probes[e.number].script.pick(e) }))
	}
	return traces, err
}
