// Package schedule says what each update rewards, and which of its moves it learns from.
//
// A schedule is a cycle of stages. The joint one has a single stage. The two-phase one alternates
// between teaching a policy to explore and teaching it to exploit, and nothing but this package and
// [agent.Phase] knows how.
package schedule

import (
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/agent"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// The names of the schedules.
const (
	Joint    = "joint"
	TwoPhase = "two_phase"
)

// Names lists them.
var Names = []string{Joint, TwoPhase}

// Schedule is a cycle of stages. All their rewards have the same terms, and differ at most in their weights.
type Schedule struct {
	stages  []stage
	updates int
}

type stage struct {
	reward rewards.Reward
	learnt agent.Phase
}

// New returns a schedule of so many updates. Only the joint one reads the study's reward.
func New(name string, task *oracles.Task, terms rewards.Settings, updates int) (Schedule, error) {
	if name == TwoPhase {
		stages, err := twoPhases(task)
		return Schedule{stages: stages, updates: updates}, err
	}
	reward, err := terms.Build(task)
	return Schedule{stages: []stage{{reward, agent.Joint}}, updates: updates}, document.At("reward").Wrap(err)
}

// twoPhases have the rewards of Murphy and Saenz (2026). Exploring earns clipped information gain,
// and exploiting earns utility. Neither pays for its questions.
func twoPhases(task *oracles.Task) ([]stage, error) {
	if spec := task.Spec(); spec.Questions() == 0 {
		return nil, document.At("train", "schedule").Errorf(
			"two_phase explores by asking, and %s has no questions", spec.Name)
	}
	explore, err := rewards.Settings{"information_gain": {Weight: rewards.Flat(1)}}.Build(task)
	if err != nil {
		return nil, err
	}
	utility := rewards.Term{Reward: func(t *envs.Transition) float64 { return t.Utility }}
	explore = append(explore, rewards.WeightedTerm{Label: "utility", Term: utility, Schedule: rewards.Flat(0)})
	exploit := slices.Clone(explore)
	exploit[0].Schedule = rewards.Flat(0)
	exploit[1].Schedule = rewards.Flat(1)
	return []stage{{explore, agent.Exploring}, {exploit, agent.Exploiting}}, nil
}

// HasOneReward reports whether every update is paid the study's reward, and not one of the schedule's own.
func (s Schedule) HasOneReward() bool { return len(s.stages) == 1 }

// Terms returns those that every update scores, with the last weights of the first stage.
func (s Schedule) Terms() rewards.Reward { return s.stages[0].reward }

func (s Schedule) stageAt(update int) *stage { return &s.stages[update%len(s.stages)] }

// RewardAt returns the reward of an update, in the memory of an earlier one.
func (s Schedule) RewardAt(update int, earlier rewards.Reward) rewards.Reward {
	return s.stageAt(update).reward.At(update, s.updates, earlier)
}

// LearntAt returns the phase whose moves an update learns from.
func (s Schedule) LearntAt(update int) agent.Phase { return s.stageAt(update).learnt }

// FirstAfter returns the phase that an episode begins in, under a policy that has had so many updates.
// Before any, every arm is still the start that it shares with the others.
func (s Schedule) FirstAfter(updates int) agent.Phase {
	if updates == 0 {
		return agent.Joint
	}
	return s.stages[0].learnt
}

// ForRun returns the schedule with reward functions that no other run calls, as under TRL, where each
// run is a process. Call release when the run ends.
func (s Schedule) ForRun(seed int64) (own Schedule, release func()) {
	s.stages = slices.Clone(s.stages)
	s.stages[0].reward, release = s.Terms().ForRun(seed) // Only a schedule of one stage has functions.
	return s, release
}
