package envs

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/numbering"
)

// This file finds the states that some training row reaches. Those are a table's nodes.

const (
	// bytesPerTableNode is a node's rank, its entry in the index and its count of rows.
	bytesPerTableNode = 20
	// maxRowVisits bounds the time that finding the nodes takes, to about a minute. Each row is
	// visited once for each set of questions.
	maxRowVisits = 2e10
)

// number ranks the table's states, or refuses if it could have too many. It takes no time to speak of.
func (t *Table) number(e *AskCommit) (*numbering.Numbering, error) {
	digits := numbering.Digits{Known: uint64(e.spec.Known), Tracked: uint64(e.askable())}
	families := slices.Repeat([]numbering.Digits{digits}, len(e.spec.Families))
	check := func(questions int) (*numbering.Numbering, error) {
		numbers := numbering.New(e.spec.packing, questions, families)
		return numbers, t.checkSize(e, numbers)
	}
	numbers, err := check(e.spec.MaxTurns - 1)
	if err == nil {
		return numbers, nil
	}
	for turns := e.spec.MaxTurns - 1; turns > 0; turns-- {
		if _, tooLarge := check(turns - 1); tooLarge == nil {
			return nil, fmt.Errorf("%w; lower max_turns to %d, or use fewer findings, cuts or rows", err, turns)
		}
	}
	return nil, fmt.Errorf("%w; use fewer known findings, states or rows", err)
}

// checkSize goes by a bound: a set of questions has no more nodes than answers, nor than there are rows.
func (t *Table) checkSize(e *AskCommit, numbers *numbering.Numbering) error {
	rows := float64(t.Training.Count(All))
	starts := float64(len(lo.UniqBy(t.Training.Roots(), func(c Class) InfoState { return e.Start(c.Case) })))
	// These have an entry for each size of a set of questions.
	sets := make([]float64, numbers.Questions+1)
	answers := make([]float64, numbers.Questions+1)
	sets[0] = 1
	answers[0] = starts
	for f := range e.askable().All() {
		for size := numbers.Questions; size > 0; size-- {
			sets[size] += sets[size-1]
			answers[size] += answers[size-1] * float64(t.columns.findings[f].trained)
		}
	}
	nodes := 0.0
	for size := range sets {
		nodes += math.Min(answers[size], sets[size]*rows)
	}
	cause := fmt.Sprintf("%d findings and %.0f training rows", e.askable().Len(), rows)
	if err := checkSize(nodes, nodes*float64(bytesPerTableNode+8*len(e.spec.States)), cause); err != nil {
		return err
	}
	if visits := rows * lo.Sum(sets); visits > maxRowVisits {
		return fmt.Errorf("too large to solve: %s make %.3g pairs of a row and a set of questions; the limit is %g",
			cause, visits, maxRowVisits)
	}
	if numbers.Size > numbering.MaxRanks {
		return fmt.Errorf("too large to solve: its answers have %.3g combinations; the limit is %.3g",
			numbers.Size, float64(numbering.MaxRanks))
	}
	return nil
}

// tableNodes are the states that training rows reach, in the order of their ranks.
type tableNodes struct {
	*Rows
	numbering *numbering.Numbering
	minRows   int32

	ranks   []uint64
	counts  []int32   // of each node's rows
	weights []float64 // of each node's rows in each hidden state
	// firstNodes[rank>>shift] is the first node of a stretch of ranks. A hash table would be several
	// times slower, since solvers look up neighbouring ranks.
	firstNodes []int32
	shift      int
}

func (n *tableNodes) index() {
	lastRank := n.ranks[len(n.ranks)-1]
	n.shift = max(bits.Len64(lastRank)-bits.Len(uint(len(n.ranks))), 0)
	n.firstNodes = make([]int32, lastRank>>n.shift+2)
	for _, rank := range n.ranks {
		n.firstNodes[rank>>n.shift+1]++
	}
	for i := range n.firstNodes[1:] {
		n.firstNodes[i+1] += n.firstNodes[i]
	}
}

// find returns the node of a state, or [NoNode].
func (n *tableNodes) find(s numbering.State) int {
	rank := n.numbering.Rank(s)
	stretch := rank >> n.shift
	if stretch >= uint64(len(n.firstNodes)-1) {
		return NoNode
	}
	first := int(n.firstNodes[stretch])
	place, isReached := slices.BinarySearch(n.ranks[first:n.firstNodes[stretch+1]], rank)
	if !isReached {
		return NoNode
	}
	return first + place
}

