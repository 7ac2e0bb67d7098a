package experiments

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/results"
)

func untrained(t *testing.T, changes ...func(*settings.Settings)) results.Eval {
	t.Helper()
	c := condition(t, "refill", append(changes, func(s *settings.Settings) { s.Train.Updates = 0 })...)
	return last(train(t, CPU(1), Run{c, 0})[0], results.Sampled, "all")
}

func withTurnInput(s *settings.Settings) { s.Policy.TurnInput = true }

func TestAStartStopsTurnByTurnAsItIsTold(t *testing.T) {
	twice := func(s *settings.Settings) { s.Start.Stop = []float64{0, 0, 1} }
	assert.Greater(t, untrained(t, twice, withTurnInput).AskShares[2], 0.99)

	// Three in ten of the novice's commits are shown in the exploiting phase.
	half := func(s *settings.Settings) { s.Start.Stop = []float64{0, 0.5} }
	assert.InDelta(t, 0.7*0.5/(1-0.3*0.5), untrained(t, half, withTurnInput).OneAskRate, 0.06)

	spelt := func(s *settings.Settings) { s.Start.Stop = []float64{0.3, 0.3} }
	assert.Equal(t, condition(t, "refill").encoded, condition(t, "refill", spelt).encoded)
}

// halfAsking are episodes of which every other asks one question before it commits.
func halfAsking(env envs.Env) func(*settings.Settings) {
	var source philox.Source
	episodes := teacher.Record("model", lo.Times(2000, func(i int) envs.Episode {
		actions := lo.Ternary(i%2 == 0, []int{env.Spec().Questions().First(), 0}, []int{0})
		return envs.Play(env, env.Draw(envs.All, source.Seek(philox.Address{Case: i})), envs.Script(actions))
	}))
	return func(s *settings.Settings) {
		s.Start.Teacher = "episodes"
		s.Start.Recording = episodes
	}
}

func TestACloneStopsAsOftenAsItsModel(t *testing.T) {
	cloned := untrained(t, halfAsking(condition(t, "refill").env))
	assert.InDelta(t, 0.5, cloned.NoAskRate, 0.05)
	assert.InDelta(t, 0.5, cloned.OneAskRate, 0.05)
}

func TestClonedEpisodesKeepTheirHash(t *testing.T) {
	c := condition(t, "refill", halfAsking(condition(t, "refill").env))
	assert.Equal(t, "episodes:7d35db6f30a79d6c", c.settings.Start.From, "it goes into the ids of stored runs")
}
