package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/records"
)

// standardRobustness is `robustness: standard`: where TRL and verl differ from our defaults,
// and what a reviewer would ask about. CUDA has all of it. docs/analysis.md lists it.
const standardRobustness = `{
  train.use_bias_correction_kl: [true],
  train.beta: [0],
  train.entropy_coef: [0.01],
  train.learning_rate: [3e-4, 3e-3],
  train.loss_type: [grpo],
  train.scale_rewards: [batch],
  train.estimator: [rloo, reinforce_plus_plus]
}`

// robustness is a study's `robustness`: the changes that are made one at a time.
type robustness struct {
	grid       grid
	isStandard bool
}

func readRobustness(v *document.Value, earlier layer) (r robustness, err error) {
	if v != nil && v.Kind == document.Scalar {
		if v.Text != "standard" {
			return r, v.Errorf("expected standard, or keys with lists of values, as in {train.beta: [0, 0.1]}")
		}
		r.isStandard = true
		v = lo.Must(document.ParseFlag("", "robustness", standardRobustness))
	}
	r.grid, err = readGrid(v, "", earlier)
	return r, err
}

// plain returns the key's value for study.yaml.
func (r robustness) plain() any {
	switch {
	case r.isStandard:
		return "standard"
	case len(r.grid) == 0:
		return nil
	default:
		return r.grid.plain()
	}
}

// vary gives a study, which has its claims, the conditions of its variants.
func (r robustness) vary(s *Study, d *design, root *document.Value) error {
	var pairs []records.Pair
	for _, claim := range s.manifest.Claims {
		pairs = append(pairs, claim.Pairs...)
	}
	if len(pairs) == 0 && len(r.grid) > 0 {
		s.Warnings = append(s.Warnings, "robustness has no effect, since it repeats claims and the study has none")
		return nil
	}
	for _, axis := range r.grid {
		for _, change := range axis.values {
			v := newVariation(s, d, change, lo.Uniq(pairs))
			if err := r.add(s, v, root); err != nil {
				return err
			}
		}
	}
	conditions := len(s.Conditions) + len(s.Variants)
	if conditions > maxConditions || conditions*len(s.Seeds) > maxRuns {
		return root.Get("robustness").Errorf(
			"with its variants the study has %d conditions of %d seeds; the limits are %d conditions and %d runs",
			conditions, len(s.Seeds), maxConditions, maxRuns)
	}
	return nil
}

// add takes a variation into the study. One that the user typed must be good for something.
func (r robustness) add(s *Study, v *variation, root *document.Value) error {
	switch {
	case len(v.Pairs) > 0:
		s.manifest.Robustness = append(s.manifest.Robustness, v.Variant)
		for _, label := range v.Changed {
			s.Variants = append(s.Variants, v.varied[label])
			s.design.points[v.varied[label]] = append(slices.Clone(s.design.points[v.bases[label]]), v.change)
		}
	case r.isStandard:
	case v.refusal != nil:
		return layer{v.change}.locate(root, v.refusal)
	default:
		s.Warnings = append(s.Warnings, fmt.Sprintf(
			"robustness: %s is left out, since it either changes nothing in a claim's conditions, "+
				"or removes the very difference that the claim compares", v.Name))
	}
	return nil
}

// variation works out what one change does to a study's tests.
type variation struct {
	records.Variant
	change assignment
	bases  map[string]*experiments.Condition // the sides of the tests, by label
	// varied holds each of those after the change. It is the same condition if the change has
	// no effect on it, and nil if the two do not go together.
	varied  map[string]*experiments.Condition
	refusal error // why not, for one of them
}

func newVariation(s *Study, d *design, change assignment, pairs []records.Pair) *variation {
	sides := lo.Keyify(lo.FlatMap(pairs, func(pair records.Pair, _ int) []string { return pair.Conditions() }))
	bases := lo.Filter(s.Conditions, func(c *experiments.Condition, _ int) bool { return lo.HasKey(sides, c.Label()) })
	v := &variation{
		Variant: records.Variant{Name: change.key() + "=" + change.text()},
		change:  change,
		bases:   lo.KeyBy(bases, (*experiments.Condition).Label),
		varied:  map[string]*experiments.Condition{},
	}
	// A change to a term that some conditions have is not one that adds it to the others.
	onlyWithTerm := slices.ContainsFunc(bases, v.hasTerm)
	for _, base := range bases {
		v.varied[base.Label()] = base
		if !onlyWithTerm || v.hasTerm(base) {
			v.varied[base.Label()] = v.apply(d, base)
		}
	}
	for _, pair := range pairs {
		v.consider(pair)
	}
	v.Changed = lo.Uniq(v.Changed)
	return v
}

func (v *variation) hasTerm(c *experiments.Condition) bool {
	return v.change.isReward() && c.Settings().Reward[v.change.path[1]].HasWeight()
}

func (v *variation) apply(d *design, base *experiments.Condition) *experiments.Condition {
	settings, err := d.settingsOf(append(d.layerOf(base), v.change), base.Task())
	var varied *experiments.Condition
	if err == nil {
		varied, err = experiments.NewCondition(v.Label(base.Label()), base.Arm(), base.Task(), settings)
	}
	switch {
	case err != nil:
		v.refusal = err
		return nil
	case experimentOf(varied) == experimentOf(base):
		return base
	default:
		return varied
	}
}

// consider takes in a test, unless the change leaves it as it is, or takes its point away.
func (v *variation) consider(pair records.Pair) {
	sides := pair.Conditions()
	changed := lo.Filter(sides, func(label string, _ int) bool { return v.varied[label] != v.bases[label] })
	refused := slices.ContainsFunc(sides, func(label string) bool { return v.varied[label] == nil })
	if refused || len(changed) == 0 || (len(sides) == 2 && v.removesContrast(pair)) {
		return
	}
	v.Pairs = append(v.Pairs, pair)
	v.Changed = append(v.Changed, changed...)
}

func (v *variation) removesContrast(pair records.Pair) bool {
	key := strings.Join(v.change.path[:2], ".")
	differ := func(sides map[string]*experiments.Condition) bool {
		return dotted(sides[pair.Treatment].Settings())[key] != dotted(sides[pair.Control].Settings())[key]
	}
	alike := experimentOf(v.varied[pair.Treatment]) == experimentOf(v.varied[pair.Control])
	return alike || (differ(v.bases) && !differ(v.varied))
}

// ofVariants returns the study that fills the subfolder of a study's variants.
func (s *Study) ofVariants() *Study {
	variants := &Study{Name: s.Name, Seeds: s.Seeds, Flags: s.Flags, Conditions: s.Variants, resolved: s.resolved}
	variants.manifest = s.manifest
	variants.manifest.Description = "The conditions of its claims, each with one setting changed."
	variants.manifest.Claims = nil
	variants.manifest.Robustness = nil
	variants.manifest.Figures = nil
	variants.manifest.Conditions = lo.Map(s.Variants, func(c *experiments.Condition, _ int) records.Condition {
		return s.describeCondition(c, s.design.points[c])
	})
	return variants
}
