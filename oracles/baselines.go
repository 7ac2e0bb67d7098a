package oracles

import (
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/cores"
	"github.com/rewardlab/rewardlab/results"
)

// Baseline is a policy to measure against.
type Baseline struct {
	Name   string
	Policy envs.Policy
}

// Baselines returns any oracle, then the environment's own heuristics. If it has
// questions, and a commit is always open, three policies come between, which ask fixed ones in each family and
// then commit as well as their evidence allows: "no_ask", "best_one_ask" (unless
// there is no turn to ask in) and, where there is an oracle, "best_checklist".
func (t *Task) Baselines() []Baseline {
	var baselines []Baseline
	if oracle := t.oracleIfAny(); oracle != nil {
		baselines = append(baselines, Baseline{results.Oracle, oracle.Action})
	}
	if t.NoAsk() != nil {
		baselines = append(baselines, t.checklists()...)
	}
	for _, heuristic := range t.spec.Heuristics {
		baselines = append(baselines, Baseline{heuristic.Name, heuristic.Action})
	}
	return baselines
}

// NoAsk returns the baseline "no_ask", or nil if there is none. Unlike [Task.Baselines], it
// searches for no checklist.
func (t *Task) NoAsk() envs.Policy {
	if t.questions == 0 || t.mayForceQuestion() {
		return nil
	}
	return t.bestCommit
}

// mayForceQuestion reports whether some state has nothing open but questions.
func (t *Task) mayForceQuestion() bool {
	return t.hasUnusualState(func(_ envs.InfoState, actions envs.Set) bool {
		return actions != 0 && actions&^t.questions == 0
	})
}

func (t *Task) findChecklists() []Baseline {
	if !t.CanWalk() {
		return nil
	}
	families := len(t.spec.Families)
	single := make([]envs.Set, families)
	checklist := make([]envs.Set, families)
	for family := range families {
		values := t.checklistValues(family)
		single[family] = bestChecklist(values, func(questions envs.Set) bool { return questions.Len() == 1 })
		checklist[family] = bestChecklist(values, func(envs.Set) bool { return true })
	}
	baselines := []Baseline{{"no_ask", t.bestCommit}}
	if !slices.Contains(single, 0) {
		baselines = append(baselines, Baseline{"best_one_ask", t.follow(single)})
	}
	if !t.HasOracle() {
		return baselines
	}
	return append(baselines, Baseline{"best_checklist", t.follow(checklist)})
}

func (t *Task) follow(checklists []envs.Set) envs.Policy {
	return func(s envs.InfoState) int {
		open := checklists[s.Family] & t.env.Legal(s)
		if open != 0 {
			return open.First()
		}
		return t.bestCommit(s)
	}
}

// checklistValues returns the family's part of the value of each set of
// questions. Noise cannot improve a checklist, so it is tried only alone.
func (t *Task) checklistValues(family int) map[envs.Set]float64 {
	roots := lo.Filter(t.roots, func(root envs.Class, _ int) bool { return root.Family == family })
	// The sets are shared out by their first question, and then by their second or the lack of one.
	beginnings := []checklistPart{{}}
	for first := range t.questions.All() {
		later := t.laterQuestions(family, first)
		beginnings = append(beginnings, checklistPart{questions: 1 << first})
		for second := range later.All() {
			beginnings = append(beginnings, checklistPart{1<<first | 1<<second, t.laterQuestions(family, second)})
		}
	}
	parts := make([]map[envs.Set]float64, len(beginnings))
	searches := sync.Pool{New: func() any { return &checklistSearch{walker: newWalker(t.training)} }}
	lo.Must0(cores.Share(len(parts), func(i int) error {
		search := searches.Get().(*checklistSearch)
		defer searches.Put(search)
		parts[i] = search.valuesOf(roots, beginnings[i])
		return nil
	}))
	return lo.Assign(parts...)
}

// laterQuestions returns those that may follow a question in a checklist. Where the environment is too
// large to solve, so are its checklists too many, and none may.
func (t *Task) laterQuestions(family, question int) envs.Set {
	relevant := t.spec.RelevantQuestions(family)
	if !relevant.Has(question) || !t.HasOracle() {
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

// Guide returns the oracle's policy or, without one, that which asks nothing.
func (t *Task) Guide() envs.Policy {
	if oracle := t.oracleIfAny(); oracle != nil {
		return oracle.Action
	}
	return t.bestCommit
}
