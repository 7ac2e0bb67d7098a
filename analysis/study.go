// Package analysis owns the conclusions drawn from a results folder, and reads nothing
// else: failure modes, statistics, verdicts, the report and exports.
//
// The seed is the unit of every interval and test. Figures are those of sampled
// decoding at the last update, unless they say otherwise. In a folder of language
// models' episodes the case is the unit, and figures are of all the episodes.
// docs/analysis.md gives the methods.
package analysis

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/results"
)

const (
	allCases = "all"
	highRisk = "high"
)

// groups are in the order of reports.
var groups = [...]string{allCases, "low", "moderate", highRisk}

// Study is what a results folder held when it was loaded.
type Study struct {
	dir        string
	manifest   records.Manifest
	envs       []*environment
	conditions []*condition // those with runs, in the study's order
	models     []*model     // in place of those, in a folder of language models
	byLabel    map[string]*condition
	failures   []results.Failure
	leftOut    []string // the tables that the folder was copied without
	twins      []twins
	variants   *Study                    // of the subfolder robustness/, if the study has one
	diagnoses  func() (diagnoses, error) // read on first use, for the page and the figure files alike

	unusedLabels []string
}

type condition struct {
	records.Condition
	env      *environment
	audit    *results.Audit
	forecast *results.Forecast
	runs     []*run // by seed
	// hidden is true for an earlier study's condition whose runs another has too.
	hidden bool
}

// twins are two conditions that are one experiment under two labels.
type twins struct{ first, second *condition }

type run struct {
	env        *environment
	id, device string
	seed       int64
	seconds    float64
	evals      []evaluation // by update
	askShares  []float64    // at the last update
	// These are of the held-out rows of a table, at the first and the last evaluation.
	firstBlocks, lastBlocks comparison.Blocks
}

// evaluation holds the environment's metrics in each of [groups] that has cases.
type evaluation struct {
	update int64
	scores [len(groups)][]float64
	greedy greedyRegrets
}

// greedyRegrets are all that an analysis reads of greedy decoding. Those of a table are on its training rows.
type greedyRegrets struct {
	known                  bool
	regret, highRiskRegret float64
}

// Unit returns what the folder's intervals and tests count: [records.BySeed] or [records.ByCase].
func (s *Study) Unit() string { return s.manifest.Unit }

// withSeed returns the condition's run of a seed, or nil.
func (c *condition) withSeed(seed int64) *run {
	i, found := slices.BinarySearchFunc(c.runs, seed, func(r *run, seed int64) int { return cmp.Compare(r.seed, seed) })
	if !found {
		return nil
	}
	return c.runs[i]
}

// last is the index of the final evaluation of each run.
func (c *condition) last() int { return len(c.runs[0].evals) - 1 }

func (s *Study) runCount() int {
	return lo.SumBy(s.conditions, func(c *condition) int { return len(c.runs) })
}
