package experiments

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/compact"
	"github.com/rewardlab/rewardlab/internal/train/loss"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, value := range values {
		wide[i] = float64(value)
	}
	return wide
}

// plainLogits is the network written out in float64, with nothing merged or cached.
func plainLogits(c *Condition, weights []float64, view agent.View) []float64 {
	x := make([]float64, c.spec.Inputs+1)
	for _, input := range c.env.Inputs(nil, view.State) {
		x[input] = 1
	}
	if view.Phase == agent.Exploiting {
		x[c.spec.Inputs] = 1
	}
	for l, layer := range c.shape {
		y := slices.Clone(weights[layer.Offset+layer.Rows*layer.Cols:][:layer.Outputs])
		for j := range y {
			for i := range x {
				y[j] += x[i] * weights[layer.Offset+i*layer.Cols+j]
			}
			if l < len(c.shape)-1 {
				y[j] = max(y[j], 0)
			}
		}
		x = y
	}
	floats.Scale(1/c.settings.Train.Temperature.To, x)
	return x
}

// plainLogProbs returns the log probability of each action that is open in a view.
func plainLogProbs(c *Condition, weights []float64, view agent.View) map[int]float64 {
	logits := plainLogits(c, weights, view)
	open := map[int]float64{}
	for a := range c.env.Legal(view.State).All() {
		asks := c.spec.Questions().Has(a)
		explores := view.Phase == agent.Exploring && (asks || a == 0)
		exploits := view.Phase == agent.Exploiting && !asks
		if view.Phase == agent.Joint || explores || exploits {
			open[a] = logits[a]
		}
	}
	logSum := floats.LogSumExp(slices.Sorted(maps.Values(open)))
	return lo.MapValues(open, func(logit float64, _ int) float64 { return logit - logSum })
}

// plainStep is a step, with its log probability under each network that the loss reads.
type plainStep struct {
	learntStep
	// frozen is now, but for the nudge of a finite difference: what PyTorch would detach.
	now, frozen, old, reference float64
	entropy                     float64
}

func (s *plainStep) setNow(c *Condition, weights []float64) {
	logProbs := plainLogProbs(c, weights, s.view)
	s.now = logProbs[s.action]
	s.entropy = 0
	for _, logProb := range logProbs {
		s.entropy -= math.Exp(logProb) * logProb
	}
}

// plainRatios returns the ratio that the surrogate takes at a step of an episode, and the
// same without its gradient.
func plainRatios(c *Condition, episode []*plainStep, s *plainStep) (ratio, frozen float64) {
	if c.settings.Train.ImportanceSamplingLevel == "token" {
		return math.Exp(s.now - s.old), math.Exp(s.frozen - s.old)
	}
	frozen = math.Exp(lo.MeanBy(episode, func(s *plainStep) float64 { return s.frozen - s.old }))
	if c.estimator.ByTurn { // as in verl
		return frozen * math.Exp(s.now-s.frozen), frozen
	}
	return math.Exp(lo.MeanBy(episode, func(s *plainStep) float64 { return s.now - s.old })), frozen
}

func plainSurrogate(train *settings.Train, s *plainStep, ratio, frozenRatio float64) (loss float64, clipped bool) {
	switch train.LossType {
	case "cispo":
		return -min(frozenRatio, *train.EpsilonHigh) * s.advantage * s.now, frozenRatio > *train.EpsilonHigh
	case "sapo":
		temperature := lo.Ternary(s.advantage > 0, 1, 1.05)
		return -s.advantage * 4 / temperature / (1 + math.Exp(-temperature*(ratio-1))), math.Abs(ratio-1) > 0.02
	default:
		objective := min(ratio*s.advantage, min(max(ratio, 1-train.Epsilon), 1+*train.EpsilonHigh)*s.advantage)
		return -objective, objective != ratio*s.advantage
	}
}

