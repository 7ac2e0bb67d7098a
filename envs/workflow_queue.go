package envs

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// A case's Detail has a byte for each place in the queue: 1 plus the index of the
// ticket that stands there, or 0 in a class that leaves the place open.
const maxTicketsInAPlace = 255

// maxQueues bounds the distinct cases of a workflow, each of which an exact
// evaluation plays.
const maxQueues = 100_000

type tier struct {
	places []queuePlace
	budget int
	// lateShares hold what is left of an urgent ticket's score, by the spare turns used.
	lateShares []float64
}

// queuePlace lists what may stand in one place of a queue.
type queuePlace struct {
	tickets []ticket
	looks   []Set // their distinct sets of cues
	// stations holds the first node of each, by its overflows and then its shortfall.
	stations [maxQueue][]int
}

// ticket is a kind of ticket with the cues that it happens to show.
type ticket struct {
	*ticketKind
	look int
	p    float64
}

func (w *Workflow) listTiers() error {
	var classes []Class
	queues := 0.0
	for i, d := range w.definition.Tiers {
		count := 1.0
		places := make([]queuePlace, len(d.Queue))
		for n, chances := range d.Queue {
			if !places[n].fill(w, chances) {
				return document.At("tiers", i, "queue", n).Errorf(
					"its kinds of ticket and their uncertain cues combine in over %d ways", maxTicketsInAPlace,
				)
			}
			count *= float64(len(places[n].tickets))
		}
		queues += count
		w.tiers = append(w.tiers, tier{places: places, budget: d.Budget, lateShares: w.lateShares(d)})
		w.spec.Families = append(w.spec.Families, Family{Name: d.Name})
		w.spec.States = append(w.spec.States, State{Name: d.Name, Group: groupNamed(d.Group)})
		w.spec.MaxTurns = max(w.spec.MaxTurns, len(places)*int(Submit+1)+w.definition.SpareTurns)
		classes = append(classes, Class{Case: Case{Family: i, State: i}, P: 1 / float64(len(w.definition.Tiers))})
	}
	if queues > maxQueues {
		return document.At("tiers").Errorf(
			"too large to evaluate exactly: the kinds of ticket and their uncertain cues make %.3g possible queues; "+
				"the limit is %d",
			queues,
			maxQueues,
		)
	}
	w.byGroup = newPopulation(classes, w.spec.States)
	return nil
}

// fill lists the tickets that can come up in a place: each kind, with each set of cues that
// it can show. It reports whether they were few enough.
func (q *queuePlace) fill(w *Workflow, chances map[string]float64) bool {
	total := sumOver(w.known.tickets, chances)
	for i, kind := range w.definition.Tickets {
		if chances[kind.Name] == 0 {
			continue
		}
		for cues, p := range w.looks(kind.Cues, chances[kind.Name]/total) {
			if len(q.tickets) == maxTicketsInAPlace {
				return false
			}
			if !slices.Contains(q.looks, cues) {
				q.looks = append(q.looks, cues)
			}
			q.tickets = append(q.tickets, ticket{ticketKind: &w.kinds[i], look: slices.Index(q.looks, cues), p: p})
		}
	}
	return true
}

// looks yields each set of cues that a kind of ticket can show, with the probability of
// that kind and that set together.
func (w *Workflow) looks(chances map[string]float64, ofKind float64) iter.Seq2[Set, float64] {
	certain, uncertain := w.splitCues(chances)
	return func(yield func(Set, float64) bool) {
		for shown := Set(0); ; shown = nextSubset(shown, uncertain) {
			p := ofKind
			for cue := range uncertain.All() {
				chance := chances[w.known.cues[cue]]
				if !shown.Has(cue) {
					chance = 1 - chance
				}
				p *= chance
			}
			if !yield(certain|shown, p) || shown == uncertain {
				return
			}
		}
	}
}

// splitCues tells the cues that are always shown from those that sometimes are.
func (w *Workflow) splitCues(chances map[string]float64) (certain, uncertain Set) {
	for cue, name := range w.known.cues {
		if chances[name] == 1 {
			certain |= 1 << cue
		} else if chances[name] > 0 {
			uncertain |= 1 << cue
		}
	}
	return certain, uncertain
}

func ticketAt(c Case, place int) int { return int(uint8(c.Detail>>(8*place))) - 1 }

func withTicket(c Case, place, ticket int) Case {
	c.Detail |= uint64(ticket+1) << (8 * place)
	return c
}

func (w *Workflow) ticket(c *Case, place int) *ticket {
	return &w.tiers[c.Family].places[place].tickets[ticketAt(*c, place)]
}

// Draw implements [Env]. The tiers are equally likely.
func (w *Workflow) Draw(group Group, random rand.Source) Case {
	c := w.byGroup.Draw(group, random)
	for n, place := range w.tiers[c.Family].places {
		drawn := 0
		for point := uniform(random); drawn < len(place.tickets)-1 && point >= place.tickets[drawn].p; drawn++ {
			point -= place.tickets[drawn].p
		}
		c = withTicket(c, n, drawn)
	}
	return c
}

// nextSubset counts in binary on the members of all, and wraps round to none.
func nextSubset(subset, all Set) Set { return (subset - all) & all }
