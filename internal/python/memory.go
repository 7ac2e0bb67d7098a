package python

import (
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/probe"
	"github.com/rewardlab/rewardlab/rewards"
)

// maxCalls is the most episodes that a function is called on for one table.
const maxCalls = 1 << 20

var errTooManyCalls = fmt.Errorf("%w: it can tell over %d episodes apart, and would have to be called on each",
	rewards.ErrNotExact, maxCalls)

// memory saves calls while a table is made, and serves nothing else.
//
// Hardly any two episodes agree in every field, but a function reads few. The worker reports
// which, and a reward is remembered under the values of those alone. A function that gives each
// episode one reward cannot tell two apart that agree in all that it has read.
type memory struct {
	scorer     *scorer
	read       fieldSet
	remembered map[string]float64
	calls      atomic.Int64
}

func (m *memory) score(episodes []envs.Episode) ([]float64, error) {
	earned := make([]float64, len(episodes))
	// A second round looks up what the first has learnt. There is a third only if the
	// function has read a new field, by which more of the episodes differ.
	pending := lo.Range(len(episodes))
	for {
		var unknown []envs.Episode
		pending, unknown = m.recall(earned, episodes, pending)
		if len(pending) == 0 {
			return earned, nil
		}
		if err := m.learn(unknown); err != nil {
			return nil, err
		}
	}
}

func (m *memory) appendKey(key []byte, e *envs.Episode) []byte {
	return m.read.appendKey(key, m.scorer.task.Spec(), e)
}

// recall sets what is remembered of the pending episodes. It returns those still pending, and
// one episode for each set of them that the function cannot tell apart.
func (m *memory) recall(
	earned []float64, episodes []envs.Episode, pending []int,
) (left []int, unknown []envs.Episode) {
	left = pending[:0]
	listed := map[string]bool{}
	var key []byte
	for _, i := range pending {
		key = m.appendKey(key[:0], &episodes[i])
		reward, known := m.remembered[string(key)]
		if known {
			earned[i] = reward
			continue
		}
		left = append(left, i)
		if !listed[string(key)] {
			listed[string(key)] = true
			unknown = append(unknown, episodes[i])
		}
	}
	return left, unknown
}

func (m *memory) learn(episodes []envs.Episode) error {
	if m.calls.Load()+int64(len(episodes)) > maxCalls {
		return errTooManyCalls
	}
	r := m.scorer.request(episodes)
	r.WantsRead = true
	reply, err := m.scorer.workers.ask(r)
	if err != nil {
		return err
	}
	m.calls.Add(int64(len(episodes)))
	read := fieldsNamed(reply.Read)
	if read&^m.read != 0 {
		clear(m.remembered)
	}
	m.read |= read
	for i, reward := range reply.earned() {
		m.remembered[string(m.appendKey(nil, &episodes[i]))] = reward
	}
	return nil
}

// checkAffordable refuses, before any is scored, batches that would take too many calls.
func (m *memory) checkAffordable(batches iter.Seq[[]envs.Episode]) error {
	distinct := map[string]bool{}
	var key []byte
	for episodes := range batches {
		for i := range episodes {
			key = m.appendKey(key[:0], &episodes[i])
			if !distinct[string(key)] {
				distinct[string(key)] = true
			}
		}
		if len(distinct) > maxCalls {
			return errTooManyCalls
		}
	}
	return nil
}

// findReads returns the findings that the function singles out, or why order seems to matter.
func (m *memory) findReads(env envs.Env) (envs.Reads, error) {
	found, err := probe.Reward(m.scorer.task, false, m.score)
	if o := found.Order; o != nil {
		err = fmt.Errorf("%w: it depends on the order of the questions. It gave %g for %s; "+
			"and %g for the same questions in another order",
			rewards.ErrNotExact, o.Earned, describe(env.Spec(), &o.Episode), o.Reordered)
	}
	return found.Reads, err
}
