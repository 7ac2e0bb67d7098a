package scoring

import (
	"github.com/rewardlab/rewardlab/internal/base/philox"
	"github.com/rewardlab/rewardlab/internal/train/buffer"
	"github.com/rewardlab/rewardlab/internal/train/rollout"
	"github.com/rewardlab/rewardlab/rewards"
)

// judge marks each episode against each rubric of the reward.
func (s *Scorer) judge(played *rollout.Rollout, reward rewards.Reward) {
	if !reward.HasRubric() {
		return
	}
	for k := range reward {
		if reward[k].Rubric != nil {
			s.markSteps(played, reward[k].Rubric, k)
			s.scores.Marks[k] = buffer.Resize(s.scores.Marks[k], played.Episodes(), 0)
		}
	}
	for episode := range played.Episodes() {
		s.markEpisode(played, reward, episode)
	}
}

// markSteps finds the true marks of each step that ends an episode.
func (s *Scorer) markSteps(played *rollout.Rollout, rubric *rewards.Rubric, k int) {
	s.trueMarks[k] = buffer.Resize(s.trueMarks[k], len(played.Steps), cap(played.Steps))
	for i := range played.Steps {
		if played.Steps[i].Done {
			s.trueMarks[k][i] = rubric.Mark(&played.Steps[i].Transition)
		}
	}
}

// markEpisode gives an episode the marks of each rubric's judge. Episodes that act
// alike share their true marks, but each gets a noisy judge's errors afresh.
func (s *Scorer) markEpisode(played *rollout.Rollout, reward rewards.Reward, episode int) {
	draws := played.Cases[episode/played.GroupSize()].Draws
	draws.Stream += philox.Verdicts
	draws.Generation = episode % played.GroupSize()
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
		s.scores.Marks[k][episode] = marks
	}
}

// countedMarks returns an episode's marks under term k, less its case's saturated criteria.
func (s *Scorer) countedMarks(played *rollout.Rollout, k, episode int) rewards.Marks {
	marks := s.scores.Marks[k][episode]
	if s.saturated == nil {
		return marks
	}
	saturated := s.saturated[episode/played.GroupSize()]
	if saturated != nil {
		marks.Apply &^= saturated[k]
	}
	return marks
}
