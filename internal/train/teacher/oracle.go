package teacher

import (
	"math"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/oracles"
)

// Oracle returns the oracle's demonstrations on so many cases. Of the high-risk cases
// among them it shows only the first share keepHigh, which makes a biased start.
func Oracle(oracle *oracles.Oracle, seed int64, episodes int, keepHigh float64) []Demonstration {
	env := oracle.Env()
	isHighRisk := func(c envs.Case) bool { return env.Spec().States[c.State].Group == envs.High }

	cases := make([]envs.Case, episodes)
	highRisk := 0.0
	var source philox.Source
	for i := range cases {
		cases[i] = env.Draw(envs.All, source.Seek(philox.Address{Seed: seed, Stream: philox.OracleCases, Case: i}))
		if isHighRisk(cases[i]) {
			highRisk++
		}
	}

	quota := int(math.Round(keepHigh * highRisk))
	lesson := newLesson(env, func(s envs.InfoState, _, _ uint32) int { return oracle.Action(s) }, episodes)
	for i, drawn := range cases {
		if isHighRisk(drawn) {
			if quota == 0 {
				continue
			}
			quota--
		}
		lesson.demonstrate(drawn, philox.Address{Seed: seed, Stream: philox.OracleActions, Case: i})
	}
	return lesson.shown
}
