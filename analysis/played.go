package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/analysis/internal/page"
	"github.com/rewardlab/rewardlab/analysis/internal/tabular"
	"github.com/rewardlab/rewardlab/results"
)

// This file says what a policy does in an environment in Python, from its logged episodes and their steps.

// How much of that a condition shows.
const (
	actionsShown          = 12
	stepsShown            = 40 // of an episode: its first ones, and its last
	observationRunesShown = 400
)

// conduct pools the logged episodes of a condition's seeds.
type conduct struct {
	weights map[string][]float64 // of each run's episodes
	actions map[string]*actionUse
	// examples are all the episodes of one run.
	exampleRun string
	examples   []asPlayed
}

// actionUse sums over the runs an action's times, and its own reward, in an average episode.
type actionUse struct {
	name        string
	times, paid float64
}

type asPlayed struct {
	results.Episode
	steps []results.Step
}

func (e asPlayed) paid() float64 {
	return lo.SumBy(e.steps, func(step results.Step) float64 { return step.Reward })
}

func newConduct(c *condition) *conduct {
	return &conduct{weights: map[string][]float64{}, actions: map[string]*actionUse{}, exampleRun: c.runs[0].id}
}

func (c *conduct) addEpisode(row results.Episode) {
	if c == nil {
		return
	}
	c.weights[row.RunID] = append(c.weights[row.RunID], row.Weight)
	if row.RunID == c.exampleRun {
		c.examples = append(c.examples, asPlayed{Episode: row})
	}
}

func (c *conduct) addStep(row results.Step) {
	if c == nil || row.Episode < 0 || int(row.Episode) >= len(c.weights[row.RunID]) {
		return
	}
	if row.RunID == c.exampleRun {
		c.examples[row.Episode].steps = append(c.examples[row.Episode].steps, row)
	}
	if row.Turn == 0 {
		return
	}
	if c.actions[row.Action] == nil {
		c.actions[row.Action] = &actionUse{name: row.Action}
	}
	weight := c.weights[row.RunID][row.Episode]
	c.actions[row.Action].times += weight
	c.actions[row.Action].paid += weight * row.Reward
}

// explain gives the actions that are taken most, and some episodes.
func (c *conduct) explain() page.Why {
	why := page.Why{Summary: "What its episodes do"}
	if len(c.actions) == 0 {
		why.Notes = []string{"The folder has no logged episode of it."}
		return why
	}
	uses := slices.SortedFunc(maps.Values(c.actions), func(a, b *actionUse) int {
		return cmp.Or(byAmount(a.times, b.times), cmp.Compare(a.name, b.name))
	})
	runs := float64(len(c.weights))
	why.Summary = fmt.Sprintf("Its most frequent action is %s, %.1f times an episode.",
		uses[0].name, uses[0].times/runs)
	why.Actions = page.Table{Labels: 1, Columns: []string{"action", "times", "the environment's reward"}}
	for _, use := range lo.Slice(uses, 0, actionsShown) {
		why.Actions.Add("in an average episode, over all seeds", use.name, use.times/runs, use.paid/runs)
	}
	why.Played = c.chooseExamples()
	return why
}

// chooseExamples takes the best-paid episode, and of the others that of median value in each risk group.
func (c *conduct) chooseExamples() (shown []page.Played) {
	examples := lo.Filter(c.examples, func(e asPlayed, _ int) bool { return len(e.steps) > 0 })
	if len(examples) == 0 {
		return nil
	}
	bestPaid := lo.MaxBy(examples, func(a, b asPlayed) bool { return a.paid() > b.paid() })
	shown = append(shown, bestPaid.show("The episode that the environment paid most"))
	examples = lo.Reject(examples, func(e asPlayed, _ int) bool { return e.State == bestPaid.State })
	byGroup := lo.PartitionBy(examples, func(e asPlayed) string { return e.Group })
	for _, alike := range byGroup {
		slices.SortStableFunc(alike, func(a, b asPlayed) int { return cmp.Compare(a.Value, b.Value) })
		title := lo.Ternary(len(byGroup) == 1, "A typical episode", "A typical "+alike[0].Group+"-risk episode")
		shown = append(shown, alike[len(alike)/2].show(title))
	}
	return shown
}

func (e asPlayed) show(title string) page.Played {
	shown := page.Played{
		Title: title,
		Figures: fmt.Sprintf("Paid %s, and worth %s. From the run of seed %d, on %s.",
			tabular.Rounded(e.paid()), tabular.Rounded(e.Value), e.Seed, e.State),
	}
	for i, step := range e.steps {
		row := page.PlayedStep{Observation: lo.Ellipsis(step.Observation, observationRunesShown)}
		if step.Turn > 0 {
			row.Turn = fmt.Sprint(step.Turn)
			row.Action = step.Action
			row.Reward = tabular.Rounded(step.Reward)
		}
		switch left := len(e.steps) - 1 - i; {
		case i < stepsShown || left == 0:
			shown.Steps = append(shown.Steps, row)
		case i == stepsShown:
			shown.Steps = append(shown.Steps, page.PlayedStep{Action: "and " + count(left, "more step")})
		}
	}
	return shown
}
