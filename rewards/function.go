package rewards

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/oracles"
)

// Function is a reward that must see whole episodes, as one written in Python does. It pays
// when an episode ends, and is safe for concurrent use.
type Function interface {
	// Score calls the function on one batch, and sets what each episode earns. NaN means that the
	// function does not apply to it, as None does in TRL. Its error wraps [ErrFunction].
	Score(earned []float64, episodes []envs.Episode) error
	// ForRun returns the function as if it had just been loaded and given the seed. What it
	// counts or draws is then that run's alone. Call release when the run ends.
	ForRun(seed int64) (own Function, release func())
	// CheckAlone refuses a function that pays otherwise for an episode that it is given alone.
	CheckAlone() error
	// Fingerprint is [Term.Fingerprint]. A function that is not steady has none: it gives
	// one episode more than one reward.
	Fingerprint() (sum float64, steady bool, err error)
	// Sources returns a digest of each file that the function has read so far, and of those that
	// it read in an earlier command, by name. It fails if one has been edited meanwhile.
	Sources(earlier []string) (map[string]string, error)
	// Tabulate returns the function as a reward for transitions. Its error wraps [ErrNotExact]
	// or [ErrFunction]. A table is withdrawn once Score has paid an episode something else.
	Tabulate() (Table, error)
}

// Table is a [Function] that an exact solver or the GPU can read.
type Table struct {
	Reward oracles.Reward
	Reads  envs.Reads
	// Abstains reports whether the function does not apply to some episodes. Reward is 0 there.
	Abstains bool
}

var (
	// ErrFunction is wrapped by the error of a [Function] that fails, or of an environment in Python.
	// Whatever needs it then stops.
	ErrFunction = errors.New("reward function failed")
	// ErrNotExact is wrapped by the error for a [Function] that can be trained on, but not tabulated.
	ErrNotExact = errors.New("cannot be tabulated")
)

// Exact returns the reward with a table in the place of each [Function], and with all that each
// term reads. If training normalises by term, no table can stand for a function that abstains.
func (r Reward) Exact(byTerm bool) (Reward, error) {
	exact := slices.Clone(r)
	abstaining := 0
	for k, term := range r {
		if term.Function == nil {
			exact[k].Reads = term.allReads()
			continue
		}
		table, err := term.Function.Tabulate()
		if errors.Is(err, ErrNotExact) {
			err = fmt.Errorf("reward term %q %w", term.Label, err)
		}
		if err != nil {
			return nil, err
		}
		if table.Abstains {
			abstaining++
		}
		if table.Abstains && (byTerm || abstaining == len(r)) {
			return nil, fmt.Errorf("reward term %q %w: it returns None for some episodes, which counts as 0 only "+
				"in a sum with a term that scores them", term.Label, ErrNotExact)
		}
		exact[k].Term = Term{Reward: table.Reward, Reads: table.Reads}
	}
	return exact, nil
}

// HasFunction reports whether any of the reward's terms is a [Function].
func (r Reward) HasFunction() bool {
	return slices.ContainsFunc(r, func(term WeightedTerm) bool { return term.Function != nil })
}

// CheckAlone refuses a reward that cannot be paid one episode at a time.
func (r Reward) CheckAlone() error {
	for _, term := range r {
		if term.Function == nil {
			continue
		}
		err := term.Function.CheckAlone()
		if errors.Is(err, ErrFunction) {
			return err
		}
		if err != nil {
			return fmt.Errorf("a model that writes its moves is paid one episode at a time, "+
				"and the reward term %q cannot be: %w", term.Label, err)
		}
	}
	return nil
}

// Refutation is for a reward that has been made exact. It says why a table has been withdrawn
// since, if one has.
func (r Reward) Refutation() error {
	for _, term := range r {
		if term.Function == nil {
			continue
		}
		if _, err := term.Function.Tabulate(); errors.Is(err, ErrNotExact) {
			return fmt.Errorf("reward term %q %w", term.Label, err)
		}
	}
	return nil
}

// ForRun returns the reward with each [Function] as [Function.ForRun] gives it.
func (r Reward) ForRun(seed int64) (own Reward, release func()) {
	own = slices.Clone(r)
	var releases []func()
	for k, term := range r {
		if term.Function != nil {
			own[k].Function, release = term.Function.ForRun(seed)
			releases = append(releases, release)
		}
	}
	return own, func() {
		for _, release := range releases {
			release()
		}
	}
}
