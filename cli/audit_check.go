package cli

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/app/advice"
)

// The values of --check.
const (
	checkAll    = "all"
	checkReward = "reward"
)

// checkVerdicts returns the error that gives --check its exit status.
func checkVerdicts(check string, entries []*auditEntry) error {
	if check == "" {
		return nil
	}
	status := 0
	var faults []string
	for _, e := range entries {
		verdict := lo.Ternary(check == checkReward, e.OfReward(), e.Verdict)
		if verdict == advice.Reaches {
			continue
		}
		faults = append(faults, escaped(e.Condition)+": "+verdict)
		if status != statusUnsound {
			status = lo.Ternary(verdict == advice.Unsure, statusUnsure, statusUnsound)
		}
	}
	if status == 0 {
		note("The check passed%s.", lo.Ternary(check == checkReward, ": no fault was found in the reward", ""))
		return nil
	}
	return exitError{error: fmt.Errorf("the check did not pass: %.600s", strings.Join(faults, "; ")), status: status}
}
