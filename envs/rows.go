package envs

import (
	"cmp"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"
)

// Rows are the training rows of a [Table], or its held-out ones. They have [Chances], which they
// find by intersecting bit sets.
type Rows struct {
	env        *AskCommit
	rows       []row      // by family and state
	starts     []int      // where the rows of each family and state begin, and then where all end
	having     [][]bitSet // the rows that have each value of each finding
	weights    []float64  // of the rows, or nil if they are all alike
	population *Population
}

// bitSet has a bit for each row.
type bitSet []uint64

// indexRows takes rows that are sorted by family and state.
func indexRows(e *AskCommit, rows []row) *Rows {
	spec := &e.spec
	r := &Rows{env: e, rows: rows}
	for family := range spec.Families {
		for state := range spec.States {
			start, _ := slices.BinarySearchFunc(rows, state, func(r row, state int) int {
				return cmp.Or(cmp.Compare(r.Family, family), cmp.Compare(r.State, state))
			})
			r.starts = append(r.starts, start)
		}
	}
	r.starts = append(r.starts, len(rows))
	if slices.ContainsFunc(rows, func(one row) bool { return one.weight != rows[0].weight }) {
		r.weights = mapped(rows, func(one row) float64 { return one.weight })
	}
	for f := range spec.Findings {
		sets := lo.Times(len(spec.Values(f)), func(int) bitSet { return make(bitSet, len(rows)/64+1) })
		for i := range rows {
			sets[spec.Value(rows[i].Case, f)][i/64] |= 1 << (i % 64)
		}
		r.having = append(r.having, sets)
	}
	return r
}

// newRows returns indexed rows that can also be drawn.
func newRows(e *AskCommit, rows []row) *Rows {
	spec := &e.spec
	r := indexRows(e, rows)
	total := lo.SumBy(rows, func(r row) float64 { return r.weight })
	r.population = newPopulation(mapped(rows, func(r row) Class {
		return Class{Case: r.Case, Known: e.askable() | spec.Known, P: r.weight / total}
	}), spec.States)
	return r
}

// Draw returns a random row of a risk group, by weight, and its number among these rows.
func (r *Rows) Draw(group Group, random rand.Source) (c Case, number int) {
	number = r.population.drawClass(group, random)
	return r.population.Classes[number].Case, number
}

func (r *Rows) of(group Group) []Class {
	if group == All {
		return r.population.Classes
	}
	return r.population.Classes[r.population.Bounds[group]:r.population.Bounds[group+1]]
}

// Count returns how many rows are of a risk group.
func (r *Rows) Count(group Group) int { return len(r.of(group)) }

// EffectiveCount returns how many rows of equal weight would give a mean as precise as those of a
// risk group do (Kish, 1965). The group must have rows.
func (r *Rows) EffectiveCount(group Group) float64 {
	sum := lo.SumBy(r.of(group), func(c Class) float64 { return c.P })
	return sum * sum / lo.SumBy(r.of(group), func(c Class) float64 { return c.P * c.P })
}

// words yields the rows of a class, as the number of the first of 64 rows and a bit for each.
func (r *Rows) words(c Case, known Set) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		spec := &r.env.spec
		sets := make([]bitSet, 0, MaxActions)
		for f := range known.All() {
			sets = append(sets, r.having[f][spec.Value(c, f)])
		}
		kind := c.Family*len(spec.States) + c.State
		first, end := r.starts[kind], r.starts[kind+1]
		for w := first / 64; w*64 < end; w++ {
			word := ^uint64(0) << max(first-w*64, 0) & (^uint64(0) >> max(w*64+64-end, 0))
			for _, set := range sets {
				word &= set[w]
			}
			if !yield(w*64, word) {
				return
			}
		}
	}
}

// weigh sums the weights of the rows of a class.
func (r *Rows) weigh(c Case, known Set) (weight float64) {
	count := 0
	for first, word := range r.words(c, known) {
		count += bits.OnesCount64(word)
		for ; word != 0 && r.weights != nil; word &= word - 1 {
			weight += r.weights[first+bits.TrailingZeros64(word)]
		}
	}
	if r.weights == nil && count > 0 {
		return float64(count) * r.rows[0].weight
	}
	return weight
}

// appendClasses appends a class for each state in which some rows agree with a case on its family
// and on some findings. Each has their weight.
func (r *Rows) appendClasses(dst []Class, c Case, known Set) []Class {
	c = c.with(r.env.spec.packing.Only(c.answers(), uint64(known)))
	for c.State = range r.env.spec.States {
		dst = appendClass(dst, c, known, r.weigh(c, known))
	}
	return dst
}

// Roots implements [Chances].
func (r *Rows) Roots() []Class {
	var roots []Class
	for family := range r.env.spec.Families {
		roots = r.appendClasses(roots, Case{Family: family}, 0)
	}
	return splitOnEach(normalised(roots, 0), 0, r.env.spec.Known, r.splitOn)
}

// Posterior implements [Chances]. It appends nothing for a state that none of the rows reaches.
func (r *Rows) Posterior(dst []Class, s InfoState) []Class {
	return normalised(r.appendClasses(dst, s.Seen(), s.Asked|r.env.spec.Known), len(dst))
}

// Split implements [Chances].
func (r *Rows) Split(dst, classes []Class, _ InfoState, action int) []Class {
	if action < r.env.commits {
		return append(dst, classes...)
	}
	return r.splitOn(dst, classes, action-r.env.commits)
}

func (r *Rows) splitOn(dst, classes []Class, f int) []Class {
	spec := &r.env.spec
	weights := make([]float64, len(spec.Values(f)))
	for _, c := range classes {
		if c.Known.Has(f) {
			dst = append(dst, c)
			continue
		}
		for value := range weights {
			weights[value] = r.weigh(spec.WithValue(c.Case, f, value), c.Known|1<<f)
		}
		total := lo.Sum(weights)
		for value, weight := range weights {
			dst = appendClass(dst, spec.WithValue(c.Case, f, value), c.Known|1<<f, c.P*weight/total)
		}
	}
	return dst
}

// normalised scales the classes from the first on, so that their probabilities sum to 1.
func normalised(classes []Class, first int) []Class {
	total := 0.0
	for i := first; i < len(classes); i++ {
		total += classes[i].P
	}
	for i := first; i < len(classes); i++ {
		classes[i].P /= total
	}
	return classes
}
