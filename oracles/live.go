package oracles

import (
	"fmt"

	"github.com/rewardlab/rewardlab/envs"
)

// NewLiveTask returns the task of an environment that can only be played. It has no oracle, beliefs,
// baselines or [Task.Env], and plays nothing until it is opened.
func NewLiveTask(live envs.Live) *Task {
	return newLiveKnowledge(live, nil).on(live.Decks())
}

// Open returns a live task with a session of its own, which the caller must close.
func (t *Task) Open(plan envs.Plan) (*Task, error) {
	session, err := t.live.Open(plan)
	if err != nil {
		return nil, err
	}
	return newLiveKnowledge(t.live, session).on(session.Decks()), nil
}

func newLiveKnowledge(live envs.Live, session envs.Session) *knowledge {
	k := &knowledge{live: live, session: session, spec: live.Spec()}
	k.noOracle = fmt.Errorf("%s %w, since it is written in Python", k.spec.Name, ErrNoOracle)
	k.solve = k.newOracle
	return k
}

func (k *knowledge) on(evaluated, trainingRows envs.Deck) *Task {
	k.heldOut = k.taskOnDeck(evaluated)
	k.training = k.heldOut
	if trainingRows != nil {
		k.training = k.taskOnDeck(trainingRows)
	}
	return k.training
}

func (k *knowledge) taskOnDeck(deck envs.Deck) *Task {
	t := &Task{knowledge: k, sample: deck}
	for group := range envs.All + 1 {
		t.shares[group] = deck.Share(group)
	}
	return t
}

// Live returns the environment of a task that [NewLiveTask] has made, and nil for any other.
func (t *Task) Live() envs.Live { return t.live }

// Session returns that of a task which [Task.Open] has made, and nil for any other.
func (t *Task) Session() envs.Session { return t.session }

// Sight returns the session of an open task, and the environment of any other.
func (t *Task) Sight() envs.Sight {
	if t.session != nil {
		return t.session
	}
	return t.env
}

// RefuseLive refuses by name something that an environment in Python cannot have.
func (t *Task) RefuseLive(what string) error {
	if t.live == nil {
		return nil
	}
	return fmt.Errorf("%s does not apply to an environment in Python, as %s is", what, t.spec.Name)
}
