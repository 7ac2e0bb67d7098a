package live

import (
	"fmt"
	"strings"

	"github.com/samber/lo"
)

// warnings say what the sample has shown that is no fault, but may not be meant.
func (c *checker) warnings() (warnings []string) {
	name := c.env.Name
	if !c.first.about.HasReward {
		warnings = append(warnings, name+" has no get_reward, so the term env pays nothing; "+
			"give its reward functions as terms, with `signature: trl`")
	}
	values := lo.UniqMap(c.sample, func(t trace, _ int) float64 {
		if c.env.Value == ownReturn {
			return t.paid()
		}
		return t.results[len(t.moves)].value
	})
	if len(values) == 1 && c.env.Value != "" {
		warnings = append(warnings, fmt.Sprintf("the value of %s was %g in all of %d episodes of blind play, "+
			"so training may never find better", name, values[0], len(c.sample)))
	}
	starts := lo.UniqMap(c.sample, func(t trace, _ int) string { return t.results[0].observation })
	if !c.env.Reuse && len(starts) == 1 {
		warnings = append(warnings, "every case of "+name+" began alike; if an object goes through its cases "+
			"from one reset to the next, then under `reuse: false` only the first is played")
	}
	return append(warnings, c.failingTools()...)
}

// failingTools names each call that only ever raised. TRL shows a model the error, and goes on, and so do we.
func (c *checker) failingTools() (warnings []string) {
	errorOf := map[string]string{}
	hasWorked := map[string]bool{}
	for _, t := range c.sample {
		for i, move := range t.moves {
			errorOf[move] = t.results[i+1].observation
			hasWorked[move] = hasWorked[move] || !strings.HasPrefix(errorOf[move], `"{'error': `)
		}
	}
	failing := lo.Filter(c.first.about.Actions, func(move string, _ int) bool {
		return c.first.about.Kind == "TRL" && lo.HasKey(errorOf, move) && !hasWorked[move]
	})
	if len(failing) == 0 {
		return nil
	}
	return []string{fmt.Sprintf(
		"%d of the calls in %s gave an error each time that they were tried, such as %s: %.200s",
		len(failing), c.env.Name, failing[0], errorOf[failing[0]])}
}
