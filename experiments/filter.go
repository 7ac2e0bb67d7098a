package experiments

import (
	"slices"

	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/internal/train/estimator"
	"github.com/rewardlab/rewardlab/internal/train/scoring"
	"github.com/rewardlab/rewardlab/rewards"
)

// maxFilterRounds bounds the search for groups whose rewards differ. Each round plays as many
// groups as an update has.
const maxFilterRounds = 10

// filter holds what filter_groups needs: the dynamic sampling of Yu et al. (2025), "DAPO".
type filter struct {
	scorer *scoring.Scorer
	kept   []group
	spare  []group // those of the first round that were not kept
}

// newFilter returns nil for a run that needs none.
func newFilter(c *Condition) *filter {
	if !c.settings.Train.FilterGroups {
		return nil
	}
	return &filter{scorer: c.newScorer()}
}

// chooseUnequalGroups plays rounds of groups, until it has a batch of those whose rewards
// differ. A group keeps the address of its draws, so playing it again gives the same episodes.
// If too few are found, groups that are dropped fill the batch.
func (p *player) chooseUnequalGroups(policy agent.Actor, update int, reward rewards.Reward) error {
	f := p.filter
	f.kept = f.kept[:0]
	f.spare = f.spare[:0]
	for round := 0; round < maxFilterRounds && len(f.kept) < len(p.batch.groups); round++ {
		if err := p.chooseCases(update, round); err != nil {
			return err
		}
		if err := p.playGroups(policy, update, false); err != nil {
			return err
		}
		earned, err := f.scorer.Score(p.batch.Rollout, reward, p.batch.saturated())
		if err != nil {
			return err
		}
		f.sort(&p.batch, earned, round)
	}
	filled := copy(p.batch.groups, f.kept)
	copy(p.batch.groups[filled:], f.spare)
	return nil
}

// sort takes copies of one round's groups.
func (f *filter) sort(played *batch, earned *scoring.Scores, round int) {
	size := played.GroupSize()
	for i, g := range played.groups {
		g.saturated = slices.Clone(g.saturated)
		g.dropped = g.dropped || estimator.AllEqual(earned.Rewards[i*size:][:size])
		if !g.dropped {
			f.kept = append(f.kept, g)
		} else if round == 0 {
			f.spare = append(f.spare, g)
		}
	}
}
