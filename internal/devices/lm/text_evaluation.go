package lm

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/devices/trl"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

// addEvaluation adds the rows of an evaluation's episodes, which go by case and then by sample.
func (t *textRun) addEvaluation(updates int, played []trl.Played) {
	eval := t.run.Condition.Settings().Eval
	byCase := lo.Chunk(played, eval.Samples)
	t.record.AddSamples(updates, t.evalCases, func(i int, sums []float64) []oracles.Outcome {
		return lo.Map(byCase[i], func(e trl.Played, _ int) oracles.Outcome { return e.Measure(sums) })
	})
	t.addText(updates, lo.Chunk(played, eval.Cases*eval.Samples))
}

// addText adds the conduct on the held-out cases, which come first, and at the end their transcripts.
func (t *textRun) addText(updates int, byRisk [][]trl.Played) {
	task := t.run.Condition.Task().HeldOut()
	conduct := map[envs.Group]map[string]float64{envs.All: {}}
	for g, group := range task.Groups() {
		conduct[group] = meanConduct(byRisk[g])
		for metric, mean := range conduct[group] {
			conduct[envs.All][metric] += task.Share(group) * mean
		}
		if updates == t.run.Condition.Settings().Train.Updates {
			t.addTranscripts(g, byRisk[g])
		}
	}
	for _, group := range append([]envs.Group{envs.All}, task.Groups()...) {
		for _, metric := range slices.Sorted(maps.Keys(conduct[group])) {
			t.record.AddExtra(updates, results.Sampled, group, metric, conduct[group][metric])
		}
	}
}

// meanConduct says how often an episode has a turn, a legal one, each fault, and no ending.
func meanConduct(played []trl.Played) map[string]float64 {
	means := map[string]float64{}
	for _, e := range played {
		counts := e.Conduct()
		counts["legal"] = float64(lo.CountBy(e.Turns, dialogue.Turn.Legal))
		counts["cut_off"] = lo.Ternary(e.CutOff, 1.0, 0)
		for metric, count := range counts {
			means[metric] += count / float64(len(played))
		}
	}
	return means
}

// addTranscripts logs the first sample on the first cases of risk group number g.
func (t *textRun) addTranscripts(g int, played []trl.Played) {
	c := t.run.Condition
	eval := c.Settings().Eval
	task := c.Task().HeldOut()
	count := min((eval.Episodes+g)/len(task.Groups()), eval.Cases)
	for i := range count {
		e := played[i*eval.Samples]
		e.AddTo(t.record.Record, t.run.Key()).Weight = task.Share(task.Groups()[g]) / float64(count)
		t.record.AddOracleEpisode(e.Case)
	}
}
