package rewards

import (
	"cmp"
	"fmt"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// Ramp is a number that may follow a schedule. It goes in a straight line from one value to
// another over some share of the updates, and is then held.
type Ramp struct {
	From float64 `json:"from" file:"required"`
	To   float64 `json:"to" file:"required"`
	// Over is that share. At 0, it is all of the updates.
	Over float64 `json:"over"`
}

// Flat returns a number that never changes.
func Flat(value float64) Ramp { return Ramp{From: value, To: value, Over: 1} }

// IsFlat reports whether the number never changes.
func (r Ramp) IsFlat() bool { return cmp.Compare(r.From, r.To) == 0 }

// At returns the value at one of so many updates, which count from 0.
func (r Ramp) At(update, updates int) float64 {
	progress := float64(update) / (cmp.Or(r.Over, 1) * float64(updates))
	if progress < 1 {
		return r.From + (r.To-r.From)*progress
	}
	return r.To
}

// String spells the ramp as a condition's label does.
func (r Ramp) String() string {
	if cmp.Or(r.Over, 1) == 1 {
		return fmt.Sprintf("%v to %v", r.From, r.To)
	}
	return fmt.Sprintf("%v to %v over %v", r.From, r.To, r.Over)
}

// Canonical spells alike the ramps that mean the same.
func (r Ramp) Canonical() Ramp {
	if r.IsFlat() {
		return Flat(r.To)
	}
	r.Over = cmp.Or(r.Over, 1)
	return r
}

// Plain returns what a study file has for it: a number if it is flat, and else itself.
func (r Ramp) Plain() any {
	if r.IsFlat() {
		return r.To
	}
	return r
}

// Check refuses a ramp that leaves the range from low to high.
func (r Ramp) Check(low, high float64) error {
	if r.IsFlat() {
		return document.Within(document.At(), r.To, low, high)
	}
	return cmp.Or(
		document.Within(document.At("from"), r.From, low, high),
		document.Within(document.At("to"), r.To, low, high),
		document.Within(document.At("over"), r.Over, 0, 1),
	)
}
