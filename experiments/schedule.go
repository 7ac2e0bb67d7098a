package experiments

import (
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// schedule says what each update rewards and learns from. Under the joint schedule the
// updates differ only in any weights that have ramps. Under the two-phase one, even updates
// teach exploring and odd updates teach exploiting.
type schedule struct {
	twoPhase bool
	updates  int
	// Both rewards have the same terms, and differ at most in their weights.
	even rewards.Reward
	odd  rewards.Reward
}

func jointSchedule(oracle *oracles.Oracle, terms rewards.Settings, updates int) (schedule, error) {
	reward, err := terms.Build(oracle)
	return schedule{updates: updates, even: reward, odd: reward}, err
}

// twoPhaseSchedule has the rewards of Murphy and Saenz (2026). Exploring earns clipped
// information gain, and exploiting earns utility. Neither pays for its questions.
func twoPhaseSchedule(oracle *oracles.Oracle) (schedule, error) {
	explore, err := rewards.Settings{"information_gain": {Weight: 1}}.Build(oracle)
	if err != nil {
		return schedule{}, err
	}
	utility := rewards.Term{Reward: func(t *envs.Transition) float64 { return t.Utility }}
	explore = append(explore, rewards.WeightedTerm{Label: "utility", Term: utility})
	exploit := slices.Clone(explore)
	exploit[0].Weight = 0
	exploit[1].Weight = 1
	return schedule{twoPhase: true, even: explore, odd: exploit}, nil
}

// terms returns the terms that every update scores. A weight that has a ramp is at its last value.
func (s *schedule) terms() rewards.Reward { return s.even }

// rewardAt returns the reward of an update, in the memory of an earlier one.
func (s *schedule) rewardAt(update int, earlier rewards.Reward) rewards.Reward {
	reward := resize(earlier, len(s.even), 0)
	copy(reward, lo.Ternary(update%2 == 0, s.even, s.odd))
	for k := range reward {
		if reward[k].Ramp != nil {
			reward[k].Weight = reward[k].Ramp.At(update, s.updates)
		}
	}
	return reward
}

// learntPhaseAt returns the phase whose moves an update learns from.
func (s *schedule) learntPhaseAt(update int) agent.Phase {
	switch {
	case !s.twoPhase:
		return agent.Joint
	case update%2 == 0:
		return agent.Exploring
	default:
		return agent.Exploiting
	}
}

// firstPhaseAfter returns how an episode begins under a policy that has had so many
// updates. Before any, a two-phase arm is still the start that it shares with the others.
func (s *schedule) firstPhaseAfter(updates int) agent.Phase {
	if s.twoPhase && updates > 0 {
		return agent.Exploring
	}
	return agent.Joint
}
