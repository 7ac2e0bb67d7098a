package rewards

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/probe"
	"github.com/rewardlab/rewardlab/oracles"
)

// probeReads finds the findings that a reward singles out, whether or not its term declares them.
func probeReads(task *oracles.Task, reward oracles.Reward) envs.Reads {
	// No other graph lets states share a node by what a reward reads.
	if _, isInterview := task.Env().(envs.Interview); !isInterview {
		return envs.Reads{}
	}
	defer func() { _ = recover() }() // The solver will meet the same panic, and report it.
	found, _ := probe.Reward(task, true, func(episodes []envs.Episode) ([]float64, error) {
		scores, err := Reward{{Term: Term{Reward: reward}}}.Score(task.Env(), episodes)
		return scores.Sums(0), err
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
