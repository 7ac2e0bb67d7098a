package lm

import (
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
)

// Progress says how far the training of a language model has got.
type Progress struct {
	// Doing names the last step, as in "refill/outcome, seed 0: update 12 of 80".
	Doing string
	// Left estimates the time until all the runs are trained.
	Left time.Duration
	// Warning, if set, is all that this report has to say.
	Warning string
}

// updateCost is about how many steps of a warm start take as long as one update.
const updateCost = 2

// progressMeter estimates the time left from the work that has taken time so far. Steps that a
// checkpoint replays take none.
type progressMeter struct {
	report     func(Progress)
	done, left int // in steps of a warm start
	spent      time.Duration
}

func (d *Device) planProgress(runs []experiments.Run) progressMeter {
	p := d.planStarts(runs)
	for _, run := range runs {
		p.left += updateCost * run.Condition.Settings().Train.Updates
	}
	return p
}

func (d *Device) planStarts(runs []experiments.Run) progressMeter {
	p := progressMeter{report: d.options.Progress}
	if p.report == nil {
		p.report = func(Progress) {}
	}
	for _, run := range lo.UniqBy(runs, modelStartID) {
		if _, ready := d.storedStart(run); !ready {
			p.left += modelStartSteps(run.Condition)
		}
	}
	return p
}

// count returns the function to call after each of so many steps, which each have a cost.
func (p *progressMeter) count(name string, steps, cost int) func(replayed bool) {
	step := 0
	last := time.Now()
	return func(replayed bool) {
		step++
		p.left = max(p.left-cost, 0)
		took := time.Since(last)
		last = time.Now()
		if replayed {
			return
		}
		p.done += cost
		p.spent += took
		p.report(Progress{
			Doing: fmt.Sprintf("%s %d of %d", name, step, steps),
			Left:  p.spent / time.Duration(p.done) * time.Duration(p.left),
		})
	}
}

func (p *progressMeter) warn(text string) { p.report(Progress{Warning: text}) }
