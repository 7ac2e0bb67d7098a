package compact

import (
	"math/bits"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/network"
)

const (
	// maxCatalogued is how many views a catalogue keeps from one batch to the next.
	maxCatalogued = 30 << 10
	// catalogueRoom is more than the views that most runs meet.
	catalogueRoom = 8 << 10
)

// catalogue numbers the views that a network has met, and keeps the input of each. A run meets
// the same few thousand again and again, so this saves turning them into inputs.
type catalogue struct {
	env        envs.Sight
	coarse     envs.Coarse  // or nil
	wide       envs.Session // nil unless it has more actions than a set holds
	observe    observer
	questions  envs.Set
	width      int // of the network's input
	phaseInput int32
	turnInput  bool
	lastTurn   int32 // that has an input of its own

	entries []entry
	inputs  *network.Inputs
	// slots is an open-addressed hash table, at most a quarter full. Each holds an entry's number plus 1, or 0.
	slots []int32
	shift uint // leaves of a hash the bits that pick a slot
	// edition counts how often the catalogue was emptied, which gives its numbers to other views.
	edition  int
	turn     uint32       // the last that was begun
	ones     []int32      // room for the inputs of one view
	observed []agent.View // room for a turn's views, as they are observed
}

// observer returns one state for all those that give a network the same output.
type observer func(envs.Coarse, envs.InfoState) envs.InfoState

// entry fills one line of a processor's cache.
type entry struct {
	view  agent.View
	input network.Input
	// The view was last met in this turn of a [viewBatch], and got this row.
	row  int32
	turn uint32
}

func newCatalogue(shape network.Shape) *catalogue {
	c := &catalogue{
		width:  shape[0].Inputs,
		inputs: network.NewInputs(shape),
		ones:   make([]int32, 0, shape[0].Inputs),
	}
	c.makeSlots(64)
	return c
}

// begin empties the catalogue for the views of an environment.
func (c *catalogue) begin(env envs.Sight, observe observer) {
	spec := env.Spec()
	c.empty()
	c.env = env
	c.coarse, _ = env.(envs.Coarse)
	c.wide = nil
	if len(spec.Actions) > envs.MaxActions {
		c.wide = env.(envs.Session)
	}
	c.observe = observe
	c.questions = spec.Questions()
	c.phaseInput = int32(spec.Inputs)
	c.turnInput = c.width > spec.Inputs+1
	c.lastTurn = int32(spec.MaxTurns - 1)
}

// reserve makes the room that training needs, so that its updates allocate nothing.
func (c *catalogue) reserve() {
	if len(c.slots) < 4*catalogueRoom || cap(c.entries) < catalogueRoom {
		c.entries = slices.Grow(c.entries, max(catalogueRoom-len(c.entries), 0))
		c.inputs.Reserve(catalogueRoom)
		c.makeSlots(max(len(c.slots), 4*catalogueRoom))
	}
}

// makeSlots takes a power of 2.
func (c *catalogue) makeSlots(count int) {
	c.slots = make([]int32, count)
	c.shift = uint(64 - bits.TrailingZeros(uint(count)))
	for i := range c.entries {
		c.slots[c.slotOf(&c.entries[i].view)] = int32(i + 1)
	}
}

// emptyIfFull may be called only while no batch holds a view.
func (c *catalogue) emptyIfFull() {
	if len(c.entries) > maxCatalogued {
		c.empty()
	}
}

func (c *catalogue) empty() {
	c.entries = c.entries[:0]
	c.inputs.Reset()
	clear(c.slots)
	c.edition++
}

// nextTurn returns a turn in which no view has been met.
func (c *catalogue) nextTurn() uint32 {
	c.turn++
	if c.turn == 0 { // The count has wrapped round.
		for i := range c.entries {
			c.entries[i].turn = 0
		}
		c.turn++
	}
	return c.turn
}

// number sets the number of each view. Views that give the network the same input may share one.
func (c *catalogue) number(numbers []int32, views []agent.View) {
	if c.coarse != nil {
		views = c.asObserved(views)
	}
	// Most views are in the first slot that is tried. In loops as plain as these, a processor
	// fetches many slots and entries at once.
	numbers = numbers[:len(views)]
	slots := c.slots
	for i := range views {
		numbers[i] = slots[hash(&views[i])>>(c.shift&63)] - 1
	}
	for i, number := range numbers {
		if number < 0 || !equal(&c.entries[number].view, &views[i]) {
			numbers[i] = c.search(&views[i])
		}
	}
}

func (c *catalogue) asObserved(views []agent.View) []agent.View {
	observed := resize(c.observed, len(views))
	for i := range views {
		observed[i].State = c.observe(c.coarse, views[i].State)
		observed[i].Phase = views[i].Phase
	}
	c.observed = observed
	return observed
}

// search returns the number of a view, which it adds if it is new.
func (c *catalogue) search(view *agent.View) int32 {
	slot := c.slotOf(view)
	if c.slots[slot] == 0 {
		return c.add(view, slot)
	}
	return c.slots[slot] - 1
}

// slotOf returns the slot that has a view, or else the empty one where it belongs.
func (c *catalogue) slotOf(view *agent.View) int {
	slots := c.slots
	slot := int(hash(view) >> (c.shift & 63))
	for slots[slot] != 0 && !equal(&c.entries[slots[slot]-1].view, view) {
		slot = (slot + 1) & (len(slots) - 1)
	}
	return slot
}

func (c *catalogue) add(view *agent.View, slot int) int32 {
	ones := c.env.Inputs(c.ones, view.State)
	if view.Phase == agent.Exploiting {
		ones = append(ones, c.phaseInput)
	}
	if c.turnInput {
		ones = append(ones, c.phaseInput+1+min(view.State.Turn, c.lastTurn))
	}
	c.entries = append(c.entries, entry{view: *view, input: c.store(ones, view)})
	c.slots[slot] = int32(len(c.entries))
	if 4*len(c.entries) > len(c.slots) {
		c.makeSlots(2 * len(c.slots))
	}
	return int32(len(c.entries) - 1)
}

func (c *catalogue) store(ones []int32, view *agent.View) network.Input {
	if c.wide != nil {
		return c.inputs.AddWide(ones, c.wide.AllLegal(view.State))
	}
	return c.inputs.Add(ones, uint64(view.Phase.Allowed(c.env.Legal(view.State), c.questions)))
}

// hash mixes a view by multiplication, so only its high bits are fit for use.
func hash(v *agent.View) uint64 {
	s := &v.State
	small := uint64(s.Family)<<32 | uint64(s.Turn)<<2 | uint64(v.Phase)
	return uint64(s.Asked)*0x9E3779B97F4A7C15 +
		uint64(s.Present)*0xC2B2AE3D27D4EB4F +
		s.Memory*0x165667B19E3779F9 +
		small*0xD6E8FEB86659FD93
}

// equal is == written out, which the compiler then inlines.
func equal(v, w *agent.View) bool {
	a := &v.State
	b := &w.State
	return a.Asked == b.Asked && a.Present == b.Present && a.Family == b.Family &&
		a.Turn == b.Turn && a.Memory == b.Memory && v.Phase == w.Phase
}
