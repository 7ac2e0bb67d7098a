package sweep

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/devices/lm"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/results"
)

// This file finds what a study's results depend on beside its settings: code, data and models.

// insight says how far a folder's check may look. The zero value runs no Python.
type insight struct {
	// readsSources compares the files that functions had read. It is too little to store.
	readsSources  bool
	runsFunctions bool
	models        *lm.Device // that has checked the conditions, or nil
}

// withBases returns the study's manifest, with the basis of each condition.
func (s *Study) withBases(dir string, known insight) (records.Manifest, error) {
	stored, _ := records.ReadManifest(dir) // A folder that has none is new, or is refused later.
	bySettings := lo.GroupBy(stored.Conditions, func(c records.Condition) string { return c.Settings })
	manifest := s.manifest
	manifest.Conditions = slices.Clone(manifest.Conditions)
	fingerprints := termFingerprints{}
	for i, c := range s.Conditions {
		basis, err := known.basisOf(c, bySettings[c.SettingsJSON()], fingerprints)
		if err != nil {
			return manifest, err
		}
		manifest.Conditions[i].Basis = basis
	}
	return manifest, nil
}

func (known insight) basisOf(
	c *experiments.Condition, stored []records.Condition, fingerprints termFingerprints,
) (basis records.Basis, err error) {
	basis.Fingerprints = fingerprints.of(c)
	if known.readsSources {
		basis.Sources, err = sourcesOf(c, stored...)
	}
	if !known.runsFunctions {
		return basis, err
	}
	ofFunctions, err := storing.FunctionBasis(c.Terms(), stored)
	if err != nil {
		return basis, err
	}
	basis.Sources, err = storing.EnvironmentSources(c.Task(), stored...)
	if err != nil {
		return basis, err
	}
	ofModel, err := lm.Basis(c, known.models)
	return basis.With(ofFunctions).With(ofModel), err
}

// sourcesOf has a digest of each file that a condition's code in Python has read, now or for a stored condition.
func sourcesOf(c *experiments.Condition, stored ...records.Condition) (map[string]string, error) {
	ofFunctions, err := storing.FunctionSources(c.Terms(), stored...)
	if err != nil {
		return nil, err
	}
	ofEnvironment, err := storing.EnvironmentSources(c.Task(), stored...)
	return lo.Assign(ofFunctions, ofEnvironment), err
}

// termFingerprints takes each term's once, since most conditions differ only in their weights.
type termFingerprints map[auditKey]map[string]float64

func (known termFingerprints) of(c *experiments.Condition) map[string]float64 {
	byLabel := map[string]float64{}
	for _, term := range c.Reward() {
		if term.Function != nil {
			continue
		}
		key := auditKey{c.Task(), fmt.Sprint(term.TermName(), c.Settings().Reward[term.Label].Options)}
		if !lo.HasKey(known, key) {
			known[key] = term.Fingerprints(c.Task())
		}
		for suffix, sum := range known[key] {
			byLabel[term.Label+suffix] = sum
		}
	}
	return byLabel
}

// PutForecasts stores some forecasts of the study's conditions, with what they were made on.
func (s *Study) PutForecasts(dir string, rows []results.Forecast) error {
	manifest, err := s.withBases(dir, insight{runsFunctions: true})
	if err != nil {
		return err
	}
	byLabel := lo.KeyBy(manifest.Conditions, func(c records.Condition) string { return c.Label })
	for i, row := range rows {
		basis, err := json.Marshal(byLabel[row.Condition].Basis)
		if err != nil {
			return err
		}
		rows[i].Basis = string(basis)
	}
	return records.PutForecasts(dir, rows)
}
