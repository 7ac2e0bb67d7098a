package envs

import (
	"math/rand/v2"
	"slices"
	"sync"
)

// This file gives the chances of an [AskCommit] that is too large to have a graph.

// TooLarge implements [Unbounded].
func (e *AskCommit) TooLarge() error { return e.tooLarge }

// Chances implements [Unbounded].
func (e *AskCommit) Chances() Chances {
	if e.table != nil {
		return plausibleRows{e.table.Training}
	}
	return &familyChances{env: e, joints: mapped(e.families, e.jointOf)}
}

// joint gives the probability that a case is of c's family and state, and agrees with c on some findings.
type joint func(c Case, known Set) float64

// familyChances work each probability out when it is asked for.
type familyChances struct {
	env    *AskCommit
	joints []joint // by family
}

func (e *AskCommit) jointOf(m *familyModel) joint {
	listed := m.listed
	chances := m.chances
	var ofListed joint
	if m.rules == nil { // Given the state, every finding is independent of the others.
		listed = 0
		chances = m.reportedChances()
		priors := make([]float64, len(e.spec.States))
		for _, class := range m.classes {
			priors[class.State] += class.P
		}
		ofListed = func(c Case, _ Set) float64 { return priors[c.State] }
	} else {
		ofListed = e.sumOfClasses(m)
	}
	return func(c Case, known Set) float64 {
		p := ofListed(c, known&listed)
		for f := range (known &^ listed).All() {
			p *= chances[c.State][f][e.spec.Value(c, f)]
		}
		return p
	}
}

// sumOfClasses is the joint of a family's listed findings. It takes the classes for a table's rows.
func (e *AskCommit) sumOfClasses(m *familyModel) joint {
	rows := sync.OnceValue(func() *Rows {
		rows := mapped(m.classes, func(class Class) row { return row{Case: class.Case, weight: class.P} })
		slices.SortStableFunc(rows, func(a, b row) int { return a.State - b.State })
		return indexRows(e, rows)
	})
	return func(c Case, known Set) float64 { return rows().weigh(c, known) }
}

func (f *familyChances) Roots() []Class {
	spec := &f.env.spec
	var roots []Class
	for family := range spec.Families {
		roots = f.appendClasses(roots, Case{Family: family}, 0)
	}
	if spec.Combinations(spec.Known) > maxCombinations {
		return roots
	}
	return splitOnEach(roots, 0, spec.Known, f.splitOn)
}

func (f *familyChances) Posterior(dst []Class, s InfoState) []Class {
	return plausiblePosterior(dst, &f.env.spec, s, f.appendClasses)
}

func (f *familyChances) Split(dst, classes []Class, _ InfoState, action int) []Class {
	if action < f.env.commits {
		return append(dst, classes...)
	}
	return f.splitOn(dst, classes, action-f.env.commits)
}

func (f *familyChances) appendClasses(dst []Class, c Case, known Set) []Class {
	c = c.with(f.env.spec.packing.Only(c.answers(), uint64(known)))
	for c.State = range f.env.spec.States {
		dst = appendClass(dst, c, known, f.joints[c.Family](c, known))
	}
	return dst
}

func (f *familyChances) splitOn(dst, classes []Class, finding int) []Class {
	spec := &f.env.spec
	for _, class := range classes {
		if class.Known.Has(finding) {
			dst = append(dst, class)
			continue
		}
		chance := f.joints[class.Family]
		scale := class.P / chance(class.Case, class.Known)
		known := class.Known | 1<<finding
		for value := range spec.Values(finding) {
			answered := spec.WithValue(class.Case, finding, value)
			dst = appendClass(dst, answered, known, scale*chance(answered, known))
		}
	}
	return dst
}

// Without a graph, a posterior sums over the combinations of the findings that a family's rules name.
// Where those are too many, a sample stands for them.
const (
	maxSummedCombinations = 1 << 13
	sampledCases          = 1 << 16
)

// sampleClasses takes the place of [familyModel.listClasses]. The sample decides which cases a seed
// draws, so those two numbers and its random ones must never change.
func (m *familyModel) sampleClasses() error {
	random := rand.NewPCG(0, uint64(m.index))
	noise := m.definition.Families[m.index].Noise
	tails := mapped(m.definition.Findings, func(f FindingDefinition) []float64 {
		return tailsOf([][]float64{f.chances("")})
	})
	p := m.share() / sampledCases
	m.classes = make([]Class, 0, sampledCases)
	for range sampledCases {
		truth := Case{Family: m.index}
		reported := truth
		for f := range m.listed.All() {
			value := countAbove(tails[f], uniform(random))
			truth = m.spec.WithValue(truth, f, value)
			if others := len(tails[f]); uniform(random) < noise {
				value = (value + 1 + int(uniform(random)*float64(others))) % (others + 1)
			}
			reported = m.spec.WithValue(reported, f, value)
		}
		var err error
		if reported.State, err = m.rules.state(truth); err != nil {
			return err
		}
		m.classes = appendClass(m.classes, reported, m.listed, p)
	}
	return nil
}

// plausibleRows have a posterior even at a state that none of them reaches.
type plausibleRows struct{ *Rows }

func (r plausibleRows) Posterior(dst []Class, s InfoState) []Class {
	return plausiblePosterior(dst, &r.env.spec, s, r.appendClasses)
}

// plausiblePosterior takes a state that no case reaches too. It then goes through the answers in the
// order of the findings, the known ones first, and passes over each that would leave no case.
func plausiblePosterior(dst []Class, spec *Spec, s InfoState, appendClasses func([]Class, Case, Set) []Class) []Class {
	first := len(dst)
	dst = appendClasses(dst, s.Seen(), s.Asked|spec.Known)
	if len(dst) > first {
		return normalised(dst, first)
	}
	var kept Set
	for _, findings := range []Set{spec.Known, s.Asked} {
		for f := range findings.All() {
			if len(appendClasses(nil, s.Seen(), kept|1<<f)) > 0 {
				kept |= 1 << f
			}
		}
	}
	return normalised(appendClasses(dst, s.Seen(), kept), first)
}
