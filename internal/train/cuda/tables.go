package cuda

import (
	"fmt"
	"slices"
	"sync"

	"github.com/rewardlab/rewardlab/envs"
	"github.com/rewardlab/rewardlab/internal/base/cores"
	"github.com/rewardlab/rewardlab/internal/base/numbering"
	"github.com/rewardlab/rewardlab/internal/train/teacher"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/rewards"
)

// maxTableBytes bounds a table before its equal rows are merged.
const maxTableBytes = 4 << 30

// Table is a function of the information state, to be tabulated on first use.
type Table struct {
	graph   envs.Graph
	numbers *numbering.Numbering
	ranks   []uint64 // of the nodes, unless every rank is one
	width   int
	// newFiller returns a function that fills a node's row. Each goroutine gets its own.
	newFiller func() func(s envs.InfoState, actions envs.Set, row []float64)

	// These are set for a term.
	columns      []int32
	outcomes     []int // from firstOutcomes
	hidden       envs.Set
	hiddenValues int // the combinations of those findings

	once   sync.Once
	rows   []int32
	values []float64
	err    error
}

// newTable takes the graph of an [envs.Interview].
func newTable(graph envs.Graph) *Table {
	t := &Table{graph: graph}
	t.numbers, t.ranks = graph.(numbering.Numbered).Ranks()
	return t
}

func (t *Table) checkSize() error {
	bytes := float64(t.graph.Len()) * float64(t.width) * 8
	if bytes > maxTableBytes {
		return fmt.Errorf("its table of %d information states would take %.1f GiB; the limit is %d GiB",
			t.graph.Len(), bytes/(1<<30), maxTableBytes>>30)
	}
	return nil
}

// OracleTable describes the table that the field environment.Oracle documents.
func OracleTable(env envs.Interview, oracle *oracles.Oracle) (*Table, error) {
	questions := env.Spec().Questions()
	t := newTable(oracle.Graph())
	commits := len(env.Utilities()[0])
	t.width = 1 + 2*commits
	t.newFiller = func() func(envs.InfoState, envs.Set, []float64) {
		return func(s envs.InfoState, _ envs.Set, row []float64) {
			row[0] = float64(oracle.Action(s))
			for action := range commits {
				if oracle.Unsupported(s, action) {
					row[1+action] = 1
				}
			}
			teacher.AppendNoviceOdds(row[:1+commits], oracle.Task, env.Legal(s)&^questions, s)
		}
	}
	return t, t.checkSize()
}

// TermTable describes a term's reward for every transition that can occur.
func TermTable(env envs.Interview, reward rewards.Term) (*Table, error) {
	graph, err := env.Graph(reward.Reads)
	if err != nil {
		return nil, err
	}
	t := newTable(graph)
	spec := env.Spec()
	t.hidden = reward.Reads.Hidden
	t.hiddenValues = int(min(spec.Combinations(t.hidden), maxTableBytes))
	t.outcomes = firstOutcomes(spec)
	for family := range spec.Families {
		t.columns = append(t.columns, t.columnsOf(env, family)...)
	}
	t.width = max(int(slices.Max(t.columns)+1), len(env.Utilities()[0])) * len(spec.States) * t.hiddenValues
	t.newFiller = func() func(envs.InfoState, envs.Set, []float64) {
		var posterior, outcomes []envs.Class
		step := new(envs.Transition)
		return func(s envs.InfoState, actions envs.Set, row []float64) {
			posterior = graph.Posterior(posterior[:0], s)
			step.From = s
			if envs.TableOf(env) != nil { // A policy may ask where the oracle has too few rows to.
				actions = env.Legal(s)
			}
			for step.Action = range actions.All() {
				outcomes = graph.Split(outcomes[:0], posterior, s, step.Action)
				for i := range outcomes {
					step.Case = outcomes[i].Case
					env.Step(step)
					row[t.index(spec, step)] = reward.Reward(step)
				}
			}
		}
	}
	return t, t.checkSize()
}

// columnsOf returns the column of each outcome in a family. Questions that lead to the same node are
// alike, and share theirs.
func (t *Table) columnsOf(env envs.Interview, family int) []int32 {
	spec := env.Spec()
	columns := make([]int32, t.outcomes[len(spec.Findings)])
	commits := len(env.Utilities()[0])
	var distinct []uint64
	for question := range (env.Legal(envs.InfoState{}) & spec.Questions()).All() {
		f := spec.Actions[question].Finding
		for value := range spec.Values(f) {
			answers := t.numbers.Packing.With(numbering.Answers{}, f, value)
			rank := t.numbers.Rank(numbering.State{Family: family, Asked: 1 << f, Answers: answers})
			if !slices.Contains(distinct, rank) {
				distinct = append(distinct, rank)
			}
			columns[t.outcomes[f]+value] = int32(commits + slices.Index(distinct, rank))
		}
	}
	return columns
}

// index places a transition in a term's row, as `each_payment` in score.cuh does.
func (t *Table) index(spec *envs.Spec, step *envs.Transition) int {
	c := &step.Case
	column := step.Action
	action := &spec.Actions[step.Action]
	if action.Role == envs.Question {
		outcome := t.outcomes[action.Finding] + spec.Value(*c, action.Finding)
		column = int(t.columns[c.Family*t.outcomes[len(spec.Findings)]+outcome])
	}
	return (column*len(spec.States)+c.State)*t.hiddenValues + spec.Combination(*c, t.hidden)
}

// Compile fills the table, once, on so many cores.
func (t *Table) Compile(workers int) error {
	t.once.Do(func() {
		const stretch = 2048
		t.rows = make([]int32, t.graph.Len())
		pool := &rowPool{index: map[string]int32{}}
		t.err = cores.ShareAmong(workers, (len(t.rows)+stretch-1)/stretch, func(task int) error {
			t.fill(pool, task*stretch, min((task+1)*stretch, len(t.rows)))
			return nil
		})
		t.values = pool.values
	})
	return t.err
}

func (t *Table) fill(pool *rowPool, first, end int) {
	fill := t.newFiller()
	row := make([]float64, t.width)
	for node := first; node < end; node++ {
		s, actions := t.graph.Visit(node)
		if actions != 0 {
			clear(row)
			fill(s, actions, row)
			t.rows[node] = pool.add(row)
		}
	}
}

// rowPool keeps each distinct row once. Most nodes differ from another only in
// how much noise was asked, which few terms care about.
type rowPool struct {
	mutex  sync.Mutex
	index  map[string]int32
	values []float64
}

func (p *rowPool) add(row []float64) int32 {
	key := bytesOf(row)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	i, known := p.index[string(key)]
	if !known {
		i = int32(len(p.index))
		p.index[string(key)] = i
		p.values = append(p.values, row...)
	}
	return i
}

func (t *Table) upload(m *memory) table {
	var families []digits
	var noise, later []uint64
	for _, family := range t.numbers.Families {
		families = append(families, digits{
			First:      family.First,
			Tracked:    family.Tracked,
			FirstNoise: int32(len(noise)),
			EndNoise:   int32(len(noise) + len(family.Noise)),
		})
		noise = append(noise, family.Noise...)
		later = append(later, family.Later...)
	}
	return table{
		Digits:    upload(m, families),
		Noise:     upload(m, noise),
		Later:     upload(m, later),
		Questions: int32(t.numbers.Questions),
		Listed:    int32(len(t.ranks)),
		Ranks:     upload(m, t.ranks),
		Rows:      upload(m, t.rows),
		Values:    upload(m, t.values),
		Width:     int32(t.width),
	}
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
