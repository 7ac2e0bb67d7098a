package live

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"
)

// encoder turns an episode so far into the compact network's inputs, each of which is 0 or 1:
//
//   - the facts of the last observation, and those of the first that no longer hold;
//   - for each action that has been taken, how often, and the facts of its latest answer that the first
//     observation did not have;
//   - the last action, and the number of turns.
//
// Each input that the check's sample has met has a place of its own. Any other shares one of some spare
// places, by its digest. Once it is made, an encoder is only read.
type encoder struct {
	outputs *outputs
	scales  map[digest]*scale
	places  map[digest]int32
	spare   int32 // 0 while it is being made
}

const (
	maxOwnPlaces   = 8192
	minSparePlaces = 512
	// maxRemembered bounds the inputs that earlier answers take. The oldest are forgotten.
	maxRemembered = 512
)

// The parts of the inputs.
const (
	ofNow digest = iota
	ofFirst
	ofAnswer
	ofCount
	ofLastAction
	ofTurn
	ofOpenAction
)

func newEncoder(sample []trace, o *outputs) *encoder {
	e := &encoder{outputs: o, places: map[digest]int32{}}
	byField := map[digest][]float64{}
	var r reading
	for _, t := range sample {
		for i := range t.results {
			e.read(&r, &t.results[i])
			for _, n := range r.numbers {
				byField[n.field] = append(byField[n.field], n.value)
			}
		}
	}
	e.scales = lo.MapValues(byField, func(values []float64, _ digest) *scale { return newScale(values) })
	for _, t := range sample {
		m := memory{first: e.factsOf(&r, &t.results[0])}
		e.appendInputs(nil, &m, m.first)
		for i, move := range t.moves[:len(t.moves)-1] { // Nothing is chosen after the last.
			facts := e.factsOf(&r, &t.results[i+1])
			e.remember(&m, move, facts)
			e.appendInputs(nil, &m, facts)
		}
	}
	e.spare = int32(max(len(e.places), minSparePlaces))
	return e
}

func (e *encoder) width() int { return len(e.places) + int(e.spare) }

func (e *encoder) place(part, fact digest) int32 {
	input := part.with(uint64(fact))
	place, isOwn := e.places[input]
	switch {
	case isOwn:
	case e.spare > 0:
		place = int32(len(e.places)) + int32(uint64(input)%uint64(e.spare))
	case len(e.places) < maxOwnPlaces:
		place = int32(len(e.places))
		e.places[input] = place
	}
	return place
}

// read takes an observation apart, with the names of any open actions that have a spare output.
func (e *encoder) read(r *reading, seen *result) {
	r.reset()
	r.add(0, gjson.Parse(seen.observation))
	if e.outputs.spare == 0 {
		return
	}
	spare := lo.Reject(seen.open, func(name string, _ int) bool { return lo.HasKey(e.outputs.byName, name) })
	for i, name := range spare {
		r.addText(ofOpenAction.with(uint64(i)), name)
	}
}

// factsOf returns them sorted. It works in the memory of a reading.
func (e *encoder) factsOf(r *reading, seen *result) []digest {
	e.read(r, seen)
	for i := range r.facts {
		r.facts[i] &^= isDetail
	}
	for _, n := range r.numbers {
		r.facts = cmp.Or(e.scales[n.field], unmet).appendFacts(r.facts, n)
	}
	slices.Sort(r.facts)
	return slices.Clone(slices.Compact(r.facts))
}

// memory is what the policy keeps of an episode's past.
type memory struct {
	first   []digest
	answers []answer // the latest last
	turns   int
}

// answer is the latest that an action has had.
type answer struct {
	action digest
	times  int
	inputs []int32
}

// remember adds a step, and reports whether the episode has had its action before.
func (e *encoder) remember(m *memory, move string, facts []digest) (repeats bool) {
	const mostTimes = 3
	latest := answer{action: ofAnswer.withText(move)}
	if i := slices.IndexFunc(m.answers, func(a answer) bool { return a.action == latest.action }); i >= 0 {
		latest = m.answers[i]
		m.answers = slices.Delete(m.answers, i, i+1)
	}
	latest.times++
	latest.inputs = e.appendOnly(latest.inputs[:0], latest.action, facts, m.first)
	for count := range min(latest.times, mostTimes) {
		latest.inputs = append(latest.inputs, e.place(ofCount, latest.action.with(uint64(count))))
	}
	m.answers = append(m.answers, latest)
	m.turns++
	return latest.times > 1
}

// appendOnly appends the places of those of some facts that are no details, and not among some others.
// Both are sorted.
func (e *encoder) appendOnly(dst []int32, part digest, facts, others []digest) []int32 {
	for _, fact := range facts {
		for len(others) > 0 && others[0] < fact {
			others = others[1:]
		}
		if fact&isDetail == 0 && (len(others) == 0 || others[0] != fact) {
			dst = append(dst, e.place(part, fact))
		}
	}
	return dst
}

// appendInputs appends those that are 1, given the facts of the last observation.
func (e *encoder) appendInputs(dst []int32, m *memory, now []digest) []int32 {
	for _, fact := range now {
		dst = append(dst, e.place(ofNow, fact))
	}
	dst = e.appendOnly(dst, ofFirst, m.first, now)
	// Early turns are told apart, and later ones by their three leading bits.
	dropped := max(bits.Len(uint(m.turns))-3, 0)
	dst = append(dst, e.place(ofTurn, digest(m.turns>>dropped<<dropped)))
	if m.turns > 0 {
		dst = append(dst, e.place(ofLastAction, m.answers[len(m.answers)-1].action))
	}
	full := len(dst) + maxRemembered
	for i := len(m.answers) - 1; i >= 0 && len(dst) < full; i-- {
		dst = append(dst, m.answers[i].inputs...)
	}
	return dst
}
