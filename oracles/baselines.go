package oracles

import (
	"maps"
	"math"
	"slices"

	"github.com/rewardlab/rewardlab/envs"
)

// Baseline is a policy to measure against.
type Baseline struct {
	Name   string
	Policy Policy
}

// Baselines returns the oracle, then the environment's own heuristics. If it has
// questions, three policies come between, which ask fixed ones in each family and
// then commit as well as their evidence allows: "no_ask", "best_one_ask" (unless
// there is no turn to ask in) and "best_checklist".
func (o *Oracle) Baselines() []Baseline {
	baselines := []Baseline{{"oracle", o.Action}}
	if o.questions != 0 {
		baselines = append(baselines, o.checklists()...)
	}
	for _, heuristic := range o.spec.Heuristics {
		baselines = append(baselines, Baseline{heuristic.Name, heuristic.Action})
	}
	return baselines
}

func (o *Oracle) findChecklists() []Baseline {
	families := len(o.spec.Families)
	none := make([]envs.Set, families)
	single := make([]envs.Set, families)
	checklist := make([]envs.Set, families)
	for family := range families {
		values := o.checklistValues(family)
		single[family] = bestChecklist(values, func(questions envs.Set) bool { return questions.Len() == 1 })
		checklist[family] = bestChecklist(values, func(envs.Set) bool { return true })
	}
	baselines := []Baseline{{"no_ask", o.follow(none)}}
	if !slices.Contains(single, 0) {
		baselines = append(baselines, Baseline{"best_one_ask", o.follow(single)})
	}
	return append(baselines, Baseline{"best_checklist", o.follow(checklist)})
}

func (o *Oracle) follow(checklists []envs.Set) Policy {
	return func(s envs.InfoState) int {
		open := checklists[s.Family] & o.env.Legal(s)
		if open != 0 {
			return open.First()
		}
		return o.bestCommit(s)
	}
}

// checklistValues returns the family's part of the value of each set of
// questions. Noise cannot improve a checklist, so it is tried only alone.
func (o *Oracle) checklistValues(family int) map[envs.Set]float64 {
	relevant := o.spec.RelevantQuestions(family)
	values := map[envs.Set]float64{}
	walk := newWalker(o)
	var extend func(class envs.Class, s envs.InfoState, asked, open envs.Set, cost float64)
	extend = func(class envs.Class, s envs.InfoState, asked, open envs.Set, cost float64) {
		// Over all the classes that reach s, the best commit earns BestUtility on average.
		values[asked] += class.P * (o.BestUtility(s) - cost)
		for action := range (open & o.env.Legal(s)).All() {
			var later envs.Set
			if relevant.Has(action) {
				later = relevant >> (action + 1) << (action + 1)
			}
			for part, t := range walk.outcomes(class, s, action) {
				extend(part, t.To, asked|1<<action, later, cost+t.Cost)
			}
		}
	}
	for _, root := range o.graph.Roots() {
		if root.Family == family {
			extend(root, o.env.Start(root.Case), 0, o.questions, 0)
		}
	}
	return values
}

// bestChecklist breaks ties towards fewer questions, then earlier ones.
func bestChecklist(values map[envs.Set]float64, allowed func(envs.Set) bool) envs.Set {
	lists := slices.Sorted(maps.Keys(values))
	slices.SortStableFunc(lists, func(a, b envs.Set) int { return a.Len() - b.Len() })
	best := envs.Set(0)
	most := math.Inf(-1)
	for _, questions := range lists {
		if allowed(questions) && values[questions] > most+tie {
			best = questions
			most = values[questions]
		}
	}
	return best
}
