package live

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/python"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// function is the term `python` in an environment in Python. It runs in the worker that has played the
// batch, and so can be given the environment's objects.
type function struct {
	env       *Environment
	session   *session // nil in a task that is not open
	code      python.Code
	signature string
	timeout   float64
}

// Function implements [python.Host].
func (e *Environment) Function(
	task *oracles.Task, code python.Code, signature string, timeout float64,
) rewards.Function {
	open, _ := task.Session().(*session)
	return &function{env: e, session: open, code: code, signature: signature, timeout: timeout}
}

// Score takes the episodes of the session's last batch, in their order.
func (f *function) Score(earned []float64, _ []envs.Episode) error {
	s := f.session
	s.scorings++
	return f.call(s.player, uint32(digest(s.seed).with(uint64(s.scorings))), earned)
}

func (f *function) call(p *player, seed uint32, earned []float64) error {
	var reply scores
	score := request{Op: "score", Function: &f.code, Signature: f.signature, Seed: seed}
	if err := p.workers[0].AskWithin(f.timeout, score, &reply, p.whereIn(0)); err != nil {
		return f.env.pool.Fail(fmt.Errorf("was scored by %v, which %w", f.code, err))
	}
	for i, reward := range reply.Rewards {
		earned[i] = lo.FromPtrOr(reward, math.NaN())
	}
	return nil
}

// Fingerprint only tries the function, on whole groups of one case. Its file is in a run's id, and all
// that it reads is among the environment's sources, so there is nothing to sum.
func (f *function) Fingerprint() (sum float64, steady bool, err error) {
	trial, _ := f.env.trials.LoadOrStore(f.code.Identity()+f.signature, sync.OnceValue(f.try))
	return 0, true, trial.(func() error)()
}

func (f *function) try() error {
	const episodes = 48
	p, err := f.env.newPlayer(1, true)
	if err != nil {
		return err
	}
	defer p.close()
	training, _ := f.env.cases.sides()
	drawn := f.env.cases.draw(training, rand.NewPCG(0, 0))
	probes := lo.Times(episodes, func(i int) probe { return probe{drawn, script(i) + atRandom} })
	if _, err := p.playAll(probes, false); err != nil {
		return f.env.pool.Fail(err)
	}
	return f.call(p, 0, make([]float64, episodes))
}

func (f *function) ForRun(int64) (rewards.Function, func()) { return f, func() {} }

func (f *function) CheckAlone() error { return nil }

func (f *function) Sources([]string) (map[string]string, error) { return nil, nil }

func (f *function) Tabulate() (rewards.Table, error) {
	return rewards.Table{}, fmt.Errorf("%w: its environment is in Python", rewards.ErrNotExact)
}
