// Package sweep owns the way from a study file to a filled results folder. It reads the
// file into conditions and claims, cuts the runs into shards, and trains those that the
// folder lacks.
package sweep

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/internal/records/storing"
	"github.com/rewardlab/rewardlab/oracles"
)

// Study is a checked study file. Its fields are for reading.
type Study struct {
	Name       string
	Seeds      []int64
	Flags      failure.Thresholds
	Conditions []*experiments.Condition // by environment, then arm, then sweep point
	// Variants are the conditions that `robustness` adds. Their runs go in [records.RobustnessDir].
	Variants []*experiments.Condition
	// Space is the key `tune`: what a search may change. It is empty if the study has none.
	Space []Dimension
	// Warnings are about settings that are valid, but may not do what was meant.
	Warnings []string

	manifest records.Manifest         // its conditions are in the same order
	groups   map[string][]string      // each environment's risk groups, with "all"
	extras   map[string][]string      // each environment's own metrics
	rows     map[string]*records.Rows // of each environment that is a table
	tasks    map[string]*oracles.Task // by environment
	design   *design
	resolved []byte // the text of study.yaml
}

// Runs lists every run, those of the variants included, by seed and then condition.
func (s *Study) Runs() []experiments.Run { return s.stretch(0, s.RunCount()) }

// RunCount returns the length of [Study.Runs].
func (s *Study) RunCount() int { return len(s.Seeds) * (len(s.Conditions) + len(s.Variants)) }

// Trained returns the conditions, and then the variants.
func (s *Study) Trained() []*experiments.Condition { return slices.Concat(s.Conditions, s.Variants) }

// stretch lists the runs from first up to end, in the order of [Study.Runs].
func (s *Study) stretch(first, end int) []experiments.Run {
	conditions := s.Trained()
	runs := make([]experiments.Run, 0, end-first)
	for i := first; i < end; i++ {
		runs = append(runs, experiments.Run{Condition: conditions[i%len(conditions)], Seed: s.Seeds[i/len(conditions)]})
	}
	return runs
}

func (s *Study) labels() []string {
	labels := make([]string, len(s.Conditions))
	for i, condition := range s.Conditions {
		labels[i] = condition.Label()
	}
	return labels
}

// Choose finds a condition by its label or its arm. Several may fit, as all do for an
// empty name, if they have one environment and one reward. It passes over the two-phase
// conditions, which have no reward.
func (s *Study) Choose(name string) (*experiments.Condition, error) {
	fitting := lo.Filter(s.Conditions, func(c *experiments.Condition, _ int) bool {
		isNamed := name == "" || name == c.Arm() || name == c.Label()
		return isNamed && c.HasOneReward()
	})
	differs := func(c *experiments.Condition) bool {
		first := fitting[0]
		return c.Task() != first.Task() || !reflect.DeepEqual(c.Settings().Reward, first.Settings().Reward)
	}
	if len(fitting) == 0 || slices.ContainsFunc(fitting, differs) {
		return nil, fmt.Errorf("must name one environment and reward of %s; its conditions are %.600s",
			s.Name, strings.Join(s.labels(), ", "))
	}
	return fitting[0], nil
}

// YAML returns the study with its defaults, overrides and environments written
// out, as a folder's study.yaml has it. It expects [Study.WriteTables] beside it.
func (s *Study) YAML() []byte { return slices.Clone(s.resolved) }

// WriteTables writes what a study file in dir needs of its environments' tables of cases, if
// they have any. That goes for the text of [Study.YAML], and of [Study.Contrast].
func (s *Study) WriteTables(dir string) error {
	for _, c := range lo.UniqBy(s.Conditions, (*experiments.Condition).Task) {
		if err := storing.WriteTable(dir, c.Task().Env()); err != nil {
			return err
		}
	}
	return nil
}

// DefaultDir returns runs/NAME. Whatever the name holds, it stays one folder.
func (s *Study) DefaultDir() string {
	name := strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, s.Name)
	if strings.Trim(name, ". ") == "" {
		name = "_" + name + "_"
	}
	return filepath.Join("runs", name)
}
