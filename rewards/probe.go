package rewards

import (
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/probe"
	"github.com/rewardlab/rewardlab/oracles"
)

// probeReads finds the findings that a reward singles out, whether or not its term declares them.
func probeReads(oracle *oracles.Oracle, reward oracles.Reward) envs.Reads {
	env, fromFile := oracle.Env().(*envs.AskCommit)
	if !fromFile { // No other graph lets states share a node by what a reward reads.
		return envs.Reads{}
	}
	defer func() { _ = recover() }() // The solver will meet the same panic, and report it.
	total := func(e probe.Episode, _ int) (sum float64) {
		e.Replay(env, func(step *envs.Transition) { sum += reward(step) })
		return sum
	}
	found, _ := probe.Reward(oracle, env, true, func(episodes []probe.Episode) ([]float64, error) {
		return lo.Map(episodes, total), nil
	})
	return found.Reads
}

// allReads returns what the term declares, and what probing has found.
func (t *Term) allReads() envs.Reads {
	if t.probed == nil {
		return t.Reads
	}
	found := t.probed()
	return envs.Reads{Seen: t.Reads.Seen | found.Seen, Hidden: t.Reads.Hidden | found.Hidden}
}
