package teacher

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

// Episodes returns the demonstrations that someone else's episodes make. They need not be finished.
func Episodes(env envs.Env, seed int64, episodes []envs.Episode) []Demonstration {
	var script envs.Policy
	lesson := newLesson(env, func(s envs.InfoState, _, _ uint32) int { return script(s) }, len(episodes))
	for i, episode := range episodes {
		script = envs.Script(episode.Actions)
		lesson.demonstrate(episode.Final.Case, philox.Address{Seed: seed, Stream: philox.NoviceActions, Case: i})
	}
	// The lesson has moved some commits into the exploiting phase. The others alone would teach
	// the joint policy to stop less often than the model did, so it gets those too.
	shown := lesson.shown
	for _, example := range lesson.shown {
		if example.View.Phase == agent.Exploiting {
			example.View.Phase = agent.Joint
			shown = append(shown, example)
		}
	}
	return shown
}
