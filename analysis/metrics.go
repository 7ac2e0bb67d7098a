package analysis

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"
)

// This file has the metrics that some of a folder's runs may lack: a study's own, which an earlier
// study need not have had, and the cost and accuracy, which runs of format 1 may lack.

// studyMetrics returns the definition of each of the condition's `metrics`, as JSON.
func (c *condition) studyMetrics() map[string]json.RawMessage {
	var settings struct{ Metrics map[string]json.RawMessage }
	_ = json.Unmarshal([]byte(c.Settings), &settings) // Settings that are not JSON are refused later.
	return settings.Metrics
}

func (s *Study) addStudyMetrics() {
	for _, listed := range s.manifest.Conditions {
		c := s.byLabel[listed.Label]
		own := slices.Sorted(maps.Keys(c.studyMetrics()))
		c.env.metrics = lo.Union(c.env.metrics, own)
		c.env.optional = lo.Union(c.env.optional, own)
	}
}

// dropLackingMetrics leaves out of an environment each of those that not all its runs have, or mean alike.
func (s *Study) dropLackingMetrics() {
	trained := lo.Filter(lo.Values(s.byLabel), func(c *condition, _ int) bool { return len(c.runs) > 0 })
	for env, conditions := range lo.GroupBy(trained, func(c *condition) *environment { return c.env }) {
		defined := lo.Map(conditions, func(c *condition, _ int) map[string]json.RawMessage { return c.studyMetrics() })
		runs := lo.FlatMap(conditions, func(c *condition, _ int) []*run { return c.runs })
		for _, metric := range slices.Clone(env.extras()) {
			meanings := lo.UniqBy(defined, func(d map[string]json.RawMessage) string { return string(d[metric]) })
			mayLack := slices.Contains(env.optional, metric)
			if len(meanings) > 1 || (mayLack && lo.SomeBy(runs, func(r *run) bool { return r.lacks(metric) })) {
				env.drop(metric, runs)
			}
		}
	}
}

func (r *run) lacks(metric string) bool {
	i := slices.Index(r.env.metrics, metric)
	return lo.EveryBy(r.evals, func(e evaluation) bool { return e.scores[0] != nil && math.IsNaN(e.scores[0][i]) })
}

func (e *environment) drop(metric string, runs []*run) {
	i := slices.Index(e.metrics, metric)
	e.metrics = slices.Delete(e.metrics, i, i+1)
	e.lacking = append(e.lacking, metric)
	for _, r := range runs {
		for n := range r.evals {
			for group, scores := range r.evals[n].scores {
				if scores != nil {
					r.evals[n].scores[group] = slices.Delete(scores, i, i+1)
				}
			}
		}
	}
}
