package oracles

import (
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/cores"
)

// Baseline is a policy to measure against.
type Baseline struct {
	Name   string
	Policy Policy
}

// Baselines returns the oracle, then the environment's own heuristics. If it has
// questions, and a commit is always open, three policies come between, which ask fixed ones in each family and
// then commit as well as their evidence allows: "no_ask", "best_one_ask" (unless
// there is no turn to ask in) and "best_checklist".
func (o *Oracle) Baselines() []Baseline {
	baselines := []Baseline{{"oracle", o.Action}}
	if o.NoAsk() != nil {
		baselines = append(baselines, o.checklists()...)
	}
	for _, heuristic := range o.spec.Heuristics {
		baselines = append(baselines, Baseline{heuristic.Name, heuristic.Action})
	}
	return baselines
}

// NoAsk returns the baseline "no_ask", or nil if there is none. Unlike [Oracle.Baselines], it
// searches for no checklist.
func (o *Oracle) NoAsk() Policy {
	if o.questions == 0 || o.mayForceQuestion() {
		return nil
	}
	return o.bestCommit
}

// mayForceQuestion reports whether some state has nothing open but questions.
func (o *Oracle) mayForceQuestion() bool {
	return o.hasUnusualState(func(_ envs.InfoState, actions envs.Set) bool {
		return actions != 0 && actions&^o.questions == 0
	})
}

func (o *Oracle) findChecklists() []Baseline {
	families := len(o.spec.Families)
	single := make([]envs.Set, families)
	checklist := make([]envs.Set, families)
	for family := range families {
		values := o.checklistValues(family)
		single[family] = bestChecklist(values, func(questions envs.Set) bool { return questions.Len() == 1 })
		checklist[family] = bestChecklist(values, func(envs.Set) bool { return true })
	}
	baselines := []Baseline{{"no_ask", o.bestCommit}}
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
	roots := lo.Filter(o.graph.Roots(), func(root envs.Class, _ int) bool { return root.Family == family })
	// The sets are shared out by their first question, and then by their second or the lack of one.
	beginnings := []checklistPart{{}}
	for first := range o.questions.All() {
		later := o.laterQuestions(family, first)
		beginnings = append(beginnings, checklistPart{questions: 1 << first})
		for second := range later.All() {
			beginnings = append(beginnings, checklistPart{1<<first | 1<<second, o.laterQuestions(family, second)})
		}
	}
	parts := make([]map[envs.Set]float64, len(beginnings))
	searches := sync.Pool{New: func() any { return &checklistSearch{walker: newWalker(o.training)} }}
	lo.Must0(cores.Share(len(parts), func(i int) error {
		search := searches.Get().(*checklistSearch)
		defer searches.Put(search)
		parts[i] = search.valuesOf(roots, beginnings[i])
		return nil
	}))
	return lo.Assign(parts...)
}

// laterQuestions returns those that may follow a question in a checklist.
func (o *Oracle) laterQuestions(family, question int) envs.Set {
	relevant := o.spec.RelevantQuestions(family)
	if !relevant.Has(question) {
		return 0
	}
	return relevant >> (question + 1) << (question + 1)
}

// checklistPart is the checklists that have some questions, and any of some later ones.
type checklistPart struct{ questions, later envs.Set }

// checklistSearch finds the values of checklists, one question after another.
type checklistSearch struct {
	*walker
	values map[envs.Set]float64
	// frontiers has, for each number of questions, where the cases stand after those of the checklist in hand.
	frontiers [envs.MaxActions + 1][]standing
}

type standing struct {
	class envs.Class
	state envs.InfoState
	cost  float64
}

func (c *checklistSearch) valuesOf(roots []envs.Class, part checklistPart) map[envs.Set]float64 {
	c.values = map[envs.Set]float64{}
	c.frontiers[0] = c.frontiers[0][:0]
	for _, root := range roots {
		c.frontiers[0] = append(c.frontiers[0], standing{class: root, state: c.env.Start(root.Case)})
	}
	for asked, question := range slices.Collect(part.questions.All()) {
		c.ask(asked, question)
	}
	c.extend(part.questions, part.later)
	return c.values
}

// extend values the checklist in hand, and then each that adds some later questions to it.
func (c *checklistSearch) extend(questions, later envs.Set) {
	frontier := c.frontiers[questions.Len()]
	if len(frontier) == 0 {
		return
	}
	value := 0.0
	for i := range frontier {
		// Over all the classes that reach a state, the best commit earns BestUtility on average.
		value += frontier[i].class.P * (c.BestUtility(frontier[i].state) - frontier[i].cost)
	}
	c.values[questions] = value
	for question := range later.All() {
		later &^= 1 << question
		c.ask(questions.Len(), question)
		c.extend(questions|1<<question, later)
	}
}

// ask makes the next frontier, from that after so many questions.
func (c *checklistSearch) ask(asked, question int) {
	next := c.frontiers[asked+1][:0]
	for _, from := range c.frontiers[asked] {
		if !c.env.Legal(from.state).Has(question) {
			continue
		}
		for part, t := range c.outcomes(from.class, from.state, question) {
			next = append(next, standing{class: part, state: t.To, cost: from.cost + t.Cost})
		}
	}
	c.frontiers[asked+1] = next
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
