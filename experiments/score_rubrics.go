package experiments

import (
	"slices"

	"github.com/rewardlab/rewardlab/internal/train/philox"
	"github.com/rewardlab/rewardlab/rewards"
)

// judge marks each episode against each rubric of the reward.
func (s *scorer) judge(played *batch, reward rewards.Reward) {
	if !slices.ContainsFunc(reward, isRubric) {
		return
	}
	for k := range reward {
		if isRubric(reward[k]) {
			s.markSteps(played, reward[k].Rubric, k)
			s.scores.marks[k] = resize(s.scores.marks[k], played.Episodes(), 0)
		}
	}
	for episode := range played.Episodes() {
		s.markEpisode(played, reward, episode)
	}
}

func isRubric(term rewards.WeightedTerm) bool { return term.Rubric != nil }

// markSteps finds the true marks of each step that ends an episode.
func (s *scorer) markSteps(played *batch, rubric *rewards.Rubric, k int) {
	s.trueMarks[k] = resize(s.trueMarks[k], len(played.Steps), cap(played.Steps))
	for i := range played.Steps {
		if played.Steps[i].Done {
			s.trueMarks[k][i] = rubric.Mark(&played.Steps[i].Transition)
		}
	}
}

// markEpisode gives an episode the marks of each rubric's judge. Episodes that act
// alike share their true marks, but each gets a noisy judge's errors afresh.
func (s *scorer) markEpisode(played *batch, reward rewards.Reward, episode int) {
	draws := played.Cases[episode/played.groupSize()].Draws
	draws.Stream += philox.Verdicts
	draws.Generation = episode % played.groupSize()
	s.source.Seek(draws)
	for k := range reward {
		rubric := reward[k].Rubric
		if rubric == nil {
			continue
		}
		marks := s.trueMarks[k][played.LastStep(episode)]
		if rubric.Noisy() {
			marks = rubric.Misjudge(marks, &s.source)
		}
		s.scores.marks[k][episode] = marks
	}
}

// countedMarks returns an episode's marks under term k, less its case's saturated criteria.
func (s *scorer) countedMarks(played *batch, k, episode int) rewards.Marks {
	marks := s.scores.marks[k][episode]
	if played.groups == nil {
		return marks
	}
	saturated := played.groups[episode/played.groupSize()].saturated
	if saturated != nil {
		marks.Apply &^= saturated[k]
	}
	return marks
}
