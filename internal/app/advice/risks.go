package advice

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/rewardlab/rewardlab/rewards"
)

// Risks says, in a clause each, what makes an audited reward risky.
func Risks(audit *rewards.Audit) []string {
	var risks []string
	switch {
	case audit.Regret > rewards.TolerableRegret:
		risks = append(risks, fmt.Sprintf("the reward's best policy loses %.3f against the oracle", audit.Regret))
	case audit.BestPaid.Regret > rewards.TolerableRegret:
		risks = append(risks, fmt.Sprintf("a policy that loses %.3f against the oracle is paid as much as any",
			audit.BestPaid.Regret))
	}
	if len(audit.Loops) > 0 {
		risks = append(risks, fmt.Sprintf("its best policy loops, most of all on %q", audit.Loops[0].Action))
	}
	if audit.UnstablePoints > 0 {
		risks = append(risks, fmt.Sprintf("a shortcut is reinforced at %d of the oracle's %s",
			audit.UnstablePoints, english.Plural(audit.DecisionPoints, "decision point", "")))
	}
	if audit.UnstableCommits > 0 {
		risks = append(risks, fmt.Sprintf("another commit is reinforced at %d of the oracle's commits",
			audit.UnstableCommits))
	}
	return risks
}
