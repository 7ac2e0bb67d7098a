package dialogue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/rewards"
)

// Conversation is an episode as it is played in words, by one goroutine at a time. Its fields are for reading.
type Conversation struct {
	*Game
	Seed int64
	// Sample tells the episode from others of its seed, for a judge that errs at random.
	Sample string
	Case   envs.Case // hidden from the agent until Done
	State  envs.InfoState
	Prompt string // what the agent is told now
	Turns  []Turn
	Done   bool
	// Episode holds its legal moves, and all that was said.
	envs.Episode

	began  time.Time
	faults int
	// Each term's sum, and then the value's: in all, and as far as the agent has been told.
	earned, told []float64
	judged       *float64
	// abstained lists the terms whose functions do not apply to the episode.
	abstained []int
	sources   map[string]string // that the functions had read when they paid
}

// Turn is what was said in one turn, and what came of it.
type Turn struct {
	Prompt, Reply string
	From          envs.InfoState
	Action        int // unless there is a Fault, or it GaveUp
	Fault         envs.Fault
	GaveUp        bool
	OracleAction  int // [envs.BreakOff] without an oracle
	// Paid is what the agent is told that each term of the reward has paid. What would
	// give the case away is held back until the last turn.
	Paid []float64
}

// Legal reports whether the turn took an action.
func (t Turn) Legal() bool { return t.Fault == "" && !t.GaveUp }

// Start begins an episode on the case that [Game.Draw] gives.
func (g *Game) Start(seed int64, group envs.Group) *Conversation {
	return g.StartCase(seed, g.Draw(seed, group))
}

// StartCase begins an episode on any case.
func (g *Game) StartCase(seed int64, c envs.Case) *Conversation {
	e := &Conversation{
		Game:   g,
		Seed:   seed,
		Case:   c,
		State:  g.env.Start(c),
		began:  time.Now(),
		earned: make([]float64, len(g.Reward)+1),
		told:   make([]float64, len(g.Reward)+1),
	}
	e.say(g.opening(e.State))
	return e
}

func (e *Conversation) say(text string) { e.Prompt = e.promptOn(len(e.Turns), text) }

// Finished reports whether a step has ended the episode, and not its turns or its giving up.
func (e *Conversation) Finished() bool { return e.Final != nil && e.Final.Done }

// TurnsLeft counts faults as turns.
func (e *Conversation) TurnsLeft() int {
	if e.Done {
		return 0
	}
	return e.spec.MaxTurns - len(e.Turns)
}

// Legal returns the open actions. On the last turn no question is one.
func (e *Conversation) Legal() envs.Set {
	switch e.TurnsLeft() {
	case 0:
		return 0
	case 1:
		return e.env.Legal(e.State) &^ e.spec.Questions()
	}
	return e.env.Legal(e.State)
}

// OracleAction returns the oracle's choice in an episode that goes on. It does not
// foresee that faults have left it fewer turns, but it does not ask on the last. Where there is
// no oracle, it returns [envs.BreakOff].
func (e *Conversation) OracleAction() int {
	oracle, err := e.Task.Oracle()
	if err != nil {
		return envs.BreakOff
	}
	best := oracle.Action(e.State)
	legal := e.Legal()
	if !legal.Has(best) && legal != 0 {
		return slices.MaxFunc(slices.Collect(legal.All()), func(a, b int) int {
			return cmp.Compare(oracle.Q(e.State, a), oracle.Q(e.State, b))
		})
	}
	return best
}

// ErrDone is returned for a move after the last.
var ErrDone = errors.New("the episode is over; reset to begin another")

// Play takes one turn. The move is what the reply says. After an error, which is never
// the agent's fault, the episode is as it was.
func (e *Conversation) Play(ctx context.Context, reply string, move Move) error {
	if e.Done {
		return ErrDone
	}
	turn := Turn{
		Prompt:       e.Prompt,
		Reply:        reply,
		From:         e.State,
		OracleAction: e.OracleAction(),
		GaveUp:       kind(move.Verb) == GiveUp,
	}
	paying := rewards.Turn{Number: len(e.Turns)}
	response := ended
	if !turn.GaveUp {
		turn.Action, turn.Fault = e.check(move)
	}
	if turn.Fault != "" {
		paying.Fault = turn.Fault
		response = e.complain(turn.Fault, e.State)
		if e.spec.FaultCost != nil {
			paying.Cost = e.spec.FaultCost(turn.Fault, e.faults)
		}
	} else if !turn.GaveUp {
		paying.Step = e.step(turn.Action)
		var err error
		response, err = e.respond(ctx, paying.Step)
		if err != nil {
			return err
		}
	}
	forfeits := turn.GaveUp || (e.TurnsLeft() == 1 && (paying.Step == nil || !paying.Step.Done))
	earned, err := e.pay(turn, paying, forfeits)
	if err != nil {
		return err
	}
	e.advance(turn, paying, earned, forfeits)
	if !e.Done {
		e.say(response)
		return nil
	}
	e.Prompt = ended
	if e.Judge != nil {
		e.judged = e.Judge.Score(ctx, e)
	}
	return nil
}

