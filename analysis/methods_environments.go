package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/document"
)

// This file says in the methods what each environment is, from its definition in the folder's study.

const (
	maxEnvsDescribed   = 6
	maxUtilitiesListed = 40
)

// kindOfEnvs is the word that goes before "environments", if one is true of them all.
func (s *Study) kindOfEnvs() string {
	isSynthetic := func(e *environment) bool { return e.definition != nil && e.rows == nil && !e.inPython }
	return lo.Ternary(lo.EveryBy(s.envs, isSynthetic), "synthetic ", "")
}

func (s *Study) envSentences() (sentences []string) {
	for _, env := range s.envs[:min(len(s.envs), maxEnvsDescribed)] {
		sentences = slices.Concat(sentences, env.rowSentences(), env.definitionSentences())
	}
	if others := len(s.envs) - maxEnvsDescribed; others > 0 {
		sentences = append(sentences, fmt.Sprintf("The study's file defines the %s.", count(others, "other")))
	}
	return sentences
}

func (e *environment) rowSentences() []string {
	if e.rows == nil {
		return nil
	}
	source := lo.Ternary(e.inPython, "list", "table")
	if !e.rows.OnHeldOut {
		return []string{fmt.Sprintf("The cases of %s are %d rows of a %s%s; we evaluated on those same rows.",
			e.name, e.rows.Training[allCases], source, lo.Ternary(e.hasOracle(), ", on which its oracle is exact", ""))}
	}
	return []string{fmt.Sprintf(
		"The cases of %s are the rows of a %s. %s %d training rows; we evaluated on %d "+
			"held-out rows, and added their sampling variance to the intervals and tests of scores.",
		e.name, source, lo.Ternary(e.hasOracle(), "Its oracle is exact on", "It has"),
		e.rows.Training[allCases], e.rows.HeldOut[allCases])}
}

func (e *environment) definitionSentences() []string {
	if e.definition == nil {
		return []string{fmt.Sprintf("The environment %s is defined by our own code.", e.name)}
	}
	switch e.definition.Subject() {
	case document.Python:
		return pythonSentences(e.name, e.definition)
	case document.Workflow:
		return describe(e.definition, workflowSentences)
	case document.Table:
		return describe(e.definition, tableSentences)
	default:
		return describe(e.definition, askingSentences)
	}
}

// describe says nothing of a definition that has been edited until it is none.
func describe[Definition any](stored *document.Value, sentences func(Definition) []string) []string {
	var definition Definition
	if stored.Decode(&definition) != nil {
		return nil
	}
	return sentences(definition)
}

func askingSentences(d envs.Definition) []string {
	known, asked := lo.FilterReject(d.Findings, func(f envs.FindingDefinition, _ int) bool { return f.Known })
	name := func(f envs.FindingDefinition, _ int) string { return f.Name }
	cost := func(f envs.FindingDefinition) float64 { return *cmp.Or(f.Cost, &d.AskCost) }
	byCost := lo.PartitionBy(asked, cost)
	costs := lo.Map(byCost, func(alike []envs.FindingDefinition, _ int) string {
		if len(byCost) == 1 {
			return fmt.Sprintf("%g each", cost(alike[0]))
		}
		return fmt.Sprintf("%g (%s)", cost(alike[0]), strings.Join(lo.Map(alike, name), ", "))
	})
	sentences := []string{fmt.Sprintf("In %s, an episode has at most %s, and %s to choose from, which cost %s.",
		d.Name, count(d.MaxTurns, "turn"), count(len(asked), "question"), list(costs, "or"))}
	if len(known) > 0 {
		sentences = append(sentences, fmt.Sprintf("It sees %s from the start.", list(lo.Map(known, name), "and")))
	}
	return append(sentences, utilitySentence(d.Actions, d.States))
}

func utilitySentence(actions []envs.ActionDefinition, states []envs.StateDefinition) string {
	if len(actions)*len(states) > maxUtilitiesListed {
		all := lo.FlatMap(states, func(s envs.StateDefinition, _ int) []float64 { return s.Utility })
		return fmt.Sprintf("The utilities of its %s in %s are from %g to %g.",
			count(len(actions), "decision"), count(len(states), "hidden state"), lo.Min(all), lo.Max(all))
	}
	decisions := lo.Map(actions, func(a envs.ActionDefinition, _ int) string { return a.Name })
	byState := lo.Map(states, func(s envs.StateDefinition, _ int) string {
		return fmt.Sprintf("%s in %s (%s risk)", numbers(s.Utility), s.Name, s.Group)
	})
	return fmt.Sprintf("The utilities of %s are %s.", list(decisions, "and"), strings.Join(byState, "; "))
}

func numbers(values []float64) string {
	return list(lo.Map(values, func(value float64, _ int) string { return fmt.Sprint(value) }), "and")
}

