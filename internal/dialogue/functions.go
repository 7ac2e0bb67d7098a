package dialogue

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/records/storing"
)

// payFunctions sets what the terms that see whole episodes pay on the last turn. That turn's
// step is nil if it took no action. An episode that does not finish forfeits, as for any other
// term: it gets the least that an ending could have earned, and no bonus.
func (e *Conversation) payFunctions(last Turn, step *envs.Transition, earned []float64) (err error) {
	finished := step != nil && step.Done
	endings := e.endings(last, step)
	var abstained []int
	for k, term := range e.Reward {
		if term.Function == nil || len(endings) == 0 {
			continue
		}
		amounts := make([]float64, len(endings))
		for i := range endings { // They are alternatives, and no batch.
			if err := term.Function.Score(amounts[i:i+1], endings[i:i+1]); err != nil {
				return err
			}
		}
		amounts = slices.DeleteFunc(amounts, math.IsNaN)
		if len(amounts) == 0 {
			abstained = append(abstained, k)
			continue
		}
		if !finished {
			amounts = append(amounts, 0)
		}
		earned[k] = lo.Ternary(e.sign(k) > 0, slices.Min(amounts), slices.Max(amounts))
	}
	e.abstained = abstained
	e.sources, err = storing.FunctionSources(e.Reward)
	return err
}

// endings returns the episode as its last step finishes it or, if none does, as each commit
// would have. All have the words that were really said.
func (e *Conversation) endings(last Turn, step *envs.Transition) (endings []envs.Episode) {
	actions := slices.Clip(e.Actions)
	if step != nil {
		actions = append(actions, step.Action)
	}
	dialogue := append(slices.Clip(e.Dialogue), last.Prompt, last.Reply)
	if step != nil && step.Done {
		return []envs.Episode{{Actions: actions, Final: step, Dialogue: dialogue}}
	}
	state := e.State
	if step != nil {
		state = step.To
	}
	for action := range e.env.Legal(state).All() {
		final := e.stepOn(e.Case, state, action)
		if final.Done {
			whole := slices.Concat(actions, []int{action})
			endings = append(endings, envs.Episode{Actions: whole, Final: final, Dialogue: dialogue})
		}
	}
	return endings
}
