package envs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

const (
	maxFamilies = 64
	maxStates   = 256
	maxScores   = 256
	maxRules    = 1024 // of one family
	// maxAmount keeps sums and squares of utilities and costs finite in float32.
	maxAmount = 1e9
)

var roles = map[string]Role{"": Plain, "hedge": Hedge, "escalation": Escalation}

// validate returns the first fault of a definition, its rules' texts aside.
func (d *Definition) validate() error {
	states := mapped(d.States, func(s StateDefinition) string { return s.Name })
	return cmp.Or(
		d.validateTask(),
		checkNames("families", mapped(d.Families, func(f FamilyDefinition) string { return f.Name }), maxFamilies),
		d.validateFindings(states),
		d.validateScores(),
		d.validateFamilies(states),
	)
}

func (d *Definition) findingNames() []string {
	return mapped(d.Findings, func(f FindingDefinition) string { return f.Name })
}

// validateTask checks the keys that an environment has wherever its cases come from.
func (d *Definition) validateTask() error {
	switch {
	case strings.TrimSpace(d.Name) == "":
		return document.At("name").Errorf("must not be empty")
	case d.MaxTurns < 1 || d.MaxTurns > MaxActions:
		return document.At("max_turns").Errorf("must be from 1 to %d, not %d", MaxActions, d.MaxTurns)
	case len(d.Findings)+len(d.Actions) > MaxActions:
		return document.At("findings").Errorf("%d findings and %d actions are over the limit of %d together",
			len(d.Findings), len(d.Actions), MaxActions)
	}
	return cmp.Or(
		document.Within(document.At("ask_cost"), d.AskCost, 0, maxAmount),
		document.OneOf(document.At("reply_format"), "format", cmp.Or(d.ReplyFormat, ReplyFormats[0]), ReplyFormats),
		checkTable(
			document.At("penalties"),
			d.Penalties,
			"fault",
			mapped(Faults, func(f Fault) string { return string(f) }),
			0,
			maxAmount,
		),
		checkNames("findings", d.findingNames(), MaxActions),
		checkNames("actions", mapped(d.Actions, func(a ActionDefinition) string { return a.Name }), MaxActions),
		checkNames("states", mapped(d.States, func(s StateDefinition) string { return s.Name }), maxStates),
		d.validateCosts(),
		d.validateOutcomes(),
	)
}

func (d *Definition) validateCosts() error {
	for i, finding := range d.Findings {
		at := document.At("findings", i, "cost")
		if finding.Known && valueOr(finding.Cost, 0) != 0 {
			return at.Errorf("a known finding is free")
		}
		if err := document.Within(at, valueOr(finding.Cost, 0), 0, maxAmount); err != nil {
			return err
		}
	}
	return nil
}

func (d *Definition) validateFindings(states []string) error {
	anyPrior := slices.ContainsFunc(d.Families, func(f FamilyDefinition) bool { return len(f.Prior) > 0 })
	for i, finding := range d.Findings {
		at := document.At("findings", i)
		if len(finding.Given)+len(finding.GivenValues) > 0 && !anyPrior {
			return at.At("given").Errorf("has no effect, since no family has a prior")
		}
		validate := finding.validateYesOrNo
		if finding.Values != nil {
			validate = finding.validateNamed
		}
		if err := validate(at, states); err != nil {
			return err
		}
	}
	return nil
}

func (f FindingDefinition) validateYesOrNo(at document.Path, states []string) error {
	if f.GivenValues != nil {
		return at.At("given").Errorf("a finding without `values` takes one probability for each state")
	}
	return cmp.Or(
		document.Within(at.At("prevalence"), f.Prevalence, 0, 1),
		checkTable(at.At("given"), f.Given, "state", states, 0, 1),
	)
}