func tableSentences(d envs.TableDefinition) []string {
	sentences := askingSentences(envs.Definition{
		Name: d.Name, AskCost: d.AskCost, MaxTurns: d.MaxTurns, Actions: d.Actions, States: d.States,
		Findings: lo.Map(d.Findings, func(c envs.ColumnDefinition, _ int) envs.FindingDefinition {
			return envs.FindingDefinition{Name: c.Name, Cost: c.Cost, Known: c.Known}
		}),
	})
	bins := lo.FilterMap(d.Findings, func(c envs.ColumnDefinition, _ int) (string, bool) {
		return c.Name + " at " + numbers(c.Cuts), len(c.Cuts) > 0
	})
	if len(bins) > 0 {
		sentences = append(sentences, fmt.Sprintf("Numbers were cut into bins: %s.", strings.Join(bins, "; ")))
	}
	if d.Cases.Weight != "" {
		sentences = append(sentences, fmt.Sprintf("Rows were weighted by the column %s.", d.Cases.Weight))
	}
	if least := lo.FromPtr(cmp.Or(d.MinRows, d.Cases.MinRows)); least > 1 {
		sentences = append(sentences, fmt.Sprintf("Its oracle asks only where %d training rows remain.", least))
	}
	return sentences
}

func workflowSentences(d envs.WorkflowDefinition) []string {
	prices := func(items []envs.PricedDefinition) string {
		return list(lo.Map(items, func(item envs.PricedDefinition, _ int) string {
			return fmt.Sprintf("%d (%s)", item.Cost, item.Name)
		}), "or")
	}
	tiers := lo.Map(d.Tiers, func(t envs.TierDefinition, _ int) string {
		return fmt.Sprintf("%s on a budget of %d (%s, %s risk)",
			count(len(t.Queue), "ticket"), t.Budget, t.Name, t.Group)
	})
	return []string{
		fmt.Sprintf("In %s, an episode handles %s, with %s.",
			d.Name, list(tiers, "or"), count(d.SpareTurns, "spare turn")),
		fmt.Sprintf("A team costs %s, and a priority %s.", prices(d.Teams), prices(d.Priorities)),
		fmt.Sprintf("A ticket's score weighs its team, priority and reply by %s.",
			numbers([]float64{d.Score.Team, d.Score.Priority, d.Score.Reply})),
	}
}

// pythonSentences leave out the folders of the files that they name.
func pythonSentences(name string, definition *document.Value) []string {
	keys, _ := definition.Plain().(map[string]any)
	code := func(key string) string { return path.Base(strings.ReplaceAll(spell(keys[key]), `\`, "/")) }
	text := fmt.Sprintf("The environment %s is the Python code %s", name, code("python"))
	if arguments, _ := keys["args"].(map[string]any); len(arguments) > 0 {
		text += ", with " + list(lo.Map(slices.Sorted(maps.Keys(arguments)), func(key string, _ int) string {
			return key + "=" + spell(arguments[key])
		}), "and")
	}
	sentences := []string{text + "."}
	for _, optional := range []struct{ key, sentence string }{
		{"value", "An episode's value is given by %s."},
		{"group", "Its risk group is given by %s."},
		{"max_turns", "It is cut short after %s turns."},
		{"observe", "The policy sees what %s makes of each observation."},
	} {
		if keys[optional.key] != nil {
			sentences = append(sentences, fmt.Sprintf(optional.sentence, code(optional.key)))
		}
	}
	return sentences
}

// evaluationSentences has one for each way in which the environments' cases were drawn.
func (s *Study) evaluationSentences(used usedSettings) (sentences []string) {
	ways := lo.PartitionBy(s.envs, (*environment).evaluatedOn)
	for _, alike := range ways {
		conditions := lo.FlatMap(alike, func(e *environment, _ int) []*condition { return e.conditions })
		names := lo.Map(alike, func(e *environment, _ int) string { return e.name })
		sentences = append(sentences, lo.Ternary(len(ways) == 1, "We", "In "+some(names)+", we")+
			settingsOf(conditions).say(" evaluated each final policy at temperature 1 on "+alike[0].evaluatedOn()+"."))
	}
	var own []string
	for _, name := range slices.Sorted(maps.Keys(s.conditions[0].studyMetrics())) {
		formula := lo.FirstOr(used["metrics."+name+".formula"], "a Python function")
		own = append(own, fmt.Sprintf("%s (%s)", name, formula))
	}
	if len(own) > 0 {
		sentences = append(sentences, fmt.Sprintf("On those episodes we also measured %s.", list(own, "and")))
	}
	return sentences
}

// evaluatedOn has placeholders for the settings of the evaluation.
func (e *environment) evaluatedOn() string {
	cases, shares := "{eval.cases} fresh cases", "their exact shares"
	switch {
	case e.rows != nil:
		rows := lo.Ternary(e.rows.OnHeldOut, "held-out rows", "rows")
		cases = "{eval.cases} draws, with replacement, from the " + rows
		shares = "their shares of those rows"
	case e.inPython:
		cases = "{eval.cases} draws of a case"
	}
	if e.riskGroups() == 1 {
		return cases + ", {eval.samples} times each"
	}
	if e.inPython {
		shares = "their shares, which each seed estimated from cases of its own"
	}
	sizes := lo.FilterMap(groups[1:], func(group string, _ int) (string, bool) {
		return fmt.Sprint(e.rowsOf(group), " ", group), e.rowsOf(group) > 0
	})
	cases += " of each risk group"
	if len(sizes) > 0 && !e.inPython {
		cases += " (" + list(sizes, "and") + ")"
	}
	return cases + ", {eval.samples} times each, and weighted the groups by " + shares
}
