package python

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/probe"
)

// This file finds out whether a function gives each episode one reward. Training does not rely on
// the answer. It decides whether there is a table, and whether rewards go into the fingerprint.

// habit is what a function's reward was seen to depend on, beside the episode.
type habit struct {
	onBatch bool
	// evidence is empty if it depends on nothing else.
	evidence string
}

// trial is the first call of a function, on fixed episodes.
type trial struct {
	episodes []envs.Episode
	reply    *answer
	modules  float64
}

// fingerprintEpisodes are few, since a function may be slow or cost money.
const fingerprintEpisodes = 96

// wholeGroups is a number of episodes that most sizes of a group divide.
const wholeGroups = 960

func (s *scorer) tryFirst() (trial, error) {
	t := trial{episodes: probe.Sample(s.task, fingerprintEpisodes)}
	var err error
	t.reply, err = s.try(t.episodes)
	if err == nil && t.reply.Declined != "" {
		// A function that fails on whole groups of one case would fail in training too.
		_, err = s.workers.ask(s.request(probe.SampleOfOneCase(s.task, wholeGroups)))
	}
	if err != nil {
		return t, err
	}
	question := s.request(nil)
	question.WantsModules = true
	reply, err := s.workers.ask(question)
	if err != nil {
		return t, err
	}
	t.modules = reply.Modules
	return t, nil
}

// try calls the function on a batch that no trainer would make. One that is given whole batches
// may decline it.
func (s *scorer) try(episodes []envs.Episode) (*answer, error) {
	r := s.request(episodes)
	r.Tentative = s.function.Signature == asInTRL
	return s.workers.ask(r)
}

func (s *scorer) findHabit() (habit, error) {
	first, err := s.firstTrial()
	if err != nil {
		return habit{}, err
	}
	for i, rows := range s.rearrangements() {
		difference, err := s.compare(first, rows)
		switch {
		case err != nil:
			return habit{}, err
		case difference == "":
		case s.function.Signature == asInTRL && (i > 0 || first.reply.Declined != ""):
			return habit{onBatch: true, evidence: "it depends on the rest of its batch. " + difference}, nil
		default:
			return habit{evidence: "it depends on chance, or on its earlier calls. " + difference}, nil
		}
	}
	return habit{}, nil
}

// rearrangements returns batches of the first trial's episodes, by their indices. The first is
// that trial again.
func (s *scorer) rearrangements() [][]int {
	all := lo.Range(fingerprintEpisodes)
	halfBackwards := lo.RangeWithSteps(fingerprintEpisodes/2-1, -1, -1)
	batches := [][]int{all, halfBackwards}
	if s.function.Signature != asInTRL {
		return batches
	}
	for row := 0; row < fingerprintEpisodes; row += 13 {
		batches = append(batches, []int{row}, slices.Repeat([]int{row}, 8))
	}
	return batches
}

// compare calls the function on some of the first trial's episodes, and words the first reward
// that is not what it was.
func (s *scorer) compare(first trial, rows []int) (difference string, err error) {
	episodes := lo.Map(rows, func(row, _ int) envs.Episode { return first.episodes[row] })
	reply := first.reply
	if reply.Declined == "" {
		reply, err = s.try(episodes)
	}
	if err != nil {
		return "", err
	}
	if reply.Declined != "" {
		return fmt.Sprintf("On a batch of %d it %s", len(rows), reply.Declined), nil
	}
	before := first.reply.earned()
	for i, now := range reply.earned() {
		if !probe.SameReward(before[rows[i]], now) {
			episode := describe(s.task.Spec(), &episodes[i])
			return fmt.Sprintf("It gave %g and then %g for %s", before[rows[i]], now, episode), nil
		}
	}
	return "", nil
}

func (s *scorer) CheckAlone() error {
	if s.function.Signature != asInTRL {
		return nil
	}
	found, err := s.habit()
	if found.onBatch {
		return errors.New(found.evidence)
	}
	return err
}

// Fingerprint sums the rewards of the first trial, and a digest of the user's modules. Stored
// folders hold fingerprints, so nothing may change what they come to.
func (s *scorer) Fingerprint() (sum float64, steady bool, err error) {
	first, err := s.firstTrial()
	if err != nil || !s.function.Deterministic {
		return first.modules, err == nil, err
	}
	found, err := s.habit()
	if err != nil || found.evidence != "" {
		return 0, false, err
	}
	sum = first.modules
	factors := rand.NewPCG(0, 0)
	for _, reward := range first.reply.earned() {
		if !(math.Abs(reward) < 1e30) {
			reward = math.Pi
		}
		// Each reward has a factor of its own, so that two edits do not cancel.
		sum += reward * (1 + float64(factors.Uint64()>>11)/(1<<53))
	}
	return sum, true, nil
}
