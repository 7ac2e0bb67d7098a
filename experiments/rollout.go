package experiments

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/network"
	"github.com/rewardlab/rewardlab/internal/philox"
)

// episode is the state of one episode in a rollout.
type episode struct {
	step  envs.Transition
	view  view
	row   int32
	draws philox.Address
	words [4]uint32 // the draws for four steps
}

// decision is one choice of the policy.
type decision struct{ episode, row, action int32 }

// rollout plays many episodes in step, running the network once a turn.
type rollout struct {
	condition   *Condition
	batch       *viewBatch
	episodes    []episode
	live        []int32
	temperature float64
	// keep retains every row and decision, for learning from them.
	keep      bool
	decisions []decision
	// shareExploration has all generations of a case explore as generation 0 does.
	shareExploration bool
}

// maxReservedRows bounds what a rollout sets aside; the defaults never need more.
const maxReservedRows = 4096

func newRollout(c *Condition, episodes int, temperature float64, keep bool) *rollout {
	r := &rollout{condition: c, episodes: make([]episode, 0, episodes), live: make([]int32, 0, episodes), temperature: temperature, keep: keep}
	rows := episodes
	if keep {
		rows *= c.spec.MaxTurns + 1 // a two-phase episode also decides to stop
		r.decisions = make([]decision, 0, rows)
	}
	r.batch = newViewBatch(c, episodes, min(rows, maxReservedRows))
	return r
}

// add queues an episode on a case for each generation.
func (r *rollout) add(c envs.Case, first stage, draws philox.Address, generations int) {
	start, queued := r.condition.env.Start(c), len(r.episodes)
	r.episodes = r.episodes[:queued+generations]
	for g := range generations {
		e := &r.episodes[queued+g]
		e.step.Case, e.view.state, e.view.stage, e.draws = c, start, first, draws
		e.draws.Generation = g
	}
}

// play finishes the queued episodes, and shows observe every transition along
// with its episode's place in the queue.
func (r *rollout) play(policy network.Network, observe func(episode int, t *envs.Transition)) error {
	r.batch.reset()
	r.decisions, r.live = r.decisions[:0], r.live[:0]
	for i := range r.episodes {
		r.live = append(r.live, int32(i))
	}
	defer func() { r.episodes = r.episodes[:0] }()

	for step := 0; len(r.live) > 0; step++ {
		if r.keep {
			r.batch.forget()
		} else {
			r.batch.reset()
		}
		first := r.batch.Rows()
		for _, i := range r.live {
			r.episodes[i].row = r.batch.row(&r.episodes[i].view)
		}
		if err := r.batch.Forward(policy, first, r.temperature); err != nil {
			return err
		}
		still := r.live[:0]
		for _, i := range r.live {
			if !r.advance(i, step, observe) {
				still = append(still, i)
			}
		}
		r.live = still
	}
	return nil
}

// advance samples and takes one action, and reports whether the episode is over.
func (r *rollout) advance(i int32, step int, observe func(int, *envs.Transition)) bool {
	e := &r.episodes[i]
	if step%4 == 0 || e.view.stage == exploiting {
		draws := e.draws
		if r.shareExploration && e.view.stage == exploring {
			draws.Generation = 0
		}
		e.words = draws.Block(step / 4)
	}
	action := r.batch.Sample(int(e.row), philox.Unit(e.words[step%4]))
	if r.keep {
		r.decisions = append(r.decisions, decision{i, e.row, int32(action)})
	}
	if e.view.stage == exploring && !r.condition.questions.Has(action) {
		e.view.stage = exploiting
		return false
	}
	e.step.From, e.step.Action = e.view.state, action
	r.condition.env.Step(&e.step)
	observe(int(i), &e.step)
	e.view.state = e.step.To
	return e.step.Done
}
