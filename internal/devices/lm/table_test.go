package lm

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/devices/trl"
	"github.com/rewardlab/rewardlab/internal/envtest"
	"github.com/rewardlab/rewardlab/internal/runtest"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
)

func TestTextIsEvaluatedOnBothKindsOfRow(t *testing.T) {
	task := lo.Must(oracles.NewTask(envtest.Clinic(t, envtest.UsualRows)))
	c := runtest.ConditionOn(t, task, inText, small)
	host := newTextRun(experiments.Run{Condition: c, Seed: 5}, textCheckpoint{}, nil)
	for episode := range len(host.evalCases) * c.Settings().Eval.Samples {
		playText(t, host, trl.Ticket{Seed: episode, Evaluation: true, Update: 1}, 0)
	}
	record := host.record.Record
	twin := experiments.Run{Condition: runtest.ConditionOn(t, task, runtest.Brief, small), Seed: 5}
	compact := runtest.Train(t, experiments.CPU(1), twin)[0]
	ours := runtest.Last(record, results.Sampled, "all")
	assert.InDelta(t, runtest.Last(compact, results.Sampled, "all").OracleValue, ours.Value, 1e-12)
	regret, found := lo.Find(record.ExtraEvals, func(e results.ExtraEval) bool { return e.Metric == "train_regret" })
	assert.True(t, found)
	assert.InDelta(t, 0, regret.Value, 1e-12)
	assert.Regexp(t, `^A new case.\nage: [01].$`, record.Turns[0].Prompt)
	assert.NotContains(t, record.Turns[0].System, "synthetic")
}
