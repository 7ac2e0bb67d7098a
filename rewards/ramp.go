package rewards

import (
	"cmp"
	"fmt"
	"math"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// Ramp is a number that changes over training. It goes in a straight line from one value to
// another over some share of the updates, and is then held.
type Ramp struct {
	From float64 `json:"from" file:"required"`
	To   float64 `json:"to" file:"required"`
	// Over is that share. At 0, it is all of the updates.
	Over float64 `json:"over"`
}

// At returns the value at one of so many updates, which count from 0.
func (r Ramp) At(update, updates int) float64 {
	progress := float64(update) / (cmp.Or(r.Over, 1) * float64(updates))
	if progress >= 1 {
		return r.To
	}
	return r.From + (r.To-r.From)*progress
}

// String spells the ramp as a condition's label does.
func (r Ramp) String() string {
	if cmp.Or(r.Over, 1) == 1 {
		return fmt.Sprintf("%v to %v", r.From, r.To)
	}
	return fmt.Sprintf("%v to %v over %v", r.From, r.To, r.Over)
}

// Settle spells alike the numbers and ramps that mean the same. It returns the last value,
// and a copy of the ramp unless that is nil or flat. Without a ramp, the value is the fixed one.
func (r *Ramp) Settle(fixed float64) (last float64, ramp *Ramp) {
	switch {
	case r == nil:
		return fixed, nil
	case r.From == r.To:
		return r.To, nil
	default:
		return r.To, &Ramp{From: r.From, To: r.To, Over: cmp.Or(r.Over, 1)}
	}
}

// Check refuses a ramp that leaves the range from low to high. A nil ramp passes.
func (r *Ramp) Check(low, high float64) error {
	if r == nil {
		return nil
	}
	return cmp.Or(
		document.Within(document.At("from"), r.From, low, high),
		document.Within(document.At("to"), r.To, low, high),
		document.Within(document.At("over"), r.Over, 0, 1),
	)
}

// checkAsWeight refuses a ramp that is not finite.
func (r *Ramp) checkAsWeight() error { return r.Check(-math.MaxFloat64, math.MaxFloat64) }
