package storing

import (
	"fmt"
	"maps"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/oracles"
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
	sources := map[string]string{}
	for _, term := range reward {
		if term.Function == nil {
			continue
		}
		own, err := sourcesUnder(records.RewardSourcePrefix+term.Label+": ", term.Function.Sources, stored)
		if err != nil {
			return nil, err
		}
		maps.Copy(sources, own)
	}
	return sources, nil
}

// EnvironmentSources is [FunctionSources] for the code of an environment in Python. Any other has none.
func EnvironmentSources(task *oracles.Task, stored ...records.Condition) (map[string]string, error) {
	if task.Live() == nil {
		return nil, nil
	}
	return sourcesUnder(records.EnvSourcePrefix, task.Live().Sources, stored)
}

// sourcesUnder gives the names of some code's sources a prefix.
func sourcesUnder(
	prefix string, read func(earlier []string) (map[string]string, error), stored []records.Condition,
) (map[string]string, error) {
	names := lo.Uniq(lo.FlatMap(stored, func(c records.Condition, _ int) []string { return lo.Keys(c.Sources) }))
	own, err := read(lo.FilterMap(names, func(name string, _ int) (string, bool) {
		return strings.CutPrefix(name, prefix)
	}))
	return lo.MapKeys(own, func(_, name string) string { return prefix + name }), err
}
