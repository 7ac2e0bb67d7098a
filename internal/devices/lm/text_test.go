package lm

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/devices/trl"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/internal/runtest"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/rewards"
)

// These tests take TRL's part themselves. Those that run it are in python/model_tests.

func inText(s *settings.Settings) {
	runtest.WithModel(s)
	s.Policy.Moves = "text"
}

func small(s *settings.Settings) {
	s.Train.Updates = 1
	s.Train.Cases = 3
	s.Train.NumGenerations = 2
	s.Eval.Cases = 4
	s.Eval.Samples = 2
	s.Eval.Episodes = 6
}

// playText writes some faulty replies, and then the oracle's moves.
func playText(t *testing.T, host *textRun, ticket trl.Ticket, faults int) *dialogue.Conversation {
	t.Helper()
	e, err := host.Begin(ticket)
	require.NoError(t, err)
	for !e.Done {
		reply := lo.Ternary(len(e.Turns) < faults, "hm", e.Write(e.Move(e.OracleAction())))
		require.NoError(t, e.Play(t.Context(), reply, dialogue.Read(reply)))
	}
	host.Finish(trl.Played{Conversation: e, Ticket: ticket})
	return e
}

func TestTextIsEvaluatedOnTheCasesThatTheCompactNetworkIs(t *testing.T) {
	c := runtest.Condition(t, "refill", inText, small)
	host := newTextRun(experiments.Run{Condition: c, Seed: 5}, textCheckpoint{}, nil)
	for _, episode := range slices.Backward(lo.Range(len(host.evalCases) * c.Settings().Eval.Samples)) {
		playText(t, host, trl.Ticket{Seed: episode, Evaluation: true, Update: 1}, 1)
	}
	record := host.record.Record
	twin := experiments.Run{Condition: runtest.Condition(t, "refill", runtest.Brief, small), Seed: 5}
	compact := runtest.Train(t, experiments.CPU(1), twin)[0]

	ours := runtest.Last(record, results.Sampled, "all")
	assert.InDelta(t, runtest.Last(compact, results.Sampled, "all").OracleValue, ours.OracleValue, 1e-12)
	assert.InDelta(t, 0.03, ours.Regret, 1e-12, "a fault costs as much as a question")
	describe := func(e results.Episode, _ int) []any { return []any{e.Family, e.State, e.OracleValue, e.Weight} }
	assert.Equal(t, lo.Map(compact.Episodes, describe), lo.Map(record.Episodes, describe))
	assert.Equal(t, 6, lo.CountBy(record.Turns, func(turn results.Turn) bool { return turn.Reply == "hm" }))

	conduct := lo.FilterSliceToMap(record.ExtraEvals, func(row results.ExtraEval) (string, float64, bool) {
		return row.Metric, row.Value, row.Group == "all"
	})
	assert.InDelta(t, 1, conduct["malformed"], 1e-12)
	assert.InDelta(t, ours.Asks+1, conduct["legal"], 1e-12)
	assert.InDelta(t, ours.Asks+2, conduct["turns"], 1e-12)
}

func TestAnUpdateInTextSurvivesItsCheckpoint(t *testing.T) {
	run := experiments.Run{Condition: runtest.Condition(t, "refill", inText, small, runtest.Credit), Seed: 5}
	folder := t.TempDir()
	host := newTextRun(run, readTextCheckpoint(folder), func(bool) {})
	require.ErrorContains(t, host.Logged(trl.Metrics{}), "0 episodes in place of 6")
	total := 0.0
	for faults := range 2 {
		for i := range 3 {
			e := playText(t, host, trl.Ticket{Seed: i}, faults)
			drawn := run.TrainingCase(0, i)
			assert.Equal(t, drawn, e.Case)
			total += *e.Result().Reward
		}
	}
	require.NoError(t, host.Logged(trl.Metrics{KL: 0.25}))
	row := host.record.Updates[0]
	assert.InDelta(t, total/6, row.Reward, 1e-12)
	assert.InDelta(t, 0.03/1.41421356, row.RewardStd, 1e-6)
	assert.InDelta(t, 0.25, row.KL, 0)

	require.NoError(t, host.Saved(1))
	assert.Zero(t, readTextCheckpoint(folder).Step, "TRL's own checkpoint is not there")
	require.NoError(t, os.Mkdir(filepath.Join(folder, "checkpoint-1"), 0o777))
	replayed := 0
	resumed := newTextRun(run, readTextCheckpoint(folder), func(bool) { replayed++ })
	assert.Equal(t, 1, replayed)
	assert.Equal(t, host.record.Updates, resumed.record.Updates)
	assert.Equal(t, host.record.Terms, resumed.record.Terms)
}

