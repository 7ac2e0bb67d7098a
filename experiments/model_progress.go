package experiments

import (
	"fmt"
	"time"

	"github.com/samber/lo"
)

// ModelProgress says how far the training of a language model has got.
type ModelProgress struct {
	// Doing names the last step, as in "refill/outcome, seed 0: update 12 of 80".
	Doing string
	// Left estimates the time until all the runs are trained.
	Left time.Duration
	// Warning, if set, is all that this report has to say.
	Warning string
}

// updateCost is about how many steps of a warm start take as long as one update.
const updateCost = 2

// modelProgress estimates the time left from the work that has taken time so far. Steps that a
// checkpoint replays take none.
type modelProgress struct {
	report     func(ModelProgress)
	done, left int // in steps of a warm start
	spent      time.Duration
}

func (d *ModelDevice) planProgress(runs []Run) modelProgress {
	p := d.planStarts(runs)
	for _, run := range runs {
		p.left += updateCost * run.Condition.settings.Train.Updates
	}
	return p
}

func (d *ModelDevice) planStarts(runs []Run) modelProgress {
	p := modelProgress{report: d.options.Progress}
	if p.report == nil {
		p.report = func(ModelProgress) {}
	}
	for _, run := range lo.UniqBy(runs, Run.modelStartID) {
		if _, ready := d.storedStart(run); !ready {
			p.left += run.Condition.modelStartSteps()
		}
	}
	return p
}

// count returns the function to call after each of so many steps, which each have a cost.
func (p *modelProgress) count(name string, steps, cost int) func(replayed bool) {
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
		p.report(ModelProgress{
			Doing: fmt.Sprintf("%s %d of %d", name, step, steps),
			Left:  p.spent / time.Duration(p.done) * time.Duration(p.left),
		})
	}
}

func (p *modelProgress) warn(text string) { p.report(ModelProgress{Warning: text}) }
