package records

import (
	"path/filepath"
	"slices"

	"github.com/samber/lo"
)

// Variant is one change of a setting, under which a study repeats the tests of its claims.
type Variant struct {
	Name string `json:"name"` // as in train.beta=0
	// Pairs are the tests that it applies to.
	Pairs []Pair `json:"pairs"`
	// Changed lists the conditions that it changes. Their runs are in [RobustnessDir], each
	// under its [Variant.Label]. Any other side of a test stays as it is.
	Changed []string `json:"changed"`
}

// Label returns the label of a condition under the variant.
func (v Variant) Label(condition string) string { return condition + "@" + v.Name }

// RobustnessDir returns the subfolder for the runs of a folder's variants. It is a results
// folder of its own, so that no reader of the tables pools those runs with their arms.
func RobustnessDir(dir string) string { return filepath.Join(dir, "robustness") }

// withRobustness returns the subfolders of those folders that have one.
func withRobustness(dirs ...string) []string {
	return lo.FilterMap(dirs, func(dir string, _ int) (string, bool) {
		return RobustnessDir(dir), exists(RobustnessDir(dir))
	})
}

// joinVariants returns the variants of two folders together.
func joinVariants(own, others []Variant) []Variant {
	joined := slices.Clone(own)
	for _, other := range others {
		i := slices.IndexFunc(joined, func(v Variant) bool { return v.Name == other.Name })
		if i < 0 {
			joined = append(joined, other)
			continue
		}
		joined[i].Pairs = lo.Union(joined[i].Pairs, other.Pairs)
		joined[i].Changed = lo.Union(joined[i].Changed, other.Changed)
	}
	return joined
}
