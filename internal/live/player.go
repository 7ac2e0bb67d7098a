package live

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/python"
	"github.com/rewardlab/rewardlab/internal/records/wording"
)

// player plays batches of episodes on some workers, with one message to each for a turn of them all.
// Episode i of a batch always has worker i modulo their number, and so always the same object.
type player struct {
	env     *Environment
	workers []*python.Worker
	about   description
	ledger  *ledger
	// callsFunctions gives it workers of its own, since a reward function may count its calls.
	callsFunctions bool

	batch []episode
	live  []*episode // those that have not ended, in order
}

// episode is one of a batch, as it stands.
type episode struct {
	envs.Case
	number  int
	moves   []string
	history digest // of its case and moves
	result         // of its last step
	group   envs.Group
}

// result is what the environment makes of a reset or a step.
type result struct {
	observation string   // as JSON
	open        []string // the names of the actions
	reward      float64
	value       float64 // of the episode, if it is done
	done        bool
}

func (e *Environment) newPlayer(workers int, callsFunctions bool) (*player, error) {
	p := &player{env: e, workers: make([]*python.Worker, workers), ledger: newLedger()}
	p.callsFunctions = callsFunctions
	open := request{Op: "open", Definition: e.toSend(), KeepsEpisodes: callsFunctions}
	abouts := make([]description, workers)
	err := p.onEachWorker(func(i int) (err error) {
		if p.workers[i], err = e.pool.take(callsFunctions); err != nil {
			return err
		}
		return p.workers[i].Ask(open, &abouts[i], func(int) string { return "" })
	})
	if err != nil {
		p.close()
		return nil, err
	}
	p.about = abouts[0]
	return p, nil
}

func (p *player) close() {
	for _, w := range lo.Compact(p.workers) {
		if p.callsFunctions {
			w.Dismiss()
		} else {
			p.env.pool.giveBack(w)
		}
	}
}

// onEachWorker returns the environment's first failure, if there is one.
func (p *player) onEachWorker(work func(worker int) error) error {
	var others errgroup.Group
	for i := 1; i < len(p.workers); i++ {
		others.Go(func() error { return work(i) })
	}
	if err := cmp.Or(work(0), others.Wait()); err != nil {
		return p.env.pool.Fail(err)
	}
	return nil
}

// begin starts a batch. With renew, no episode gets an object that has played another.
func (p *player) begin(cases []envs.Case, renew bool) error {
	p.batch = make([]episode, len(cases))
	p.live = p.live[:0]
	requests := slices.Repeat([]request{{Op: "begin", Renew: renew}}, len(p.workers))
	for i, c := range cases {
		p.batch[i] = episode{Case: c, number: i, history: digest(0).with(c.Detail)}
		p.live = append(p.live, &p.batch[i])
		r := &requests[i%len(requests)]
		r.Seeds = append(r.Seeds, seedOf(c))
		if p.env.cases != nil {
			r.Keywords = append(r.Keywords, p.env.cases.keywords[rowOf(c)])
		}
	}
	return p.exchange(requests)
}

// step has each live episode take the action at a place among those that are open to it.
func (p *player) step(picks []int) error {
	requests := slices.Repeat([]request{{Op: "step"}}, len(p.workers))
	for i, e := range p.live {
		move := e.open[picks[i]]
		e.moves = append(e.moves, move)
		e.history = e.history.withText(move)
		r := &requests[e.number%len(requests)]
		r.Picks = append(r.Picks, picks[i])
	}
	return p.exchange(requests)
}

// exchange gives each live episode its result, and then drops those that have ended.
func (p *player) exchange(requests []request) error {
	shares := make([][]*episode, len(p.workers))
	for _, e := range p.live {
		shares[e.number%len(shares)] = append(shares[e.number%len(shares)], e)
	}
	err := p.onEachWorker(func(i int) error {
		if len(shares[i]) == 0 {
			return nil
		}
		var reply turn
		if err := p.workers[i].Ask(requests[i], &reply, p.whereIn(i)); err != nil {
			return err
		}
		p.take(&reply, shares[i])
		return nil
	})
	if err != nil {
		return err
	}
	for _, e := range p.live {
		if err := cmp.Or(p.checkLimits(e), p.ledger.enter(e)); err != nil {
			return fault{error: err, episode: e, where: p.where(e)}
		}
	}
	p.live = lo.Reject(p.live, func(e *episode, _ int) bool { return e.done })
	return nil
}

func (p *player) take(reply *turn, episodes []*episode) {
	i := 0
	gjson.ParseBytes(reply.Observations).ForEach(func(_, observation gjson.Result) bool {
		e := episodes[i]
		e.result = result{observation: observation.Raw, open: p.about.Actions, reward: reply.Rewards[i]}
		if reply.Open != nil {
			e.open = reply.Open[i]
		}
		i++
		return true
	})
	for _, end := range reply.Ends {
		e := episodes[int(end[0])]
		e.done = true
		e.value = end[1]
		e.group = envs.Group(end[2])
	}
}

func (p *player) checkLimits(e *episode) error {
	switch {
	case len(e.observation) > maxObservationBytes:
		return fmt.Errorf("gave an observation of %d KiB as JSON, and the limit is %d; "+
			"reduce it with a function under `observe`", len(e.observation)>>10, maxObservationBytes>>10)
	case !e.done && p.about.Limit == 0 && len(e.moves) == maxUndeclaredTurns:
		return fmt.Errorf("has an episode with no end after %d turns; set `max_turns`", maxUndeclaredTurns)
	default:
		return nil
	}
}

// fault is something wrong with an episode that the worker has played without an error.
type fault struct {
	error
	episode *episode
	where   string
}

func (f fault) Error() string { return f.error.Error() + "\n" + f.where }

func (f fault) Unwrap() error { return f.error }

// whereIn describes an episode of a worker, by its index among that worker's.
func (p *player) whereIn(worker int) func(int) string {
	return func(index int) string {
		if index < 0 {
			return fmt.Sprintf("on a batch of %d episodes", len(p.batch))
		}
		return p.where(&p.batch[index*len(p.workers)+worker])
	}
}

func (p *player) where(e *episode) string {
	if len(e.moves) == 0 {
		return "in the reset of " + p.env.cases.describe(e.Case)
	}
	return fmt.Sprintf("on %s, with the moves: %.2000s", p.env.cases.describe(e.Case), wording.Moves(e.moves))
}
