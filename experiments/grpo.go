package experiments

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/kernels"
	"github.com/rewardlab/rewardlab/internal/network"
	"github.com/rewardlab/rewardlab/internal/philox"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// update is one update of GRPO. It allocates nothing, unless a batch must grow.
func (t *trainer) update(update int) (row results.Update, err error) {
	if err := t.playGroups(update); err != nil {
		return row, err
	}
	if err := t.score(t.blends[update%2]); err != nil {
		return row, err
	}
	row.RewardStd, row.FracRewardZeroStd = advantages(t.advantages, t.rewards, t.train.NumGenerations, t.train.ScaleRewards)
	t.weighMoves(update)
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
	row.Reward, row.Value, row.Asks = stat.Mean(t.rewards, nil), t.value/episodes, t.asks/episodes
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

	// Of the update in hand, by step of the rollout: the sums up to that step of each
	// term, unweighted, then of value and of questions.
	earned []float64
	// By episode:
	rewards, advantages []float64
	// By move:
	lengths               []int // steps that are learnt from, up to it
	stakes                []stake
	logProbs, oldLogProbs []float32
	drifts, ratios        []float32 // the reference's probability over the policy's, as a log and as it is
	pulls                 []network.Pull
	// In all:
	steps       int // that are learnt from
	value, asks float64
	termMeans   []float64
}

func newTrainer(run Run, start network.Network) *trainer {
	c := run.Condition
	train, terms := &c.settings.Train, len(c.blends[0])
	episodes := train.Cases * train.NumGenerations
	rollout := newRollout(c, episodes, train.Temperature, true)
	moves := kernels.Pad(cap(rollout.moves))
	rows := min(moves, maxReservedRows)
	return &trainer{
		Condition: c, seed: run.Seed, train: train, rollout: rollout,
		policy: start.Clone(), reference: newReference(c, start, rows),
		gradient: network.NewGradient(c.shape, rows), adam: network.NewAdam(c.shape, train.LearningRate),
		earned: make([]float64, 0, moves*(terms+2)), rewards: make([]float64, episodes), advantages: make([]float64, episodes),
		termMeans: make([]float64, terms), lengths: make([]int, moves), stakes: make([]stake, moves), pulls: make([]network.Pull, moves),
		logProbs: make([]float32, moves), oldLogProbs: make([]float32, moves), drifts: make([]float32, moves), ratios: make([]float32, moves),
	}
}

// playGroups plays each of the update's cases num_generations times.
func (t *trainer) playGroups(update int) error {
	first := t.firstStage(update + 1)
	t.rollout.reset()
	t.rollout.shareExploration = t.learntStage(update) == exploiting
	for i := range t.train.Cases {
		draws := philox.Address{Seed: t.seed, Stream: philox.TrainActions, Update: update, Case: i}
		t.rollout.add(t.drawCase(update, i), first, draws, t.train.NumGenerations)
	}
	t.earned = t.earned[:len(t.termMeans)+2] // step 0, which has earned nothing
	return t.rollout.play(t.policy, t.observe)
}

// drawCase returns case i of an update. A pool's cases are not stored: each is
// drawn again from its own address.
func (t *trainer) drawCase(update, i int) envs.Case {
	address := philox.Address{Seed: t.seed, Stream: philox.TrainCases, Update: update, Case: i}
	ordinal := update*t.train.Cases + i
	if t.train.CasePool > 0 {
		pick := philox.Address{Seed: t.seed, Stream: philox.PoolPicks, Update: update, Case: i}
		ordinal = philox.Below(uint32(t.source.Seek(pick).Uint64()>>32), t.train.CasePool)
		address.Update, address.Case = 0, ordinal
	}
	group := envs.All
	if t.train.CaseSampling == "balanced" {
		group = t.groups[ordinal%len(t.groups)]
	}
	return t.env.Draw(group, t.source.Seek(address))
}

func (t *trainer) observe(before int32, step *envs.Transition) {
	terms, sums := t.blends[0], t.earnedBy(before)
	t.earned = t.earned[:len(t.earned)+len(sums)]
	next := t.earned[len(t.earned)-len(sums):]
	next[len(terms)], next[len(terms)+1] = sums[len(terms)]+oracles.Value(step), sums[len(terms)+1]+float64(int(t.questions>>(step.Action&63)&1))
	for k := range terms {
		next[k] = sums[k] + terms[k].Reward(step)
	}
}

func (t *trainer) earnedBy(step int32) []float64 {
	width := len(t.termMeans) + 2
	return t.earned[int(step)*width:][:width]
}

// maxReward keeps the squares and sums of rewards finite.
const maxReward = 1e30

// score blends each episode's terms into its reward.
func (t *trainer) score(blend rewards.Blend) error {
	clear(t.rewards)
	for k, part := range blend {
		total := 0.0
		for episode := range t.rewards {
			earned := t.earnedBy(t.rollout.lastStep(episode))[k]
			if !(math.Abs(earned) < maxReward && math.Abs(part.Weight*earned) < maxReward) {
				return errBadReward(part.Label)
			}
			t.rewards[episode] += part.Weight * earned
			total += earned
		}
		t.termMeans[k] = total / float64(len(t.rewards))
	}
	t.value, t.asks = 0, 0
	for episode := range t.rewards {
		sums := t.earnedBy(t.rollout.lastStep(episode))[len(blend):]
		t.value, t.asks = t.value+sums[0], t.asks+sums[1]
	}
	return nil
}

func errBadReward(label string) error {
	return fmt.Errorf("reward term %q gave a reward that is not finite, or over %g", label, maxReward)
}
