package experiments

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/network"
	"github.com/rewardlab/rewardlab/internal/philox"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// update is one update of GRPO. It allocates nothing.
func (t *trainer) update(update int) (row results.Update, err error) {
	if err := t.playGroups(update); err != nil {
		return row, err
	}
	if err := t.score(t.blends[update%2]); err != nil {
		return row, err
	}
	row.RewardStd, row.FracRewardZeroStd = advantages(t.advantages, t.rewards, t.train.NumGenerations, t.train.ScaleRewards)
	t.chooseSteps(update)
	if err := t.reference.lookUp(t.rollout.batch.views); err != nil {
		return row, err
	}
	for iteration := range t.train.NumIterations {
		if iteration > 0 { // the rollout has run the first forward pass
			if err := t.rollout.batch.Forward(t.policy, 0, t.train.Temperature); err != nil {
				return row, err
			}
		}
		loss := t.loss(iteration)
		t.gradient.Compute(t.policy, t.rollout.batch.Batch, t.pulls)
		norm, err := t.adam.Step(t.policy, t.gradient)
		if err != nil {
			return row, err
		}
		if iteration == 0 {
			row.KL, row.Entropy, row.GradNorm = loss.kl, loss.entropy, norm
		}
	}
	episodes := float64(len(t.rewards))
	row.Reward, row.Value, row.Asks = stat.Mean(t.rewards, nil), t.value/episodes, float64(t.asks)/episodes
	return row, nil
}

// trainer is the state of GRPO in one run.
type trainer struct {
	*Condition
	seed  int64
	train *Train

	policy    network.Network
	reference *reference
	gradient  *network.Gradient
	adam      *network.Adam
	rollout   *rollout
	source    philox.Source

	// Of the update in hand, by episode:
	earned              []float64 // unweighted, for each term
	rewards, advantages []float64
	lengths             []int
	weights             []float64 // of each of its steps in the loss
	// By step that is learnt from:
	steps       []decision
	oldLogProbs []float32
	pulls       []network.Pull
	// By row:
	logSums []float32
	// In all:
	value     float64
	asks      int
	termMeans []float64
}

func newTrainer(run Run, start network.Network) *trainer {
	c := run.Condition
	train, terms := &c.settings.Train, len(c.blends[0])
	episodes := train.Cases * train.NumGenerations
	rollout := newRollout(c, episodes, train.Temperature, true)
	steps := cap(rollout.decisions)
	rows := min(steps, maxReservedRows)
	return &trainer{
		Condition: c, seed: run.Seed, train: train, rollout: rollout,
		policy: start.Clone(), reference: newReference(c, start, rows),
		gradient: network.NewGradient(c.shape, rows), adam: network.NewAdam(c.shape, train.LearningRate),
		earned: make([]float64, episodes*terms), rewards: make([]float64, episodes), advantages: make([]float64, episodes),
		lengths: make([]int, episodes), weights: make([]float64, episodes), termMeans: make([]float64, terms),
		oldLogProbs: make([]float32, steps), pulls: make([]network.Pull, steps), logSums: make([]float32, steps),
	}
}

// playGroups plays each of the update's cases num_generations times.
func (t *trainer) playGroups(update int) error {
	first := t.firstStage(update + 1)
	t.rollout.shareExploration = t.learntStage(update) == exploiting
	for i := range t.train.Cases {
		draws := philox.Address{Seed: t.seed, Stream: philox.TrainActions, Update: update, Case: i}
		t.rollout.add(t.drawCase(update, i), first, draws, t.train.NumGenerations)
	}
	clear(t.earned)
	t.value, t.asks = 0, 0
	return t.rollout.play(t.policy, t.observe)
}

