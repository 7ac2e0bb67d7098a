package settings

import "math"

// WarmupLength returns how many optimiser steps the learning rate rises for.
func (t *Train) WarmupLength() int {
	if t.WarmupSteps < 1 {
		return int(math.Ceil(t.WarmupSteps * float64(t.Updates*t.NumIterations)))
	}
	return int(t.WarmupSteps)
}

// RateAt returns the learning rate at one iteration of an update, as Transformers' schedulers do. It
// rises from 0 over the warm-up, and then stays, or falls towards 0.
func (t *Train) RateAt(update, iteration int) float64 {
	step := update*t.NumIterations + iteration
	warmup := t.WarmupLength()
	if step < warmup {
		return t.LearningRate * float64(step) / float64(warmup)
	}
	progress := float64(step-warmup) / float64(t.Updates*t.NumIterations-warmup)
	switch t.LRSchedulerType {
	case "linear":
		return t.LearningRate * (1 - progress)
	case "cosine":
		return t.LearningRate * (1 + math.Cos(math.Pi*progress)) / 2
	default:
		return t.LearningRate
	}
}
