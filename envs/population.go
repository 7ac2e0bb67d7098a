package envs

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"
)

// Population draws cases by risk group, exactly, however rare the group. A
// draw picks one of Classes, and then each finding that the class leaves open.
// Its fields are for reading: a device copies them to make the same draws.
type Population struct {
	Classes    []Class   // sorted by risk group
	Cumulative []float64 // Cumulative[i] is the probability of Classes[:i]
	Bounds     [All + 1]int
	Prevalence []float64 // of each yes-or-no finding, in general
	// Tails[family*len(States)+state] goes through the findings in turn, and through each one's
	// values but the first. It has the chance of that value or a later one, where a class leaves
	// the finding open. It is nil if no class leaves any open.
	Tails [][]float64

	spec *Spec // nil where Tails is
}

// tailsOf takes the probability of each value of each finding.
func tailsOf(chances [][]float64) (tails []float64) {
	for _, values := range chances {
		for v := 1; v < len(values); v++ {
			tails = append(tails, lo.Sum(values[v:]))
		}
	}
	return tails
}

func newPopulation(classes []Class, states []State) *Population {
	slices.SortStableFunc(classes, func(a, b Class) int {
		return cmp.Compare(states[a.State].Group, states[b.State].Group)
	})
	p := &Population{Classes: classes, Cumulative: make([]float64, len(classes)+1)}
	for i, class := range classes {
		p.Cumulative[i+1] = p.Cumulative[i] + class.P
		for later := states[class.State].Group + 1; later <= All; later++ {
			p.Bounds[later] = i + 1
		}
	}
	return p
}

// Draw implements [Env.Draw]. Classes[Bounds[g]:Bounds[g+1]] make up group g.
func (p *Population) Draw(group Group, random rand.Source) Case {
	class := &p.Classes[p.drawClass(group, random)]
	if p.Tails == nil {
		return class.Case
	}
	tails := p.Tails[class.Family*len(p.spec.States)+class.State]
	answers := class.answers()
	if p.spec.named == 0 { // Each finding then has one tail, and one bit.
		for f := range (^class.Known & (1<<len(tails) - 1)).All() {
			answers.Low |= uint64(countAbove(tails[f:f+1], uniform(random))) << (f & 63)
		}
		return class.with(answers)
	}
	for f := range p.spec.packing {
		count := p.spec.packing[f].Values - 1
		if !class.Known.Has(f) {
			answers = p.spec.packing.With(answers, f, countAbove(tails[:count], uniform(random)))
		}
		tails = tails[count:]
	}
	return class.with(answers)
}

func countAbove(tails []float64, point float64) (count int) {
	for _, tail := range tails {
		if point < tail {
			count++
		}
	}
	return count
}

// drawClass returns an index into Classes.
func (p *Population) drawClass(group Group, random rand.Source) int {
	first := 0
	end := len(p.Classes)
	if group != All {
		first = p.Bounds[group]
		end = p.Bounds[group+1]
	}
	// The conversion forbids a fused multiply-add, which would draw other cases on Arm.
	point := p.Cumulative[first] + float64(uniform(random)*(p.Cumulative[end]-p.Cumulative[first]))
	// Bisect by arithmetic: branches on random numbers are mispredicted.
	for left := end - first; left > 1; left -= left / 2 {
		past := 0
		if p.Cumulative[first+left/2] <= point {
			past = 1
		}
		first += past * (left / 2)
	}
	return first
}

func uniform(random rand.Source) float64 { return float64(int64(random.Uint64()>>11)) / (1 << 53) }