// plainLoss is the loss as TRL defines it. It also says whether any step is clipped.
func plainLoss(c *Condition, steps []*plainStep, weights []float64) (loss float64, anyClipped bool) {
	train := &c.settings.Train
	for _, s := range steps {
		s.setNow(c, weights)
	}
	episodes := lo.PartitionBy(steps, func(s *plainStep) int { return s.episode })
	for _, episode := range episodes {
		divisor := len(steps)
		switch train.LossType {
		case "grpo", "sapo":
			divisor = len(episode) * len(episodes)
		case "dr_grpo":
			divisor = len(episodes) * c.spec.MaxTurns
		}
		for _, s := range episode {
			ratio, frozenRatio := plainRatios(c, episode, s)
			surrogate, clipped := plainSurrogate(train, s, ratio, frozenRatio)
			d := s.reference - s.now
			kl := (math.Exp(d) - d - 1) * lo.Ternary(train.UseBiasCorrectionKL, math.Exp(s.now-s.old), 1)
			loss += (surrogate+train.Beta.To*kl)/float64(divisor) - train.EntropyCoef.To*s.entropy/float64(len(steps))
			anyClipped = anyClipped || clipped
		}
	}
	return loss, anyClipped
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	once := func(s *settings.Settings) { s.Train.NumIterations = 1 }
	linear := func(s *settings.Settings) { s.Policy.Hidden = nil }
	bySequence := func(s *settings.Settings) { s.Train.ImportanceSamplingLevel = "sequence" }
	regularised := func(s *settings.Settings) {
		s.Train.UseBiasCorrectionKL = true
		s.Train.EntropyCoef = rewards.Flat(0.2)
	}
	for _, lossType := range loss.Names() {
		common := func(s *settings.Settings) {
			s.Policy.Hidden = []int{7, 5}
			s.Train.LossType = lossType
			s.Train.NumIterations = 2
			s.Train.Cases = 5
			s.Train.NumGenerations = 4
			s.Train.LearningRate = 0.04
			s.Train.Temperature = rewards.Flat(1.25)
			s.Train.Beta = rewards.Flat(0.3)
			s.Train.Epsilon = 0.02
			s.Train.EpsilonHigh = new(lo.Ternary(lossType == "cispo", 1.02, 0.03))
		}
		for name, test := range map[string]struct {
			updates int
			changes []func(*settings.Settings)
		}{
			"one iteration":        {3, []func(*settings.Settings){once}},
			"two iterations":       {3, nil},
			"exploring":            {3, []func(*settings.Settings){twoPhase}},
			"exploiting":           {4, []func(*settings.Settings){twoPhase, linear}},
			"regularised":          {3, []func(*settings.Settings){regularised}},
			"by sequence":          {3, []func(*settings.Settings){bySequence, regularised, linear}},
			"by turn":              {3, []func(*settings.Settings){estimatedBy("gae"), twoPhase, regularised, linear}},
			"by turn, by sequence": {3, []func(*settings.Settings){estimatedBy("gigpo"), bySequence, linear}},
		} {
			t.Run(lossType+", "+name, func(t *testing.T) {
				changes := append([]func(*settings.Settings){credit, common}, test.changes...)
				checkGradient(t, Run{condition(t, "titration", changes...), 1}, test.updates)
			})
		}
	}
}

// checkGradient checks the gradient of the last iteration of the last update.
func checkGradient(t *testing.T, run Run, updates int) {
	t.Helper()
	// after trains with so many iterations in the last update. It also returns the
	// weights before that update.
	after := func(iterations int) (*trainer, []float64) {
		trainer := fresh(run.Condition, run.Seed)
		for update := range updates - 1 {
			advance(t, trainer, update)
		}
		old := widen(weightsOf(trainer.policy))
		trainer.learner.iterations = iterations
		advance(t, trainer, updates-1)
		return trainer, old
	}
	iterations := run.Condition.settings.Train.NumIterations
	earlier, _ := after(iterations - 1)
	trainer, old := after(iterations)
	weights := widen(weightsOf(earlier.policy))
	reference := widen(run.InitialNetwork().Weights)
	gradient := trainer.policy.(*compact.Policy).Gradient()

	c := run.Condition
	steps := lo.Map(learntSteps(trainer), func(s learntStep, _ int) *plainStep {
		under := func(network []float64) float64 { return plainLogProbs(c, network, s.view)[s.action] }
		return &plainStep{learntStep: s, frozen: under(weights), old: under(old), reference: under(reference)}
	})
	want, clipped := plainLoss(c, steps, weights)
	learner := trainer.learner
	assert.InDelta(t, want, learner.loss.Evaluate(&learner.slopes, learner.batch).Loss, 1e-6)
	assert.Equal(t, iterations > 1, clipped, "clipping should be exercised")
	assert.Greater(t, floats.Norm(widen(gradient), 2), 1e-3)
	const h = 1e-6
	for i, got := range gradient {
		weights[i] += h
		above, _ := plainLoss(c, steps, weights)
		weights[i] -= 2 * h
		below, _ := plainLoss(c, steps, weights)
		weights[i] += h
		require.InDelta(t, (above-below)/(2*h), got, 1e-6, "weight %d", i)
	}
}