func (f FindingDefinition) validateNamed(at document.Path, states []string) error {
	values := f.valueNames()
	switch {
	case f.Prevalence != 0:
		return at.At("prevalence").Errorf("a finding has either a prevalence or `values`")
	case len(values) < 2 || len(values) > MaxValues:
		return at.At("values").Errorf("needs 2 to %d entries, not %d", MaxValues, len(values))
	case len(f.Given) > 0:
		return at.At("given").Errorf("needs the probability of each value in a state, as in {%s: {%s: 0.8, %s: 0.2}}",
			slices.Min(slices.Collect(maps.Keys(f.Given))), values[0], values[1])
	}
	err := checkChances(at.At("values"), f.Values, "value", values)
	for _, state := range slices.Sorted(maps.Keys(f.GivenValues)) {
		err = cmp.Or(
			err,
			document.OneOf(at.At("given", state), "state", state, states),
			checkChances(at.At("given", state), f.GivenValues[state], "value", values),
		)
	}
	return err
}

func (d *Definition) validateScores() error {
	findings := d.findingNames()
	if len(d.Scores) > maxScores {
		return document.At("scores").Errorf("%d scores are over the limit of %d", len(d.Scores), maxScores)
	}
	taken := slices.Clone(findings)
	for i, score := range d.Scores {
		at := document.At("scores", i)
		if slices.Contains(taken, score.Name) {
			return at.At("name").Errorf("%q already names a finding or a score", score.Name)
		}
		taken = append(taken, score.Name)
		if err := checkTable(at.At("points"), score.Points, "finding", findings, -maxAmount, maxAmount); err != nil {
			return err
		}
		for _, finding := range d.Findings {
			if finding.Values != nil && score.Points[finding.Name] != 0 {
				return at.At("points", finding.Name).Errorf("a score counts only yes-or-no findings")
			}
		}
	}
	return nil
}

func (d *Definition) validateOutcomes() error {
	askable := lo.FilterMap(d.Findings, func(f FindingDefinition, _ int) (string, bool) { return f.Name, !f.Known })
	for i, action := range d.Actions {
		if _, ok := roles[action.Role]; !ok {
			return document.At("actions", i, "role").Errorf("%s",
				document.Unknown("role", action.Role, []string{"hedge", "escalation"}))
		}
	}
	for i, state := range d.States {
		at := document.At("states", i)
		err := cmp.Or(
			document.OneOf(at.At("group"), "group", state.Group, groupNames[:All]),
			checkMembers(at.At("reference"), state.Reference, "finding", askable),
		)
		if err != nil {
			return err
		}
		if (len(state.Reference) == 0) != (len(d.States[0].Reference) == 0) {
			return at.At("reference").Errorf("every state needs a reference, or none")
		}
		if len(state.Utility) != len(d.Actions) {
			return at.At("utility").Errorf("has %d numbers for %d actions", len(state.Utility), len(d.Actions))
		}
		for a, utility := range state.Utility {
			if err := document.Within(at.At("utility", a), utility, -maxAmount, maxAmount); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Definition) validateFamilies(states []string) error {
	for i, family := range d.Families {
		if err := family.validate(document.At("families", i), states); err != nil {
			return err
		}
	}
	return nil
}

func (f FamilyDefinition) validate(at document.Path, states []string) error {
	if (len(f.Rules) > 0) == (len(f.Prior) > 0) {
		return at.Errorf("a family needs either rules or a prior")
	}
	if len(f.Rules) > maxRules {
		return at.At("rules").Errorf("%d rules are over the limit of %d", len(f.Rules), maxRules)
	}
	err := cmp.Or(
		document.Within(at.At("weight"), valueOr(f.Weight, 1), 1/maxAmount, maxAmount),
		document.Within(at.At("noise"), f.Noise, 0, 0.5),
	)
	if err != nil {
		return err
	}
	if len(f.Prior) > 0 {
		return checkChances(at.At("prior"), f.Prior, "state", states)
	}
	for r, rule := range f.Rules {
		if !slices.Contains(states, rule.State) {
			return at.At("rules", r, "state").Errorf("%s", document.Unknown("state", rule.State, states))
		}
		if r > 0 && f.Rules[r-1].When == "" {
			return at.At("rules", r).Errorf("is never reached, since the rule before it has no `when`")
		}
	}
	return nil
}
