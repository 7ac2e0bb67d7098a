package envs

import (
	"fmt"
	"slices"
	"sort"

	"github.com/rewardlab/rewardlab/internal/base/numbering"
)

// workflowGraph is the [Graph] of a [Workflow]. Its nodes are numbered by station,
// then by the ticket's cues, the spare turns used, and the choices made so far.
type workflowGraph struct{ *Workflow }

// stationKey is all of the budget's past that still matters, when a ticket comes up.
type stationKey struct{ place, shortfall, overflows int }

// station is a run of nodes.
type station struct {
	stationKey
	tier    int
	arrival progress // one way to get here
	first   int
}

// shortfall is how far the rest of the queue could overrun the budget. At 0, what
// has been spent no longer matters.
func (w *Workflow) shortfall(tier int, p progress) int {
	return max(p.get(spent)-w.safeSpending(tier, p), 0)
}

// safeSpending is the most that can have been spent by now without any risk to the budget. It may be negative.
func (w *Workflow) safeSpending(tier int, p progress) int {
	left := len(w.tiers[tier].places) - p.get(place)
	return w.tiers[tier].budget - left*w.dearest
}

func (w *Workflow) keyOf(tier int, p progress) stationKey {
	return stationKey{place: p.get(place), shortfall: w.shortfall(tier, p), overflows: p.get(overflows)}
}

// listStations finds the stations breadth first, which puts them in the queue's order.
func (w *Workflow) listStations() error {
	w.countDrafts()
	nodes := 0.0 // The count of a graph that will be refused may overflow an int.
	for i := range w.tiers {
		tier := &w.tiers[i]
		known := map[stationKey]bool{}
		reach := func(p progress) {
			key := w.keyOf(i, p)
			if known[key] || key.place >= len(tier.places) {
				return
			}
			known[key] = true
			firsts := &tier.places[key.place].stations[key.overflows]
			*firsts = append(*firsts, make([]int, max(key.shortfall+1-len(*firsts), 0))...)
			(*firsts)[key.shortfall] = int(nodes)
			w.stations = append(w.stations, station{stationKey: key, tier: i, arrival: p, first: int(nodes)})
			nodes += float64(len(tier.places[key.place].looks) * w.detours() * w.drafts(Submit+1))
		}
		next := len(w.stations)
		reach(0)
		for ; next < len(w.stations) && nodes*bytesPerNode <= maxGraphBytes; next++ {
			for _, p := range w.departures(w.stations[next]) {
				reach(p)
			}
		}
	}
	w.nodes = int(nodes)
	cause := fmt.Sprintf("%d spare turns, %d actions and at least %d states of queue and budget",
		w.definition.SpareTurns, len(w.spec.Actions), len(w.stations))
	return checkSize(nodes, 0, cause)
}

// departures lists where the queue can stand once a station's ticket has been submitted.
func (w *Workflow) departures(from station) (all []progress) {
	for _, team := range w.definition.Teams {
		for _, priority := range w.definition.Priorities {
			p := from.arrival.add(place, 1).add(spent, team.Cost+priority.Cost)
			if p.get(spent) > w.definition.Tiers[from.tier].Budget {
				p = p.add(overflows, 1)
			}
			all = append(all, p)
		}
	}
	return all
}

// detours counts the pairs of loops and reroutes.
func (w *Workflow) detours() int { return triangle(w.definition.SpareTurns + 1) }

func triangle(n int) int { return n * (n + 1) / 2 }

// drafts counts the ways in which a ticket can stand at the stages before some stage.
func (w *Workflow) drafts(before Stage) int { return w.draftsBefore[before] }

func (w *Workflow) countDrafts() {
	ways := 1
	for stage, options := range w.options {
		w.draftsBefore[stage+1] = w.draftsBefore[stage] + ways
		ways *= options
	}
}

// Graph implements [Env]. There are no findings for a reward to read.
func (w *Workflow) Graph(Reads) (Graph, error) { return workflowGraph{w}, nil }

func (g workflowGraph) Len() int { return g.nodes }

// Waves is [numbering.Numbering.Waves]. A step leads from a station only to those of the next place.
func (g workflowGraph) Waves() [][]numbering.Span {
	waves := make([][]numbering.Span, maxQueue)
	end := g.nodes
	for _, at := range slices.Backward(g.stations) {
		waves[at.place] = append(waves[at.place], numbering.Span{First: at.first, End: end})
		end = at.first
	}
	return waves
}

func (g workflowGraph) Node(s InfoState) int {
	p := progress(s.Memory)
	draft := 0
	for stage := range p.stage() {
		draft = draft*g.options[stage] + p.choice(stage)
	}
	detour := triangle(p.spareUsed()) + p.get(reroutes)
	key := g.keyOf(int(s.Family), p)
	first := g.tiers[s.Family].places[key.place].stations[key.overflows][key.shortfall]
	situation := p.get(look)*g.detours() + detour
	return first + situation*g.drafts(Submit+1) + g.drafts(p.stage()) + draft
}

// Visit undoes the numbering of Node.
func (g workflowGraph) Visit(node int) (InfoState, Set) {
	following := sort.Search(len(g.stations), func(i int) bool { return g.stations[i].first > node })
	at := &g.stations[following-1]
	rest := (node - at.first) / g.drafts(Submit+1)
	draft := (node - at.first) % g.drafts(Submit+1)
	detour := rest % g.detours()
	used := 0
	reached := Classify
	for triangle(used+1) <= detour {
		used++
	}
	p := at.arrival.with(look, rest/g.detours()).with(reroutes, detour-triangle(used))
	p = p.with(loops, used-p.get(reroutes))
	for g.drafts(reached+1) <= draft {
		reached++
	}
	draft -= g.drafts(reached)
	for stage := reached - 1; stage >= Classify; stage-- {
		p = p.choose(stage, draft%g.options[stage])
		draft /= g.options[stage]
	}
	s := InfoState{Family: int32(at.tier), Turn: int32(at.place*int(Submit+1) + int(reached) + used), Memory: uint64(p)}
	return s, g.Legal(s)
}

func (g workflowGraph) Roots() (roots []Class) {
	for i := range g.tiers {
		roots = g.open(roots, Class{Case: Case{Family: i, State: i}, P: 1 / float64(len(g.tiers))}, 0)
	}
	return roots
}

// open divides a class by the ticket in a place, unless it has one there already.
func (g workflowGraph) open(dst []Class, class Class, place int) []Class {
	places := g.tiers[class.Family].places
	if place == len(places) || ticketAt(class.Case, place) >= 0 {
		return append(dst, class)
	}
	for i, ticket := range places[place].tickets {
		dst = appendClass(dst, withTicket(class.Case, place, i), 0, class.P*ticket.p)
	}
	return dst
}

// Posterior fixes only the ticket in hand, since the places are independent.
func (g workflowGraph) Posterior(dst []Class, s InfoState) []Class {
	p := progress(s.Memory)
	first := len(dst)
	for i, ticket := range g.tiers[s.Family].places[p.get(place)].tickets {
		if ticket.look == p.get(look) {
			dst = appendClass(
				dst, withTicket(Case{Family: int(s.Family), State: int(s.Family)}, p.get(place), i), 0, ticket.p,
			)
		}
	}
	return normalised(dst, first)
}

// Split turns up the next ticket, when one is submitted.
func (g workflowGraph) Split(dst, classes []Class, s InfoState, action int) []Class {
	if action != g.first[Submit] {
		return append(dst, classes...)
	}
	for _, class := range classes {
		dst = g.open(dst, class, progress(s.Memory).get(place)+1)
	}
	return dst
}
