package page

import (
	"fmt"
	"math"

	"github.com/samber/lo"
)

// Answer ranks an environment's conditions against its oracle, in a sentence and a picture.
type Answer struct {
	Env, Slug string
	Sentence  string
	Details   []string // further sentences
	Oracle    *float64 // nil without one
	NoAsk     *float64 // the value of asking nothing, if the environment has questions
	Ranks     []Rank
}

// Rank is a row of the picture.
type Rank struct {
	Name, Link       string
	Value, Low, High float64
	RareCases        string // how often it fails those, if it ever does
	Skipped          int    // the conditions that are left out after it
}

// At returns where a value stands on the picture's axis, which holds all that it draws.
func (a Answer) At(value float64) string {
	low, high := math.Inf(1), math.Inf(-1)
	for _, level := range lo.Compact([]*float64{a.Oracle, a.NoAsk}) {
		low, high = min(low, *level), max(high, *level)
	}
	for _, rank := range a.Ranks {
		low, high = min(low, rank.Low), max(high, rank.High)
	}
	const margin = 4 // per cent, on each side
	return fmt.Sprintf("%.1f%%", margin+(100-2*margin)*(value-low)/max(high-low, 1e-9))
}
