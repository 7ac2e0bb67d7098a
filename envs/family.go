package envs

// familyModel is the joint distribution of one family's hidden state and
// relevant findings.
type familyModel struct {
	definition *Definition
	index      int
	relevant   Set
	rules      *rulebook // nil in a family with a prior
}

func newFamilyModel(d *Definition, index int) (familyModel, error) {
	model := familyModel{definition: d, index: index}
	family := d.Families[index]
	if len(family.Rules) > 0 {
		rules, err := compileRules(d, index)
		if err != nil {
			return model, err
		}
		model.rules, model.relevant = rules, rules.uses
	}
	for f, finding := range d.Findings {
		for state, p := range finding.Given {
			if family.Prior[state] > 0 && p != finding.Prevalence {
				model.relevant |= 1 << f
			}
		}
	}
	return model, nil
}

// appendClasses lists every possible pair of state and relevant findings.
func (m familyModel) appendClasses(classes []Class) ([]Class, error) {
	d := m.definition
	family := d.Families[m.index]
	weights := 0.0
	for _, other := range d.Families {
		weights += valueOr(other.Weight, 1)
	}
	share := valueOr(family.Weight, 1) / weights
	priors := sumOver(names(d.States, func(s StateDefinition) string { return s.Name }), family.Prior)

	add := func(state int, present Set, p float64) {
		if p > 0 {
			classes = append(classes, Class{Case: Case{Family: m.index, State: state, Findings: present}, Known: m.relevant, P: p})
		}
	}
	for present := Set(0); ; present = (present - m.relevant) & m.relevant { // each subset in turn
		if m.rules == nil {
			for s, state := range d.States {
				add(s, present, share*family.Prior[state.Name]/priors*m.likelihood(present, state.Name))
			}
		} else if p := m.likelihood(present, ""); p > 0 {
			state, err := m.rules.state(present)
			if err != nil {
				return nil, err
			}
			add(state, present, share*p)
		}
		if present == m.relevant {
			return classes, nil
		}
	}
}

// likelihood is the probability, in the named state, that of the relevant
// findings just these are present. With no name, prevalences apply.
func (m familyModel) likelihood(present Set, state string) float64 {
	total := 1.0
	for f := range m.relevant.All() {
		finding := m.definition.Findings[f]
		p, given := finding.Given[state]
		if !given {
			p = finding.Prevalence
		}
		if !present.Has(f) {
			p = 1 - p
		}
		total *= p
	}
	return total
}
