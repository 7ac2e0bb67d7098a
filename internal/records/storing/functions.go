package storing

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/rewards"
)

// FunctionBasis runs a reward's functions, and returns what a folder must keep of them. The stored
// conditions tell it which files to look at beside those that they open at once.
func FunctionBasis(reward rewards.Reward, stored []records.Condition) (records.Basis, error) {
	basis := records.Basis{Fingerprints: map[string]float64{}}
	for _, term := range reward {
		if term.Function == nil {
			continue
		}
		sum, steady, err := term.Function.Fingerprint()
		switch {
		case err != nil:
			return basis, err
		case steady:
			basis.Fingerprints[term.Label] = sum
		default:
			basis.Corrections = append(basis.Corrections, fmt.Sprintf("it remembered the first answers of the "+
				"reward term %q, which depends on chance, on earlier calls or on its batch", term.Label))
		}
	}
	var err error
	basis.Sources, err = FunctionSources(reward, stored...)
	return basis, err
}

// FunctionSources has a digest of each file that a reward's functions have read so far, or had read
// for any of the stored conditions.
func FunctionSources(reward rewards.Reward, stored ...records.Condition) (map[string]string, error) {
	names := lo.Uniq(lo.FlatMap(stored, func(c records.Condition, _ int) []string { return lo.Keys(c.Sources) }))
	sources := map[string]string{}
	for _, term := range reward {
		if term.Function == nil {
			continue
		}
		prefix := records.RewardSourcePrefix + term.Label + ": "
		earlier := lo.FilterMap(names, func(name string, _ int) (string, bool) {
			return strings.CutPrefix(name, prefix)
		})
		own, err := term.Function.Sources(earlier)
		if err != nil {
			return nil, err
		}
		for name, digest := range own {
			sources[prefix+name] = digest
		}
	}
	return sources, nil
}
