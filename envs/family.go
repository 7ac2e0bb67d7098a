package envs

import (
	"fmt"
	"slices"
	"sync"

	"github.com/samber/lo"
)

// familyModel is the joint distribution of a hand-written family's hidden state and findings.
// It lists every combination of some findings. Given the state, the others are independent.
type familyModel struct {
	definition *Definition
	spec       *Spec
	index      int
	rules      *rulebook // nil in a family with a prior
	relevant   Set
	// listed holds the relevant findings, or none if a prior has too many to list.
	listed Set
	// chances holds the probability of each value of an unlisted finding, by state and finding.
	chances  [][][]float64
	classes  []Class // of each state and combination of the listed findings
	patterns func() *patternTable
}

func (e *AskCommit) modelFamilies() error {
	d := &e.definition
	for i, family := range d.Families {
		m := &familyModel{definition: d, spec: &e.spec, index: i}
		m.patterns = sync.OnceValue(m.tabulate)
		if err := m.findRelevant(); err != nil {
			return err
		}
		e.families = append(e.families, m)
		e.spec.Families = append(e.spec.Families, Family{Name: family.Name, Text: family.Text, Relevant: m.relevant})
		if d.RelevantFirst {
			e.spec.Families[i].Deferred = e.spec.Questions() &^ e.spec.RelevantQuestions(i)
		}
	}
	// The choice decides how a seed draws its cases, so this limit must never change.
	patterns := lo.SumBy(e.families, func(m *familyModel) float64 { return countPatterns(m.spec, m.relevant) })
	listsPriors := patterns*float64(25+8*len(d.States)) <= 1.5*(1<<30)
	for _, m := range e.families {
		if m.rules != nil || listsPriors {
			m.listed = m.relevant
			m.chances = m.generalChances()
		} else {
			m.chances = m.reportedChances()
		}
	}
	return nil
}

func (m *familyModel) findRelevant() (err error) {
	family := m.definition.Families[m.index]
	if len(family.Rules) > 0 {
		m.rules, err = compileRules(m.definition, m.spec, m.index)
		if err == nil {
			m.relevant = m.rules.uses
		}
		return err
	}
	for f, finding := range m.definition.Findings {
		for state, p := range family.Prior {
			if p > 0 && !slices.Equal(finding.chances(state), finding.chances("")) {
				m.relevant |= 1 << f
			}
		}
	}
	return nil
}

// generalChances take no finding to depend on the state.
func (m *familyModel) generalChances() [][][]float64 {
	d := m.definition
	general := mapped(d.Findings, func(f FindingDefinition) []float64 { return f.chances("") })
	return slices.Repeat([][][]float64{general}, len(d.States))
}

// reportedChances are for a family with a prior. They take in its noise.
func (m *familyModel) reportedChances() [][][]float64 {
	d := m.definition
	chances := m.generalChances()
	for s, state := range d.States {
		chances[s] = slices.Clone(chances[s])
		for f := range m.relevant.All() {
			chances[s][f] = d.Findings[f].chances(state.Name)
			misreport(chances[s][f], 1, len(chances[s][f]), d.Families[m.index].Noise)
		}
	}
	return chances
}

// share returns the probability that a case is of this family.
func (m *familyModel) share() float64 {
	families := m.definition.Families
	weights := lo.SumBy(families, func(other FamilyDefinition) float64 { return valueOr(other.Weight, 1) })
	return valueOr(families[m.index].Weight, 1) / weights
}

// listClasses lists every possible pair of state and listed findings, as reported.
func (m *familyModel) listClasses() error {
	joint, err := m.joint()
	if err != nil {
		return err
	}
	states := len(m.definition.States)
	stride := states
	for f := range m.listed.All() {
		values := len(m.spec.Values(f))
		misreport(joint, stride, values, m.definition.Families[m.index].Noise)
		stride *= values
	}
	c := Case{Family: m.index}
	for byState := range slices.Chunk(joint, states) {
		for c.State = range byState {
			m.classes = appendClass(m.classes, c, m.listed, byState[c.State])
		}
		c = m.nextCombination(c)
	}
	return nil
}

// nextCombination counts on the values of the listed findings. The first moves fastest.
func (m *familyModel) nextCombination(c Case) Case {
	for f := range m.listed.All() {
		value := (m.spec.Value(c, f) + 1) % len(m.spec.Values(f))
		c = m.spec.WithValue(c, f, value)
		if value > 0 {
			break
		}
	}
	return c
}

// joint returns, for each combination of the listed findings in turn, the probability
// of a case of this family in each state that truly has that combination.
func (m *familyModel) joint() ([]float64, error) {
	d := m.definition
	family := d.Families[m.index]
	share := m.share()
	stateNames := mapped(d.States, func(s StateDefinition) string { return s.Name })
	priors := sumOver(stateNames, family.Prior)
	likelihoods := mapped(stateNames, m.likelihood)
	general := m.likelihood("")

	joint := make([]float64, len(d.States)*int(m.spec.Combinations(m.listed)))
	var c Case
	for byState := range slices.Chunk(joint, len(d.States)) {
		if m.rules == nil {
			for s, name := range stateNames {
				byState[s] = share * family.Prior[name] / priors * likelihoods[s](c)
			}
		} else if general(c) > 0 {
			state, err := m.rules.state(c)
			if err != nil {
				return nil, err
			}
			byState[state] = share * general(c)
		}
		c = m.nextCombination(c)
	}
	return joint, nil
}

// likelihood returns the probability of a case's listed findings in the named state. With no
// name, their general chances apply.
func (m *familyModel) likelihood(state string) func(Case) float64 {
	chances := mapped(m.definition.Findings, func(f FindingDefinition) []float64 { return f.chances(state) })
	return func(c Case) float64 {
		total := 1.0
		for f := range m.listed.All() {
			total *= chances[f][m.spec.Value(c, f)]
		}
		return total
	}
}

// misreport has one finding of a table reported wrongly with some probability, as any of its other
// values alike. Those lie a stride apart in the table.
func misreport(table []float64, stride, values int, noise float64) {
	if noise == 0 || values == 1 {
		return
	}
	truth := make([]float64, values)
	for block := range slices.Chunk(table, stride*values) {
		for i := range stride {
			for v := range truth {
				truth[v] = block[i+v*stride]
			}
			for v, p := range truth {
				others := (lo.Sum(truth[:v]) + lo.Sum(truth[v+1:])) / float64(values-1)
				block[i+v*stride] -= noise * (p - others)
			}
		}
	}
}

// modelPopulation gathers the classes of all the families.
func (e *AskCommit) modelPopulation() (*Population, error) {
	var classes []Class
	var tails [][]float64
	for _, m := range e.families {
		isSampled := e.tooLarge != nil && m.rules != nil && e.spec.Combinations(m.listed) > maxSummedCombinations
		if isSampled {
			e.spec.Warnings = append(e.spec.Warnings, fmt.Sprintf("the rules of the family %s name too many findings "+
				"to list its cases, so a fixed sample of %d stands for them",
				e.spec.Families[m.index].Name, sampledCases))
		}
		if err := lo.Ternary(isSampled, m.sampleClasses, m.listClasses)(); err != nil {
			return nil, err
		}
		classes = append(classes, m.classes...)
		tails = append(tails, mapped(m.chances, tailsOf)...)
	}
	p := newPopulation(classes, e.spec.States)
	p.Prevalence = mapped(e.definition.Findings, func(f FindingDefinition) float64 { return f.Prevalence })
	p.Tails = tails
	p.spec = &e.spec
	return p, nil
}
