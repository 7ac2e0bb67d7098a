// Package python runs a user's code in worker processes, and owns the reward term `python`: a function
// in a user's file.
//
// [Load] and [Function.Build] only read the file. No code runs until a term is asked for a reward.
package python

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// TermName is the term's name in a study.
const TermName = "python"

// The ways in which a function may be called.
const (
	byEpisode = "episode"
	asInTRL   = "trl"
)

type options struct {
	Function      string  `json:"function" file:"required"`
	Signature     string  `json:"signature"`
	Deterministic bool    `json:"deterministic"`
	Timeout       float64 `json:"timeout"` // in seconds, of one call
}

var defaults = options{Signature: byEpisode, Deterministic: true, Timeout: 60}

// Definition describes the term, as the registered ones are described.
func Definition() rewards.Definition {
	return rewards.Definition{
		Name:    TermName,
		Summary: "A function in a Python file, over the finished episode or as TRL calls it.",
		Options: lo.Must(document.ToMap(defaults)),
	}
}

// Function is a function as its file was when it was read. Later edits do not reach it.
type Function struct {
	options
	code    Code
	program *Program
	workers *pool // for all that is not a run
	spares  spares

	mutex   sync.Mutex
	scorers map[*oracles.Task]*scorer
}

// Load checks the options of a term, and reads its file.
func Load(given map[string]any) (*Function, error) {
	f := &Function{options: defaults, scorers: map[*oracles.Task]*scorer{}}
	if err := document.Convert(lo.CoalesceMapOrEmpty(given), &f.options); err != nil {
		return nil, err
	}
	err := cmp.Or(
		document.OneOf(document.At("signature"), "signature", f.Signature, []string{byEpisode, asInTRL}),
		document.Within(document.At("timeout"), f.Timeout, 0.01, 86_400),
	)
	if err != nil {
		return nil, err
	}
	if f.code, err = ReadCode(f.Function); err != nil {
		return nil, document.At("function").Wrap(err)
	}
	f.program = NewProgram(f.code.String(), filepath.Dir(f.code.Path), f.Timeout, f.blame)
	f.workers = newPool(f, runtime.GOMAXPROCS(0), 0)
	return f, nil
}

func (f *Function) blame(cause error) error {
	return fmt.Errorf("the %w: %v %w", rewards.ErrFunction, f.code, cause)
}

// Code names it.
func (f *Function) Code() Code { return f.code }

// TakesBatches reports whether it is called as in TRL.
func (f *Function) TakesBatches() bool { return f.Signature == asInTRL }

// Host is an environment whose own workers call a function, since they have its episodes.
type Host interface {
	// Function returns it for a task of that environment.
	Function(task *oracles.Task, code Code, signature string, timeout float64) rewards.Function
}

// Identity returns the options that go into a run's id. The timeout decides no reward, and is left out.
func (f *Function) Identity() map[string]any {
	identity := map[string]any{"function": f.code.Identity()}
	if f.Signature != defaults.Signature {
		identity["signature"] = f.Signature
	}
	if f.Deterministic != defaults.Deterministic {
		identity["deterministic"] = f.Deterministic
	}
	return identity
}

// Build implements [rewards.Builder]. The terms of one environment share their table.
func (f *Function) Build(task *oracles.Task) (rewards.Term, error) {
	if host, isHost := task.Live().(Host); isHost {
		return rewards.Term{Function: host.Function(task, f.code, f.Signature, f.Timeout)}, nil
	}
	if err := rewards.RefuseQueue(task.Env()); err != nil {
		return rewards.Term{}, err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.scorers[task] == nil {
		f.scorers[task] = newScorer(f, task)
	}
	scorer := f.scorers[task]
	fromTable := func(t *envs.Transition) float64 {
		table, err := scorer.Tabulate()
		if err != nil {
			return math.NaN()
		}
		return table.Reward(t)
	}
	return rewards.Term{Function: scorer, Reward: fromTable}, nil
}
