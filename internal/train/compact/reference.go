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
	width     int // of a row of log probabilities

	// These go by a view's number, in this edition of the catalogue and at this temperature.
	known       []bool
	logProbs    []float32
	edition     int
	temperature float64

	misses *network.Batch
	missed []int32 // the view that each miss stands for
}

func newReference(views *catalogue, shape network.Shape, rows int) *reference {
	width := shape.Width()
	return &reference{
		catalogue: views,
		width:     width,
		known:     make([]bool, 0, catalogueRoom),
		logProbs:  make([]float32, 0, catalogueRoom*width),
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
		r.known = r.known[:0]
	}
	r.known = append(r.known, make([]bool, len(entries)-len(r.known))...)
	r.logProbs = slices.Grow(r.logProbs, max(len(entries)*r.width-len(r.logProbs), 0))[:len(entries)*r.width]

	r.misses.Reset()
	r.missed = r.missed[:0]
	for _, number := range numbers {
		if !r.known[number] {
			r.misses.Add(entries[number].input)
			r.missed = append(r.missed, number)
		}
	}
	if err := r.misses.Forward(start, 0, temperature); err != nil {
		return err
	}
	for miss, logSum := range r.misses.LogSums() {
		number := int(r.missed[miss])
		logProbs := r.logProbs[number*r.width:][:r.width]
		for action, logit := range r.misses.Logits(miss) {
			logProbs[action] = logit - logSum
		}
		r.known[number] = true
	}
	return nil
}

// assess sets the log probability of each choice, given the number of each row's view.
func (r *reference) assess(choices []agent.Choice, numbers []int32, logProbs []float32) {
	known := r.logProbs
	width := r.width
	for i, choice := range choices {
		logProbs[i] = known[int(numbers[choice.Row])*width+int(choice.Action)]
	}
}
