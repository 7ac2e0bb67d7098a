package loss

import (
	"math"
	"slices"

	"github.com/rewardlab/rewardlab/internal/base/kernels"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

// StepWeight sums over the episodes that made one choice together. They share its
// probability ratio, so a loss needs nothing else of them.
type StepWeight struct {
	Episodes float64
	Weight   float64
	// Advantages above and below 0 are clipped differently, so their weighted sums
	// are kept apart.
	PositiveAdvantage float64
	NegativeAdvantage float64
}

// AddEpisode counts one more episode.
func (w *StepWeight) AddEpisode(weight, advantage float64) {
	weighted := weight * advantage
	positive := (weighted + math.Abs(weighted)) / 2 // This is max(weighted, 0), but faster.
	w.Episodes++
	w.Weight += weight
	w.PositiveAdvantage += positive
	w.NegativeAdvantage += weighted - positive
}

// Add counts the episodes of another step weight.
func (w *StepWeight) Add(other *StepWeight) {
	w.Episodes += other.Episodes
	w.Weight += other.Weight
	w.PositiveAdvantage += other.PositiveAdvantage
	w.NegativeAdvantage += other.NegativeAdvantage
}

// Batch describes the choices that are learnt from. Each list has an entry for each.
type Batch struct {
	Weights []StepWeight
	Steps   int // of all the episodes
	// These two may change from one update to the next.
	Beta        float64
	EntropyCoef float64

	now                agent.Assessment
	logRatios          []float32 // log of the policy's probability now, over that when it played
	surrogateLogRatios []float32 // the same, or else their means by episode
	referenceLogRatios []float32 // log of the reference's probability, over the policy's now
	referenceRatios    []float32
	episodeLogRatios   []float32 // room for those means
}

// NewBatch returns an empty batch with room for some choices.
func NewBatch(choices int) *Batch {
	padded := kernels.Pad(choices)
	return &Batch{
		Weights:            make([]StepWeight, 0, choices),
		logRatios:          make([]float32, padded),
		referenceLogRatios: make([]float32, padded),
		referenceRatios:    make([]float32, padded),
	}
}

// SetProbabilities works out the ratios from what the policy makes of each choice now, and
// from the choice's log probability when it was played.
func (b *Batch) SetProbabilities(now agent.Assessment, played []float32) {
	padded := kernels.Pad(len(played))
	b.now = now
	b.logRatios = slices.Grow(b.logRatios[:0], padded)[:padded]
	b.referenceLogRatios = slices.Grow(b.referenceLogRatios[:0], padded)[:padded]
	b.referenceRatios = slices.Grow(b.referenceRatios[:0], padded)[:padded]
	logRatios := b.logRatios[:len(played)]
	referenceLogRatios := b.referenceLogRatios[:len(played)]
	referenceLogProbs := now.ReferenceLogProbs[:len(played)]
	for i, logProb := range now.LogProbs[:len(played)] {
		logRatios[i] = logProb - played[i]
		referenceLogRatios[i] = referenceLogProbs[i] - logProb
	}
	kernels.Exp(b.referenceRatios, b.referenceLogRatios)
	b.surrogateLogRatios = b.logRatios
}

// UseEpisodeRatios has the surrogate take, at each step, the geometric mean of its episode's
// ratios (Zheng et al., 2025, "Group Sequence Policy Optimization"). Each step keeps its own
// advantage, as in that paper's GSPO-token. The choices must be those of one episode after
// another, with these lengths.
func (b *Batch) UseEpisodeRatios(lengths []int) {
	means := slices.Grow(b.episodeLogRatios[:0], cap(b.logRatios))
	for _, length := range lengths {
		total := 0.0
		for _, logRatio := range b.logRatios[len(means):][:length] {
			total += float64(logRatio)
		}
		for range length {
			means = append(means, float32(total/float64(length)))
		}
	}
	b.episodeLogRatios = means
	b.surrogateLogRatios = means
}
