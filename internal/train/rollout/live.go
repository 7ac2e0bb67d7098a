package rollout

import (
	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/train/agent"
)

// This file plays an environment whose code runs elsewhere. No object of it can be copied, so each
// episode has a path of its own, and shares no step.

// NewLive is [New] for such an environment.
func NewLive(session envs.Session, episodes int) *Rollout {
	r := newRollout(session.Spec(), episodes)
	r.session = session
	return r
}

// beginLive starts the queued episodes, and parts them from the others of their case.
func (r *Rollout) beginLive() error {
	t := &r.turn
	cases := make([]envs.Case, len(t.live))
	t.paths = t.paths[:len(t.live)]
	for i := range t.live {
		episode := &t.live[i]
		cases[i] = r.Cases[episode.path].Case
		t.paths[i] = path{caseNumber: episode.path}
		episode.path = int32(i)
	}
	starts, err := r.session.Begin(cases)
	t.views = t.views[:0]
	for i, start := range starts {
		r.Cases[t.paths[i].caseNumber].Start = start
		t.views = append(t.views, agent.View{State: start})
	}
	return err
}

func (r *Rollout) takeLive(steps []Step) error {
	transitions := make([]*envs.Transition, len(steps))
	for i := range steps {
		transitions[i] = &steps[i].Transition
	}
	return r.session.Step(transitions)
}