// drawCase returns case i of an update. A pool's cases are not stored: each is
// drawn again from its own address.
func (t *trainer) drawCase(update, i int) envs.Case {
	address := philox.Address{Seed: t.seed, Stream: philox.TrainCases, Update: update, Case: i}
	ordinal := update*t.train.Cases + i
	if t.train.CasePool > 0 {
		pick := philox.Address{Seed: t.seed, Stream: philox.PoolPicks, Update: update, Case: i}
		ordinal = philox.Below(pick.Block(0)[0], t.train.CasePool)
		address.Update, address.Case = 0, ordinal
	}
	group := envs.All
	if t.train.CaseSampling == "balanced" {
		group = t.groups[ordinal%len(t.groups)]
	}
	return t.env.Draw(group, t.source.Seek(address))
}

func (t *trainer) observe(episode int, step *envs.Transition) {
	terms := t.blends[0]
	earned := t.earned[episode*len(terms):]
	for k := range terms {
		earned[k] += terms[k].Reward(step)
	}
	t.value += oracles.Value(step)
	t.asks += int(t.questions >> uint(step.Action) & 1)
}

// maxReward keeps the squares and sums of rewards finite.
const maxReward = 1e30

// score blends each episode's terms into its reward.
func (t *trainer) score(blend rewards.Blend) error {
	clear(t.rewards)
	for k, part := range blend {
		total := 0.0
		for episode := range t.rewards {
			earned := t.earned[episode*len(blend)+k]
			if !(math.Abs(earned) < maxReward && math.Abs(part.Weight*earned) < maxReward) {
				return errBadReward(part.Label)
			}
			t.rewards[episode] += part.Weight * earned
			total += earned
		}
		t.termMeans[k] = total / float64(len(t.rewards))
	}
	return nil
}

func errBadReward(label string) error {
	return fmt.Errorf("reward term %q gave a reward that is not finite, or over %g", label, maxReward)
}

// learntStage is the stage whose decisions an update learns from.
func (t *trainer) learntStage(update int) stage {
	if !t.train.TwoPhase() {
		return joint
	}
	return [...]stage{exploring, exploiting}[update%2]
}

// chooseSteps picks the decisions that enter the loss, and weighs them.
func (t *trainer) chooseSteps(update int) {
	t.steps = t.rollout.decisions
	if learnt, views := t.learntStage(update), t.rollout.batch.views; learnt != joint {
		t.steps = slices.DeleteFunc(t.steps, func(d decision) bool { return views[d.row].stage != learnt })
	}
	clear(t.lengths)
	for _, step := range t.steps {
		t.lengths[step.episode]++
	}
	for episode, length := range t.lengths {
		t.weights[episode] = stepWeight(t.train.LossType, length, len(t.steps), len(t.lengths), t.spec.MaxTurns)
	}
}

// losses are GRPO's loss, and two means over its steps.
type losses struct{ total, kl, entropy float64 }

// loss evaluates GRPO's loss on the batch's last forward pass, and leaves its
// slope in each step's log probability in t.pulls.
func (t *trainer) loss(iteration int) losses {
	batch, train := t.rollout.batch, t.train
	for row := range batch.Rows() {
		t.logSums[row] = batch.LogSum(row)
	}
	var sum losses
	t.pulls = t.pulls[:len(t.steps)]
	for i, step := range t.steps {
		row, weight := int(step.row), t.weights[step.episode]
		logProb := batch.Logits(row)[step.action] - t.logSums[row]
		if iteration == 0 {
			t.oldLogProbs[i] = logProb
		}
		surrogate, slope := clippedSurrogate(float64(logProb-t.oldLogProbs[i]), t.advantages[step.episode], train.Epsilon, *train.EpsilonHigh)
		kl, klSlope := klEstimate(float64(t.reference.row(row)[step.action] - logProb))
		t.pulls[i] = network.Pull{Row: step.row, Output: step.action, Slope: float32(weight * (slope + train.Beta*klSlope))}
		sum.total += weight * (surrogate + train.Beta*kl)
		sum.kl += kl
		sum.entropy += float64(t.logSums[row] - batch.MeanLogit(row))
	}
	return losses{sum.total, sum.kl / float64(len(t.steps)), sum.entropy / float64(len(t.steps))}
}
