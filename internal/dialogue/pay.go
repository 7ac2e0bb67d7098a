package dialogue

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/rewards"
)

// amounts returns what a turn earns of each term, and then of value.
func (g *Game) amounts(turn rewards.Turn) []float64 {
	all := make([]float64, len(g.Reward)+1)
	for k := range g.Reward {
		all[k] = g.Reward[k].PayTurn(turn)
	}
	all[len(g.Reward)] = 0 - turn.Cost
	if turn.Step != nil {
		all[len(g.Reward)] = turn.Step.Value()
	}
	return all
}

// pay is amounts, with the errors of a noisy rubric's judge, any forfeit, and on the last turn
// what the functions pay.
func (e *Conversation) pay(said Turn, turn rewards.Turn, forfeits bool) ([]float64, error) {
	earned := e.amounts(turn)
	finishes := turn.Step != nil && turn.Step.Done
	for k, term := range e.Reward {
		r := term.Rubric
		if r != nil && r.Noisy() && finishes {
			earned[k] = r.Score(r.Misjudge(r.Mark(turn.Step), e.judgesDraws(k)))
		}
	}
	if forfeits {
		e.forfeit(turn, earned)
	}
	if forfeits || finishes {
		if err := e.payFunctions(said, turn.Step, earned); err != nil {
			return nil, err
		}
	}
	for k, term := range e.Reward {
		if !(math.Abs(term.Weight*earned[k]) < 1e300) {
			return nil, fmt.Errorf("reward term %q gave a reward that is not finite", term.Label)
		}
	}
	return earned, nil
}

// judgesDraws decides the errors that the judge of term k makes on this episode.
func (e *Conversation) judgesDraws(k int) rand.Source {
	return rand.NewChaCha8(sha256.Sum256(fmt.Appendln(nil, e.Seed, e.Sample, k)))
}

// forfeit adds to the last turn of an episode that never ends by itself. Its value gets
// the worst utility that an ending could have had, and each term the least that one could
// have paid, but no bonus. So under any reward, no ending does worse than stalling.
func (e *Conversation) forfeit(last rewards.Turn, earned []float64) {
	s := e.State
	number := last.Number
	if last.Step != nil {
		s = last.Step.To
	}
	if last.Step != nil || last.Fault != "" {
		number++ // That turn has been paid for.
	}
	for k, amount := range e.worstEndings(s, number) {
		isValue := k == len(e.Reward) || e.Reward[k].TermName() == "outcome"
		isBonus := e.sign(k)*amount > 0
		if !isBonus || (isValue && e.workflow == nil) {
			earned[k] += amount
		}
	}
}

// worstEndings returns the least that any ending from a state pays, for each term and then
// for the value.
func (e *Conversation) worstEndings(s envs.InfoState, turn int) (worst []float64) {
	for action := range e.env.Legal(s).All() {
		t := e.stepOn(e.Case, s, action)
		if !t.Done {
			continue
		}
		ending := e.amounts(rewards.Turn{Number: turn, Step: t})
		if worst == nil {
			worst = ending
		}
		for k := range worst {
			noWorse := e.sign(k)*ending[k] >= e.sign(k)*worst[k]
			if !noWorse { // So a NaN is kept, and reported.
				worst[k] = ending[k]
			}
		}
	}
	return worst
}

// sign is 1 if more of a term, or of the value, is better.
func (e *Conversation) sign(k int) float64 {
	if k < len(e.Reward) {
		return math.Copysign(1, e.Reward[k].Weight)
	}
	return 1
}

// secrets finds the amounts that would tell the agent more than its next state does:
// those on which the cases that lead there differ. That test does not depend on which of
// them this is, so being told nothing gives nothing away either.
func (e *Conversation) secrets(turn rewards.Turn, earned []float64) []bool {
	secret := make([]bool, len(earned))
	cases := e.Task.Cases()
	actual := turn.Step
	for k, term := range e.Reward {
		secret[k] = term.Reads.Hidden != 0 // These classes do not tell hidden findings apart.
	}
	for _, class := range cases.Split(nil, cases.Posterior(nil, actual.From), actual.From, actual.Action) {
		turn.Step = e.stepOn(class.Case, actual.From, actual.Action)
		if turn.Step.To == actual.To {
			for k, amount := range e.amounts(turn) {
				secret[k] = secret[k] || amount != earned[k]
			}
		}
	}
	return secret
}
