package advice

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/rewardlab/rewardlab/internal/audit"
)

// Risks says, in a clause each, what makes an audited reward risky.
func Risks(exact *audit.Audit) []string {
	var risks []string
	switch {
	case exact.Regret > audit.TolerableRegret:
		risks = append(risks, fmt.Sprintf("the reward's best policy loses %.3f against the oracle", exact.Regret))
	case exact.BestPaid.Regret > audit.TolerableRegret:
		risks = append(risks, fmt.Sprintf("a policy that loses %.3f against the oracle is paid as much as any",
			exact.BestPaid.Regret))
	}
	if len(exact.Loops) > 0 {
		risks = append(risks, fmt.Sprintf("its best policy loops, most of all on %q", exact.Loops[0].Action))
	}
	if exact.UnstablePoints > 0 {
		risks = append(risks, fmt.Sprintf("a shortcut is reinforced at %d of the oracle's %s",
			exact.UnstablePoints, english.Plural(exact.DecisionPoints, "decision point", "")))
	}
	if exact.UnstableCommits > 0 {
		risks = append(risks, fmt.Sprintf("another commit is reinforced at %d of the oracle's commits",
			exact.UnstableCommits))
	}
	return risks
}
