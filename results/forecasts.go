package results

import (
	"encoding/json"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// ReadForecasts is [Read] for the forecasts that are known to be of what their labels mean now.
func ReadForecasts(dir string) iter.Seq2[Forecast, error] {
	return func(yield func(Forecast, error) bool) {
		manifest, _ := ReadManifest(dir) // Read gives the same error.
		for row, err := range Read[Forecast](dir) {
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
func (m Manifest) isStale(f Forecast) bool {
	var made Basis
	_ = json.Unmarshal([]byte(f.Basis), &made) // An empty basis agrees with any.
	c, listed := m.condition(f.Condition)
	return listed && (c.Settings != f.Settings || c.EnvVersion != f.EnvVersion || c.difference(made) != nil)
}

// isOfUnknownCode reports whether a forecast has no record of the reward functions that it ran.
func (m Manifest) isOfUnknownCode(f Forecast) bool {
	c, _ := m.condition(f.Condition)
	isCode := func(name string) bool { return strings.HasPrefix(name, RewardSourcePrefix) }
	return f.Basis == "" && slices.ContainsFunc(lo.Keys(c.Sources), isCode)
}

// dropStaleForecasts keeps them from those who read the folder's files with other programs.
func (s *Store) dropStaleForecasts(manifest Manifest) error {
	name := tableOf[Forecast]() + tableExtension
	// If it cannot be read, there are none, or an inspection reports the file.
	rows, _ := readFile[Forecast](filepath.Join(s.dir, tableOf[Forecast](), name))
	if !slices.ContainsFunc(rows, manifest.isStale) {
		return nil
	}
	return replaceRows(s, name, slices.DeleteFunc(rows, manifest.isStale))
}
