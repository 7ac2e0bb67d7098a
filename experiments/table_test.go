package experiments

import (
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

func clinicWith(t *testing.T, heldOut string) *oracles.Task {
	return lo.Must(oracles.NewTask(envtest.Clinic(t, heldOut)))
}

func trainingFigures(record *results.Record) []float64 {
	return lo.FilterMap(record.ExtraEvals, func(row results.ExtraEval, _ int) (float64, bool) {
		return row.Value, strings.HasPrefix(row.Metric, "train_")
	})
}

func TestNoHeldOutRowChangesTheBinsTheOracleOrAWeight(t *testing.T) {
	// These have other states, empty cells, and values that sort first and need more bits.
	const strangeRows = "test,ill,,A,,9,9\ntest,ill,-7,S1,-1,,0\ntest,ill,99,a0,2,0,\ntest,well,1,a1,3,-1,1\n" +
		"test,ill,0,a2,4,0,0\ntest,ill,0,a3,5,0,0\n"
	usual, strange := clinicWith(t, envtest.UsualRows), clinicWith(t, strangeRows)
	spec := usual.Env().Spec()
	for f := range spec.Findings {
		assert.Equal(t, spec.Values(f), strange.Env().Spec().Values(f)[:len(spec.Values(f))])
	}
	require.Equal(t, lo.Must(usual.Oracle()).Graph().Len(), lo.Must(strange.Oracle()).Graph().Len())
	for node := range lo.Must(usual.Oracle()).Graph().Len() {
		s, _ := lo.Must(usual.Oracle()).Graph().Visit(node)
		same, _ := lo.Must(strange.Oracle()).Graph().Visit(node)
		require.Equal(t, spec.EvidenceValues(s), strange.Env().Spec().EvidenceValues(same))
		require.Equal(
			t,
			[]any{lo.Must(usual.Oracle()).Action(s), lo.Must(usual.Oracle()).V(s)},
			[]any{lo.Must(strange.Oracle()).Action(same), lo.Must(strange.Oracle()).V(same)},
		)
	}

	for _, change := range []func(*settings.Settings){
		func(s *settings.Settings) { s.Start.Teacher = "oracle" },
		func(s *settings.Settings) { s.Train.CaseSampling = "balanced" },
		func(s *settings.Settings) { s.Train.Stages = 2 },
	} {
		first := train(t, CPU(1), Run{conditionOn(t, usual, brief, credit, change), 3})[0]
		second := train(t, CPU(1), Run{conditionOn(t, strange, brief, credit, change), 3})[0]
		assert.Equal(t, first.Weights, second.Weights)
		assert.Equal(t, trainingFigures(first), trainingFigures(second))
		assert.NotEqual(t, last(first, results.Greedy, "all").Value, last(second, results.Greedy, "all").Value)
	}
}

func TestATablesRecordIsOfItsHeldOutRows(t *testing.T) {
	task := clinicWith(t, envtest.UsualRows)
	c := conditionOn(t, task, brief, func(s *settings.Settings) { s.Eval.Cases = 4000 })
	record := train(t, CPU(1), Run{c, 0})[0]
	final := last(record, results.Sampled, "all")
	assert.InDelta(t, 0.5, last(record, results.Sampled, "high").Share, 1e-12)
	assert.Greater(t, final.ValueSE, 0.05, "four rows stay four rows, however often they are drawn")

	blocks := lo.Filter(record.Blocks, func(row results.Block, _ int) bool { return row.Update == final.Update })
	assert.LessOrEqual(t, len(blocks), 4)
	assert.InDelta(t, final.Value, lo.SumBy(blocks, func(b results.Block) float64 { return b.Share * b.Value }), 1e-12)

	for n, episode := range record.Episodes {
		told := lo.FilterMap(record.Answers, func(a results.Answer, _ int) (string, bool) {
			return a.Finding, a.Episode == int64(n)
		})
		assert.Equal(t, slices.Concat([]string{"age"}, episode.Asked), told)
		assert.NotContains(t, episode.Answers, true)
	}
}
