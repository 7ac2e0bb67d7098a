package python

import (
	"encoding/json"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/digest"
	"github.com/rewardlab/rewardlab/internal/dialogue"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// scorer is a function in one environment. It implements [rewards.Function], and calls the
// function on every episode that it is given.
type scorer struct {
	workers *pool
	*binding
}

// binding is what all of a function's scorers in one environment share.
type binding struct {
	function *Function
	task     *oracles.Task
	game     *dialogue.Game
	names    names

	firstTrial func() (trial, error)
	habit      func() (habit, error)
	table      func() (*table, error)
	// inUse is the table once it has been made. Every later reward is checked against it.
	inUse atomic.Pointer[table]
}

func newScorer(f *Function, task *oracles.Task) *scorer {
	s := &scorer{workers: f.workers, binding: &binding{
		function: f,
		task:     task,
		game:     dialogue.NewGame(task, nil, 0),
		names:    namesOf(task.Spec()),
	}}
	s.names.Instructions = s.game.Instructions()
	s.firstTrial = sync.OnceValues(s.tryFirst)
	s.habit = sync.OnceValues(s.findHabit)
	s.table = sync.OnceValues(s.tabulate)
	return s
}

func (s *scorer) ForRun(seed int64) (rewards.Function, func()) {
	own := &scorer{workers: newPool(s.function, 1, uint32(seed)), binding: s.binding}
	return own, own.workers.close
}

func (s *scorer) Score(earned []float64, episodes []envs.Episode) error {
	reply, err := s.workers.ask(s.request(episodes))
	if err != nil {
		return err
	}
	copy(earned, reply.earned())
	if t := s.inUse.Load(); t != nil {
		t.check(episodes, earned)
	}
	return nil
}

func (s *scorer) Tabulate() (rewards.Table, error) {
	t, err := s.table()
	if err != nil {
		return rewards.Table{}, err
	}
	if refuted := t.refutation.Load(); refuted != nil {
		return rewards.Table{}, *refuted
	}
	return rewards.Table{Reward: t.reward, Reads: t.reads, Abstains: t.abstains}, nil
}

func (s *scorer) Sources(earlier []string) (map[string]string, error) {
	found, err := s.function.program.Sources(earlier)
	if err == nil {
		found[filepath.Base(s.function.code.Path)] = digest.Of(s.function.code.Source)
	}
	return found, err
}

// ColumnsOf returns, for each episode, the fields that the functions of some terms are given of it.
func ColumnsOf(terms rewards.Reward, episodes []envs.Episode) (rows []json.RawMessage, err error) {
	for _, term := range terms {
		s, isInPython := term.Function.(*scorer)
		if !isInPython {
			continue
		}
		r := s.request(episodes)
		r.WantsRows = true
		reply, err := s.workers.ask(r)
		if err != nil {
			return nil, err
		}
		if rows == nil || len(reply.Rows[0]) > len(rows[0]) { // Only one that takes text is given that too.
			rows = reply.Rows
		}
	}
	return rows, nil
}
