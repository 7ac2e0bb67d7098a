package compact

import (
	"slices"

	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/network"
)

// viewBatch is a network batch with a row for each distinct view. Hundreds of
// episodes pass through a few dozen views each turn, so this is where most of
// the speed comes from.
type viewBatch struct {
	*network.Batch
	catalogue *catalogue
	reserved  int     // rows that it was made with room for
	numbers   []int32 // of each row's view, in the catalogue
}

func newViewBatch(views *catalogue, shape network.Shape, rows int) *viewBatch {
	return &viewBatch{
		Batch:     network.NewBatch(shape, views.inputs, rows),
		catalogue: views,
		reserved:  rows,
		numbers:   make([]int32, 0, rows),
	}
}

func (b *viewBatch) reset() {
	b.Reset()
	b.numbers = b.numbers[:0]
	b.catalogue.emptyIfFull()
}

// addDistinct adds a row for each distinct view of a turn, and sets rows[i] to that of views[i].
func (b *viewBatch) addDistinct(views []agent.View, rows []int32) {
	c := b.catalogue
	c.number(rows, views)
	turn := c.nextTurn()
	first := len(b.numbers)
	end := first
	numbers := slices.Grow(b.numbers, len(views))[:first+len(views)]
	for i, number := range rows[:len(views)] {
		// Whether a view is new to the turn is unpredictable, so this counts instead of branching.
		met := &c.entries[number]
		row := met.row
		isNew := 0
		if met.turn != turn {
			row = int32(end)
			isNew = 1
		}
		met.row = row
		met.turn = turn
		rows[i] = row
		numbers[end] = number
		end += isNew
	}
	b.numbers = numbers[:end]
	for _, number := range numbers[first:end] {
		b.Add(c.entries[number].input)
	}
}

// fill makes the batch a row for each view, without looking for equal ones.
func (b *viewBatch) fill(views []agent.View) {
	b.reset()
	b.numbers = slices.Grow(b.numbers, len(views))[:len(views)]
	b.catalogue.number(b.numbers, views)
	for _, number := range b.numbers {
		b.Add(b.catalogue.entries[number].input)
	}
}
