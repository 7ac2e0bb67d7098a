package teacher

import (
	"math"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/oracles"
)

const (
	// NoviceEpisodes is how many episodes the novice demonstrates.
	NoviceEpisodes = 8000
	// NoviceSteps is how long the compact network imitates it.
	NoviceSteps = 400
	// noviceTemperature divides the expected utilities in its softmax over the commits.
	noviceTemperature = 0.25
)

// Novice returns the demonstrations of a teacher that stands for an untuned model. It
// asks sensible questions at random, stops at random, and commits roughly as its
// evidence suggests. Stop has its chance of committing on each turn, and the last holds for later ones.
func Novice(task *oracles.Task, seed int64, stop []float64) []Demonstration {
	env := task.Env()
	const decisions = NoviceEpisodes * 7 / 2 // By default it stops after 3.3 turns on average, or sooner.
	lesson := newLesson(env, novice(task, stop), decisions)
	var source philox.Source
	for i := range NoviceEpisodes {
		drawn := env.Draw(envs.All, source.Seek(philox.Address{Seed: seed, Stream: philox.NoviceCases, Case: i}))
		lesson.demonstrate(drawn, philox.Address{Seed: seed, Stream: philox.NoviceActions, Case: i})
	}
	return lesson.shown
}

func novice(task *oracles.Task, stop []float64) chooser {
	env := task.Env()
	spec := env.Spec()
	questions := spec.Questions()
	relevant := make([]envs.Set, len(spec.Families))
	for family := range relevant {
		relevant[family] = spec.RelevantQuestions(family)
	}
	oddsAt := noviceOdds(task, func(s envs.InfoState) envs.InfoState { return s })
	if oracle, err := task.Oracle(); err == nil { // Many states share a node, and so their odds.
		oddsAt = noviceOdds(task, oracle.Graph().Node)
	}
	return func(s envs.InfoState, first, second uint32) int {
		legal := env.Legal(s)
		open := legal & relevant[s.Family]
		if open != 0 && philox.Unit(first) >= float32(stop[min(int(s.Turn), len(stop)-1)]) {
			return nth(open, philox.Below(second, open.Len()))
		}
		commits := legal &^ questions
		odds := oddsAt(s, commits)
		choice := 0
		for choice < len(odds)-1 && odds[choice] <= float64(philox.Unit(second)) {
			choice++
		}
		return nth(commits, choice)
	}
}

// noviceOdds returns a function that works out the odds once for all the states of one key.
func noviceOdds[Key comparable](
	task *oracles.Task, keyOf func(envs.InfoState) Key,
) func(s envs.InfoState, commits envs.Set) []float64 {
	var all []float64
	begins := map[Key]int32{}
	return func(s envs.InfoState, commits envs.Set) []float64 {
		key := keyOf(s)
		begin, isKnown := begins[key]
		if !isKnown {
			begin = int32(len(all))
			all = AppendNoviceOdds(all, task, commits, s)
			begins[key] = begin
		}
		return all[begin:][:commits.Len()]
	}
}

// AppendNoviceOdds appends the novice's cumulative probability of each of some commits.
func AppendNoviceOdds(dst []float64, task *oracles.Task, commits envs.Set, s envs.InfoState) []float64 {
	first := len(dst)
	best := task.BestUtility(s)
	total := 0.0
	dst = task.AppendUtilities(dst, s, commits)
	for i := first; i < len(dst); i++ {
		total += math.Exp((dst[i] - best) / noviceTemperature)
		dst[i] = total
	}
	for i := first; i < len(dst); i++ {
		dst[i] /= total
	}
	return dst
}

// nth returns the member of a set that has n lower ones.
func nth(set envs.Set, n int) int {
	for range n {
		set &= set - 1
	}
	return set.First()
}
