package experiments

import (
	"math"

	"github.com/rewardlab/rewardlab/internal/kernels"
	"github.com/rewardlab/rewardlab/internal/network"
)

// stake is what rides on one move of a rollout. The episodes that made it have the
// same probability ratio, so the loss needs only these sums over them.
type stake struct {
	episodes int
	weight   float64
	// Weighted advantages. Those above 0 are clipped differently from those below.
	above, below float64
}

func (s *stake) add(other *stake) {
	s.episodes, s.weight, s.above, s.below = s.episodes+other.episodes, s.weight+other.weight, s.above+other.above, s.below+other.below
}

// learntStage is the stage whose moves an update learns from.
func (t *trainer) learntStage(update int) stage {
	if !t.train.TwoPhase() {
		return joint
	}
	return [...]stage{exploring, exploiting}[update%2]
}

// weighMoves gives each move the stakes of the episodes that made it. One that is
// not learnt from gets none.
func (t *trainer) weighMoves(update int) {
	moves, learnt := t.rollout.moves, t.learntStage(update)
	t.stakes, t.lengths, t.steps = t.stakes[:len(moves)], t.lengths[:len(moves)], 0
	for i := 1; i < len(moves); i++ {
		if t.lengths[i] = t.lengths[moves[i].before]; moves[i].stage == learnt {
			t.lengths[i]++
		}
	}
	for _, end := range t.rollout.ends {
		t.steps += t.lengths[end]
	}
	clear(t.stakes)
	for episode, end := range t.rollout.ends {
		weight := stepWeight(t.train.LossType, t.lengths[end], t.steps, len(t.rewards), t.spec.MaxTurns)
		earned := weight * t.advantages[episode]
		above := (earned + math.Abs(earned)) / 2
		t.stakes[end].add(&stake{1, weight, above, earned - above})
	}
	for i := len(moves) - 1; i > 0; i-- { // a move comes after the one that led to it
		if t.stakes[moves[i].before].add(&t.stakes[i]); moves[i].stage != learnt {
			t.stakes[i] = stake{}
		}
	}
}

// losses are GRPO's loss, and two means over its steps.
type losses struct{ total, kl, entropy float64 }

// loss evaluates GRPO's loss on the batch's last forward pass, and leaves its
// slope in each move's log probability in t.pulls.
func (t *trainer) loss(iteration int) losses {
	batch, train, moves := t.rollout.batch, t.train, t.rollout.moves[1:]
	logSums := batch.LogSums()
	for i := range moves {
		row, action := int(moves[i].row), moves[i].action
		t.logProbs[i] = batch.Logits(row)[action] - logSums[row]
		t.drifts[i] = t.reference.row(row)[action] - t.logProbs[i]
	}
	if iteration == 0 {
		copy(t.oldLogProbs, t.logProbs[:len(moves)])
	}
	kernels.Exp(t.ratios, t.drifts[:kernels.Pad(len(moves))])

	var sum losses
	t.pulls = t.pulls[:0]
	for i := range moves {
		move, stake := &moves[i], &t.stakes[1+i]
		if stake.episodes == 0 {
			continue
		}
		logRatio := float64(t.logProbs[i] - t.oldLogProbs[i])
		above, aboveSlope := clippedSurrogate(logRatio, stake.above, train.Epsilon, *train.EpsilonHigh)
		below, belowSlope := clippedSurrogate(logRatio, stake.below, train.Epsilon, *train.EpsilonHigh)
		kl, klSlope := klEstimate(float64(t.drifts[i]), float64(t.ratios[i]))
		t.pulls = append(t.pulls, network.Pull{Row: move.row, Output: move.action, Slope: float32(aboveSlope + belowSlope + train.Beta*stake.weight*klSlope)})
		sum.total += above + below + train.Beta*stake.weight*kl
		sum.kl += float64(stake.episodes) * kl
		sum.entropy += float64(stake.episodes) * float64(logSums[move.row]-batch.MeanLogit(int(move.row)))
	}
	return losses{sum.total, max(sum.kl, 0) / float64(t.steps), sum.entropy / float64(t.steps)} // rounding could leave a KL under 0
}