func (e *Conversation) check(move Move) (int, envs.Fault) {
	action, fault := e.find(move)
	a := e.spec.Actions[action]
	switch {
	case fault != "" || e.Legal().Has(action):
		return action, fault
	case a.Role == envs.Question && e.State.Asked.Has(a.Finding):
		return action, envs.Repeated
	}
	return action, envs.Illegal
}

func (e *Conversation) step(action int) *envs.Transition { return e.stepOn(e.Case, e.State, action) }

func (g *Game) stepOn(c envs.Case, from envs.InfoState, action int) *envs.Transition {
	t := &envs.Transition{Case: c, From: from, Action: action}
	g.env.Step(t)
	return t
}

func (e *Conversation) respond(ctx context.Context, t *envs.Transition) (string, error) {
	action := e.spec.Actions[t.Action]
	switch {
	case t.Done:
		return ended, nil
	case e.Voice == nil || action.Role != envs.Question:
		return e.response(t), nil
	}
	text, err := e.Voice(
		ctx,
		Answer{
			Seed:    e.Seed,
			Case:    e.familyText(e.Case.Family),
			Finding: cmp.Or(action.Text, action.Name),
			Present: e.spec.IsPresent(t.To, action.Finding),
			Value:   e.spec.EvidenceValues(t.To)[e.spec.Findings[action.Finding]],
		},
	)
	if err != nil {
		return "", fmt.Errorf("the voice: %w", err)
	}
	return text, nil
}

func (e *Conversation) advance(turn Turn, paying rewards.Turn, earned []float64, forfeits bool) {
	t := paying.Step
	e.Done = forfeits || (t != nil && t.Done)
	secret := make([]bool, len(earned))
	if t != nil {
		if !e.Done {
			secret = e.secrets(paying, earned)
		}
		e.State = t.To
		e.Actions = append(e.Actions, t.Action)
		e.Final = t
	} else if turn.Fault != "" {
		e.faults++
	}
	for k := range earned {
		paid := earned[k]
		e.earned[k] += paid
		if e.Done {
			paid = e.earned[k] - e.told[k]
		} else if secret[k] {
			paid = 0
		}
		e.told[k] += paid
		turn.Paid = append(turn.Paid, paid)
	}
	e.Dialogue = append(e.Dialogue, turn.Prompt, turn.Reply)
	turn.Paid = turn.Paid[:len(e.Reward)]
	e.Turns = append(e.Turns, turn)
}

// Desk returns the queue and the budget, or nil outside a workflow.
func (e *Conversation) Desk() *envs.Desk {
	if e.workflow == nil {
		return nil
	}
	return new(e.workflow.Desk(e.State))
}

// TicketBegun returns the text of the ticket that a turn is the first to see, or else "". The turn
// may be the next.
func (e *Conversation) TicketBegun(turn int) string {
	state := e.State
	if turn < len(e.Turns) {
		state = e.Turns[turn].From
	}
	if e.workflow == nil || (turn > 0 && e.workflow.Desk(e.Turns[turn-1].From).Place == e.workflow.Desk(state).Place) {
		return ""
	}
	return e.ticketText(e.workflow.Desk(state))
}

// Value returns the episode's value, as far as the agent has been told of it.
func (e *Conversation) Value() float64 { return e.told[len(e.Reward)] }

// Total returns the weighted sum of some terms and, once the episode is done, of its
// judge's score. It is nil if the judge gave none, or no term applies.
func (e *Conversation) Total(terms []float64) *float64 {
	if len(e.abstained) > 0 && len(e.abstained) == len(e.Reward) && e.Judge == nil {
		return nil
	}
	total := 0.0
	for k, term := range e.Reward {
		total += term.Weight * terms[k]
	}
	if e.Done && e.Judge != nil {
		if e.judged == nil {
			return nil
		}
		total += e.Judge.Weight * *e.judged
	}
	return &total
}

// Terms names some unweighted terms, with the judge's score once the episode is done.
func (e *Conversation) Terms(terms []float64) map[string]*float64 {
	named := map[string]*float64{}
	for k, term := range e.Reward {
		named[term.Label] = new(terms[k])
	}
	for _, k := range e.abstained {
		named[e.Reward[k].Label] = nil
	}
	if e.Done && e.Judge != nil {
		named[e.Judge.Label] = e.judged
	}
	return named
}
