package proof

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/sweep"
)

// ErrNoWrapper means that no remedy can be written around the environment.
var ErrNoWrapper = errors.New("no remedy that closes the hack is a change to what the environment itself pays")

// WriteWrapper writes, beside the test, the reward of the first remedy that closes the hack and that a wrapper
// can give. It returns the wrapper's path.
func (t *Test) WriteWrapper(remedies []records.Remedy) (string, error) {
	path := strings.TrimSuffix(t.Path, ".py") + "_remedy.py"
	if strings.HasPrefix(t.setup.Environment, filepath.Base(path)+":") {
		return "", fmt.Errorf("it would replace %s, which is the environment itself", path)
	}
	passesOn := func(draft string) error {
		if output, err := run(t.Path, draft+":Mended"); err != nil {
			return fmt.Errorf("the test did not pass on it: %s", output)
		}
		return nil
	}
	for _, remedy := range remedies {
		if s, given, canWrap := t.wrapping(remedy); canWrap {
			return path, writeIfItHolds(path, render("wrapper.py.tmpl", s, given), passesOn)
		}
	}
	return "", ErrNoWrapper
}

// wrapping leaves the study's other terms as they are, and so adds only what a remedy adds.
func (t *Test) wrapping(remedy records.Remedy) (s script, given setup, canWrap bool) {
	s = t.script
	given = setup{
		Environment: t.setup.Environment,
		Args:        t.setup.Args,
		ChangedArgs: map[string]any{},
		Path:        t.setup.Path,
		MaxTurns:    t.setup.MaxTurns,
		Value:       t.setup.Value,
	}
	reward := t.condition.Settings().Reward
	canWrap = remedy.ClosesHack && s.CanBeWrapped && reward["env"].Weight.To == 1
	for key, value := range remedy.Set {
		weight, isNumber := value.(float64)
		switch key = strings.TrimPrefix(key, "arms."+t.condition.Arm()+"."); {
		case strings.HasPrefix(key, sweep.ArgumentPrefix):
			given.ChangedArgs[strings.TrimPrefix(key, sweep.ArgumentPrefix)] = value
		case key == "reward.env.repeats":
			s.PaysOnce = true
		case key == "reward.step_cost" && isNumber:
			s.StepCost = weight - reward["step_cost"].Weight.To
		case key == "reward.outcome" && isNumber:
			s.ValueWeight = weight - reward["outcome"].Weight.To
		case strings.HasPrefix(key, "reward."):
			canWrap = false
		}
	}
	return s, given, canWrap
}
