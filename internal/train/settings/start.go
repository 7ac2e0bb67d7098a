package settings

import (
	"fmt"
	"reflect"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
)

// Start says what the policy knows before GRPO.
type Start struct {
	Teacher        string  `json:"teacher"`
	Demonstrations int     `json:"demonstrations"`
	Steps          int     `json:"steps"`
	KeepHigh       float64 `json:"keep_high"`
	// Batch is the number of episodes in each step of a language model's start.
	Batch int `json:"batch"`
	// Stop is the novice's chance of committing on each turn. The last holds for later turns.
	Stop []float64 `json:"stop"`
	// From and Arm name a language model's episodes in a results folder. In a condition From is a
	// hash of those episodes, so that a run's id holds them and not their path.
	From string `json:"from"`
	Arm  string `json:"arm"`

	// Recording, if set, holds those episodes, already read.
	Recording *teacher.Recording `json:"-"`
}

func (s *Start) declare() []setting {
	demonstrated := []need{theOracleTeacher, someSteps}
	return []setting{
		{field: &s.Teacher, usual: "novice", check: oneOf("none", "novice", "oracle", "episodes"), id: always, on: all},
		{field: &s.Demonstrations, usual: 800, check: within(1, maxCount), id: always, on: all, needs: demonstrated},
		{
			field: &s.Steps, usual: 200, forModel: 100, check: within(0, maxCount), id: always, on: all,
			needs: []need{cloning, aTeacher},
		},
		{field: &s.KeepHigh, usual: 1, check: within(0, 1), id: always, on: all, needs: append(demonstrated, highRisk)},
		{field: &s.Batch, usual: 16, check: within(1, 1024), on: all, needs: []need{aTeacher, aModel}},
		{field: &s.Stop, usual: []float64{0.3}, check: checkStop, on: all, needs: []need{aNovice, questions}},
		{field: &s.From, on: all, needs: []need{clonedEpisodes}},
		{field: &s.Arm, on: all, needs: []need{clonedEpisodes}},
	}
}

// settle drops the last chances of stopping, as far as they say nothing new.
func (s *Start) settle() {
	for len(s.Stop) > 1 && s.Stop[len(s.Stop)-1] == s.Stop[len(s.Stop)-2] {
		s.Stop = s.Stop[:len(s.Stop)-1]
	}
}

func checkStop(at document.Path, chances reflect.Value) error {
	if chances.Len() == 0 || chances.Len() > envs.MaxActions {
		return at.Errorf("needs from 1 to %d chances, one for each turn", envs.MaxActions)
	}
	if within(0, 1)(at, chances) != nil {
		return at.Errorf("each chance must be from 0 to 1")
	}
	return nil
}

func (s Start) checkTogether() error {
	if s.Teacher == "episodes" && s.From == "" && s.Recording == nil {
		return document.At("start", "teacher").Errorf(
			"episodes needs start.from: a results folder of `eval` or `serve`")
	}
	return nil
}

// Spelling is the same for the starts whose teachers show the same. It goes into the id of a stored start.
func (s Start) Spelling() string {
	switch s.Teacher {
	case "novice":
		return fmt.Sprintln(s.Teacher, s.Stop)
	case "oracle":
		return fmt.Sprintln(s.Teacher, s.Stop, s.Demonstrations, s.Steps, s.KeepHigh)
	case "episodes":
		return fmt.Sprintln(s.Teacher, s.From, s.Steps)
	default:
		return s.Teacher
	}
}
