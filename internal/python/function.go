// Package python owns the reward term `python`: a function in a user's file, which runs in
// worker processes.
//
// [Load] and [Function.Build] only read the file. No code runs until a term is asked for a reward.
package python

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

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
	path, name string
	source     []byte
	workers    *pool // for all that is not a run
	files      fileUses
	failure    atomic.Pointer[error]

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
	if err := f.read(); err != nil {
		return nil, document.At("function").Wrap(err)
	}
	f.files = fileUses{inputs: map[string]*fileUse{}, outputs: map[string]bool{}}
	f.workers = newPool(f, runtime.GOMAXPROCS(0), 0)
	return f, nil
}

func (f *Function) read() (err error) {
	colon := strings.LastIndex(f.Function, ":")
	f.path = f.Function[:max(colon, 0)]
	f.name = strings.TrimSpace(f.Function[colon+1:])
	if !strings.EqualFold(filepath.Ext(f.path), ".py") || f.name == "" {
		return fmt.Errorf("expected FILE.py:NAME, as in rewards.py:thorough, not %q", filepath.Base(f.Function))
	}
	f.source, err = os.ReadFile(f.path)
	return err
}

func (f *Function) shortName() string { return filepath.Base(f.path) + ":" + f.name }

// Identity returns the options that go into a run's id. The file's content stands in for its
// folder, so a study may move. The timeout decides no reward, and is left out.
func (f *Function) Identity() map[string]any {
	identity := map[string]any{"function": fmt.Sprintf("%s@%.8x", f.shortName(), sha256.Sum256(f.source))}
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
