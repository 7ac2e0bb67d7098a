package advice

import (
	"errors"
	"fmt"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/audit"
	"github.com/rewardlab/rewardlab/rewards"
	"github.com/rewardlab/rewardlab/sweep"
)

// Pilots may never find a hack, so a remedy's reward is checked apart from them.

// flaw is what is known to be wrong with a candidate's reward.
type flaw struct {
	misleads bool // the best-paid policy, solved or found, falls short
	unsolved bool
}

// admit checks the rewards of some candidates. It leaves out those that mislead where the leader's does not.
func (s *remedySearch) admit(candidates []*candidate) ([]*candidate, error) {
	candidates = lo.Filter(candidates, func(c *candidate, _ int) bool { return c.condition != nil })
	conditions := lo.Map(candidates, func(c *candidate, _ int) *experiments.Condition { return c.condition })
	unchecked := lo.Reject(lo.UniqBy(conditions, aimOf), func(c *experiments.Condition, _ int) bool {
		return lo.HasKey(s.flaws, aimOf(c))
	})
	for _, exact := range sweep.Audit(unchecked) {
		found, err := s.findFlaw(exact)
		if err != nil {
			return nil, err
		}
		s.flaws[aimOf(exact.Condition)] = found
	}
	return lo.Filter(candidates, func(c *candidate, _ int) bool {
		return !s.flawOf(c).misleads || s.flawOf(s.leader).misleads
	}), nil
}

// findFlaw goes by the exact audit or, without one, by what the reward pays the exploit that was found.
func (s *remedySearch) findFlaw(exact sweep.ConditionAudit) (flaw, error) {
	if exact.Err == nil {
		return flaw{misleads: fallsShort(exact.BestPaid, s.bar)}, nil
	}
	if errors.Is(exact.Err, rewards.ErrFunction) {
		return flaw{}, exact.Err
	}
	exploit := s.assessment.exploit()
	if exploit == nil {
		return flaw{unsolved: true}, nil
	}
	c := exact.Condition
	payouts, err := audit.Payouts(c.Reward(), oracleOf(c), c.Training(), oracleOf(c).Action, exploit.greedy)
	if err != nil {
		return flaw{}, err
	}
	return flaw{misleads: !payouts[0].Exceeds(payouts[1]), unsolved: true}, nil
}

func (s *remedySearch) flawOf(c *candidate) flaw { return s.flaws[aimOf(c.condition)] }

// aimOf is the same for the conditions whose training maximises the same thing in the end.
func aimOf(c *experiments.Condition) string {
	training := c.Training()
	aim := fmt.Sprint(!c.HasOneReward(), training.Balanced, training.Estimator.Discount,
		training.Estimator.GiGPO.GroupSize)
	for _, term := range c.Reward() {
		if term.Weight != 0 {
			aim += fmt.Sprintf("%q %v %v", term.Label, term.Weight, c.Settings().Reward[term.Label].Options)
		}
	}
	return aim
}
