package compact

import (
	"slices"

	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/network"
)

// reference holds the outputs of the frozen start policy. That never changes, so they are kept for
// as long as the catalogue keeps their views.
type reference struct {
	catalogue *catalogue
	width     int // of a row of logits

	// These go by a view's number, in this edition of the catalogue and at this temperature.
	logSums     []float32 // or unknown
	logits      []float32
	edition     int
	temperature float64

	misses *network.Batch
	missed []int32 // the view that each miss stands for
}

// unknown is no log sum, since a row's largest logit is 0.
const unknown = -1

func newReference(views *catalogue, shape network.Shape, rows int) *reference {
	width := shape.Width()
	return &reference{
		catalogue: views,
		width:     width,
		logSums:   make([]float32, 0, catalogueRoom),
		logits:    make([]float32, 0, catalogueRoom*width),
		misses:    network.NewBatch(shape, views.inputs, rows),
		missed:    make([]int32, 0, rows),
	}
}

// lookUp makes sure that the log probabilities of some views are known.
func (r *reference) lookUp(start network.Network, numbers []int32, temperature float64) error {
	entries := r.catalogue.entries
	if temperature != r.temperature || r.catalogue.edition != r.edition {
		r.temperature = temperature
		r.edition = r.catalogue.edition
		r.logSums = r.logSums[:0]
	}
	for len(r.logSums) < len(entries) {
		r.logSums = append(r.logSums, unknown)
	}
	r.logits = slices.Grow(r.logits, max(len(entries)*r.width-len(r.logits), 0))[:len(entries)*r.width]

	r.misses.Reset()
	r.missed = r.missed[:0]
	for _, number := range numbers {
		if r.logSums[number] == unknown {
			r.misses.Add(entries[number].input)
			r.missed = append(r.missed, number)
		}
	}
	if err := r.misses.Forward(start, 0, temperature); err != nil {
		return err
	}
	for miss, logSum := range r.misses.LogSums() {
		number := int(r.missed[miss])
		copy(r.logits[number*r.width:], r.misses.Logits(miss))
		r.logSums[number] = logSum
	}
	return nil
}

// assess sets the log probability of each choice, given the number of each row's view.
func (r *reference) assess(choices []agent.Choice, numbers []int32, logProbs []float32) {
	logits := r.logits
	logSums := r.logSums
	width := r.width
	for i, choice := range choices {
		number := int(numbers[choice.Row])
		logProbs[i] = logits[number*width+int(choice.Action)] - logSums[number]
	}
}
