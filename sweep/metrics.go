package sweep

import (
	"cmp"
	"maps"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/python"
	"github.com/rewardlab/rewardlab/rewards"
)

// ownMetrics are a study's `metrics`. Each has the options of a term, which is measured and pays nothing.
type ownMetrics map[string]map[string]any

// readMetrics takes a formula for each name, or a map with `formula` or `function`.
func readMetrics(section *document.Value) (ownMetrics, error) {
	entries, err := section.Entries()
	if len(entries) > maxTerms {
		err = section.Errorf("%d metrics are over the limit of %d", len(entries), maxTerms)
	}
	metrics := ownMetrics{}
	for _, entry := range entries {
		options, fault := readMetric(entry)
		metrics[entry.Key] = options
		err = cmp.Or(err, fault)
	}
	return metrics, err
}

func readMetric(v *document.Value) (options map[string]any, err error) {
	if v.Kind != document.Map {
		var formula string
		err := v.Decode(&formula)
		return map[string]any{"formula": formula}, err
	}
	options = v.AsTyped().(map[string]any)
	if lo.HasKey(options, "formula") == lo.HasKey(options, "function") {
		return nil, v.Errorf("a metric needs either a `formula`, or a `function` as in metrics.py:NAME")
	}
	if function := v.Get("function"); function != nil {
		options["function"], err = function.AbsolutePath()
	}
	return options, err
}

// terms is nil without any.
func (m ownMetrics) terms(functions functionReader) (rewards.Settings, error) {
	if len(m) == 0 {
		return nil, nil
	}
	terms := lo.MapValues(m, func(options map[string]any, _ string) rewards.TermSettings {
		term := lo.Ternary(lo.HasKey(options, "function"), python.TermName, "expression")
		return rewards.TermSettings{Term: term, Weight: rewards.Flat(1), Options: maps.Clone(options)}
	})
	return terms, document.At("metrics").Wrap(functions.read(terms))
}
