package compact

import (
	"math/bits"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/network"
)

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

// viewBatch is a network batch with a row for each distinct view. Hundreds of
// episodes pass through a few dozen views each turn, so this is where most of
// the speed comes from.
type viewBatch struct {
	*network.Batch
	env        envs.Env
	questions  envs.Set
	phaseInput int32
	turnInput  bool
	reserved   int // rows that it was made with room for

	views []agent.View // by row
	// slots is an open-addressed hash table. Each holds a row plus 1, or 0 if empty.
	slots []int32
	ones  []int32 // room for the inputs of one view
}

func newViewBatch(env envs.Env, shape network.Shape, rows int) *viewBatch {
	spec := env.Spec()
	return &viewBatch{
		Batch:      network.NewBatch(shape, rows),
		env:        env,
		questions:  spec.Questions(),
		phaseInput: int32(spec.Inputs),
		turnInput:  shape[0].Inputs > spec.Inputs+1,
		reserved:   rows,
		views:      make([]agent.View, 0, rows),
		ones:       make([]int32, 0, spec.Inputs+2),
	}
}

func (b *viewBatch) reset() {
	b.Reset()
	b.views = b.views[:0]
}

// addDistinct adds a row for each distinct view, and sets rows[i] to that of views[i].
func (b *viewBatch) addDistinct(views []agent.View, rows []int32) {
	slotBits := bits.Len(uint(4 * len(views))) // Most slots stay empty, so probes are short.
	b.slots = resize(b.slots, 1<<slotBits)
	clear(b.slots)
	slots := b.slots
	for i := range views {
		view := &views[i]
		slot := int(hash(view) >> (64 - slotBits))
		for slots[slot] != 0 && !equal(&b.views[slots[slot]-1], view) {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			b.add(view)
			slots[slot] = int32(len(b.views))
		}
		rows[i] = slots[slot] - 1
	}
}

// add appends a row for a view, without looking for an equal one.
func (b *viewBatch) add(view *agent.View) {
	legal := view.Phase.Allowed(b.env.Legal(view.State), b.questions)
	ones := b.env.Inputs(b.ones, view.State)
	if view.Phase == agent.Exploiting {
		ones = append(ones, b.phaseInput)
	}
	if b.turnInput {
		ones = append(ones, b.phaseInput+1+view.State.Turn)
	}
	b.Add(ones, uint64(legal))
	b.views = append(b.views, *view)
}
