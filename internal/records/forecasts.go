package records

import (
	"encoding/json"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/tables"
	"github.com/rewardlab/rewardlab/results"
)

// ReadForecasts is [Read] for the forecasts that are known to be of what their labels mean now.
func ReadForecasts(dir string) iter.Seq2[results.Forecast, error] {
	return func(yield func(results.Forecast, error) bool) {
		manifest, _ := ReadManifest(dir) // Read gives the same error.
		for row, err := range results.Read[results.Forecast](dir) {
			if err == nil && (manifest.isStale(row) || manifest.isOfUnknownCode(row)) {
				continue
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

func (m Manifest) condition(label string) (Condition, bool) {
	return lo.Find(m.Conditions, func(c Condition) bool { return c.Label == label })
}

// isStale reports whether a forecast was made when its label meant something else.
func (m Manifest) isStale(f results.Forecast) bool {
	var made Basis
	_ = json.Unmarshal([]byte(f.Basis), &made) // An empty basis agrees with any.
	c, listed := m.condition(f.Condition)
	return listed && (c.Settings != f.Settings || c.EnvVersion != f.EnvVersion || c.difference(made) != nil)
}

// isOfUnknownCode reports whether a forecast has no record of the reward functions that it ran.
func (m Manifest) isOfUnknownCode(f results.Forecast) bool {
	c, _ := m.condition(f.Condition)
	isCode := func(name string) bool { return strings.HasPrefix(name, RewardSourcePrefix) }
	return f.Basis == "" && slices.ContainsFunc(lo.Keys(c.Sources), isCode)
}

// dropStaleForecasts keeps them from those who read the folder's files with other programs.
func (s *Store) dropStaleForecasts(manifest Manifest) error {
	name := results.TableOf[results.Forecast]() + tables.Extension
	// If it cannot be read, there are none, or an inspection reports the file.
	rows, _ := readFile[results.Forecast](filepath.Join(s.dir, results.TableOf[results.Forecast](), name))
	if !slices.ContainsFunc(rows, manifest.isStale) {
		return nil
	}
	return replaceRows(s, name, slices.DeleteFunc(rows, manifest.isStale))
}