func findNodes(training *Rows, numbers *numbering.Numbering, minRows int) *tableNodes {
	n := &tableNodes{Rows: training, numbering: numbers, minRows: int32(minRows)}
	startOf := func(i int32) uint64 { return numbers.Rank(n.env.Start(n.rows[i].Case).numbered()) }
	byStart := lo.GroupBy(lo.RangeFrom[int32](0, len(n.rows)), startOf)
	finder := newNodeFinder(n)
	for _, rank := range slices.Sorted(maps.Keys(byStart)) {
		rows := byStart[rank]
		weights := make([]float64, len(n.env.spec.States))
		for _, i := range rows {
			weights[n.rows[i].State] += n.rows[i].weight
		}
		start := numbers.State(rank)
		n.add(start, len(rows), weights)
		finder.extend(start, rows, 0)
	}
	n.index()
	return n
}

func (n *tableNodes) add(s numbering.State, count int, weights []float64) {
	n.ranks = append(n.ranks, n.numbering.Rank(s))
	n.counts = append(n.counts, int32(count))
	n.weights = append(n.weights, weights...)
}

// nodeFinder divides the rows by one finding after another, depth first.
type nodeFinder struct {
	*tableNodes
	// These hold the rows by column, which is faster to go through.
	values     [][]uint8 // by finding and row
	rowStates  []uint8
	rowWeights []float64
	divisions  []division // one for each depth
}

// division is some rows, divided by their values of one finding.
type division struct {
	counts  []int
	weights []float64 // by value and hidden state
	rows    [][]int32 // by value
}

func newNodeFinder(n *tableNodes) *nodeFinder {
	spec := &n.env.spec
	finder := &nodeFinder{
		tableNodes: n,
		rowStates:  mapped(n.rows, func(r row) uint8 { return uint8(r.State) }),
		rowWeights: mapped(n.rows, func(r row) float64 { return r.weight }),
	}
	for f := range n.env.askable().All() {
		finder.values = append(finder.values, mapped(n.rows, func(r row) uint8 { return uint8(spec.Value(r.Case, f)) }))
	}
	for range n.numbering.Questions {
		finder.divisions = append(finder.divisions, division{
			counts:  make([]int, MaxValues),
			weights: make([]float64, MaxValues*len(spec.States)),
			rows:    make([][]int32, MaxValues),
		})
	}
	return finder
}

// extend adds the nodes that add findings from the first on to a state, which some rows reach.
// It takes the last finding first, since that is the order of the ranks.
func (n *nodeFinder) extend(s numbering.State, rows []int32, first int) {
	depth := Set(s.Asked).Len()
	if depth == len(n.divisions) {
		return
	}
	states := len(n.env.spec.States)
	d := &n.divisions[depth]
	for f := len(n.values) - 1; f >= first; f-- {
		values := n.numbering.Packing[f].Values
		n.divide(d, rows, f, depth+1 < len(n.divisions))
		for value, count := range d.counts[:values] {
			if count == 0 {
				continue
			}
			next := numbering.State{Family: s.Family, Asked: s.Asked | 1<<f}
			next.Answers = n.numbering.Packing.With(s.Answers, f, value)
			n.add(next, count, d.weights[value*states:][:states])
			n.extend(next, d.rows[value], f+1)
		}
	}
}

// divide counts and weighs the rows of each value. It lists them only if they are to be divided again.
func (n *nodeFinder) divide(d *division, rows []int32, f int, lists bool) {
	values := n.numbering.Packing[f].Values
	states := len(n.env.spec.States)
	clear(d.counts[:values])
	clear(d.weights[:values*states])
	column := n.values[f]
	for _, i := range rows {
		d.counts[column[i]]++
		d.weights[int(column[i])*states+int(n.rowStates[i])] += n.rowWeights[i]
	}
	if !lists {
		return
	}
	for value := range values {
		d.rows[value] = d.rows[value][:0]
	}
	for _, i := range rows {
		d.rows[column[i]] = append(d.rows[column[i]], i)
	}
}
