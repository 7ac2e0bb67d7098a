package comparison

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/stats"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/failure"
)

// mostSeeds ends the count for a margin that no study could settle.
const mostSeeds = 1_000_000

// TooFewSeeds warns if no test of the claims could be significant, whatever the runs show.
func TooFewSeeds(claims []records.Claim, seeds int) []string {
	tests := lo.SumBy(claims, func(claim records.Claim) int { return len(claim.Pairs) })
	leastP := func(seeds int) float64 {
		return lo.Min(lo.Map(claims, func(claim records.Claim, _ int) float64 {
			return stats.LeastP(seeds, slices.Contains(failure.Names, claim.Metric), claim.Margin)
		}))
	}
	enough := seeds
	for leastP(enough)*float64(tests) > stats.Alpha && enough < mostSeeds {
		enough++
	}
	if enough == seeds {
		return nil
	}
	return []string{fmt.Sprintf(
		"with %s no claim can reach significance: no p can be under %.2g, and Holm's correction is over %s; "+
			"it takes at least %d seeds",
		english.Plural(seeds, "seed", ""), leastP(seeds), english.Plural(tests, "test", ""), enough)}
}