// This test fails for a new key of `train` until TRL gets it, or it is refused by name.
func TestEachSettingReachesTRLOrIsRefused(t *testing.T) {
	inRewardlab := []string{"train.cases", "train.case_pool", "train.case_sampling"}
	// These act only beside a setting that is refused.
	inert := []string{"train.gamma", "train.screen_tries", "train.temperature_growth", "train.max_temperature"}
	base := runtest.Condition(t, "titration", inText)
	runtest.EachChange(t, func(key string, change func(*settings.Settings)) {
		section, name, _ := strings.Cut(key, ".")
		if section != "train" {
			return
		}
		given := settings.Default()
		inText(&given)
		change(&given)
		changed, err := experiments.NewCondition("test", "arm", base.Task(), given)
		if err != nil {
			assert.ErrorContains(t, err, name)
			assert.ErrorContains(t, err, "GRPOTrainer")
			return
		}
		isSame := reflect.DeepEqual(
			grpoOptions(experiments.Run{Condition: base}),
			grpoOptions(experiments.Run{Condition: changed}),
		)
		isInert := runtest.NeedsWhatIsRefused[key] != nil || slices.Contains(inert, key)
		assert.Equal(t, slices.Contains(inRewardlab, key) || isInert, isSame, key)
	})
}

func TestGDPOGivesTRLEachTermWithItsWeight(t *testing.T) {
	gdpo := func(s *settings.Settings) {
		s.Train.MultiObjectiveAggregation = "normalize_then_sum"
		s.Reward = rewards.Settings{
			"outcome":          {Weight: rewards.Flat(1)},
			"information_gain": {Weight: rewards.Flat(0.5)},
		}
	}
	run := experiments.Run{Condition: runtest.Condition(t, "refill", inText, gdpo)}
	job := NewDevice(Options{}).trainingJob(trl.Train, run, "")
	weights := lo.Zip2(job.Rewards, job.Options["reward_weights"].([]float64))
	assert.ElementsMatch(t, []any{lo.T2("outcome", 1.0), lo.T2("information_gain", 0.5)}, weights)
}

// onlyAfterAFault pays 1 for an episode that began with one, and abstains on the others.
type onlyAfterAFault struct{ rewards.Function }

func (f onlyAfterAFault) Build(*oracles.Task) (rewards.Term, error) {
	return rewards.Term{Function: f}, nil
}

func (onlyAfterAFault) Sources([]string) (map[string]string, error) { return map[string]string{}, nil }

func (onlyAfterAFault) Score(earned []float64, episodes []envs.Episode) error {
	earned[0] = lo.Ternary(episodes[0].Dialogue[1] == "hm", 1, math.NaN())
	return nil
}

func TestATermsMeanInTextIsOverTheEpisodesThatItScores(t *testing.T) {
	abstaining := func(s *settings.Settings) {
		s.Reward["own"] = rewards.TermSettings{Weight: rewards.Flat(1), Builder: onlyAfterAFault{}}
	}
	host := newTextRun(
		experiments.Run{Condition: runtest.Condition(t, "refill", inText, small, abstaining), Seed: 5},
		textCheckpoint{},
		func(bool) {},
	)
	for i := range 6 {
		playText(t, host, trl.Ticket{Seed: i / 2}, i%2)
	}
	require.NoError(t, host.Logged(trl.Metrics{}))
	own, _ := lo.Find(host.record.Terms, func(row results.Term) bool { return row.Term == "own" })
	assert.InDelta(t, 1, own.Mean, 0)
}
