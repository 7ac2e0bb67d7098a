package sweep

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/oracles"
)

// This file finds what is valid in a study, and yet cannot be what was meant.

// inertSettings warns of each key that is off its default, and has no effect on any of
// the conditions that it is set for. It also returns those keys.
func (d *design) inertSettings(conditions []*experiments.Condition) (warnings, keys []string) {
	type setting struct{ arm, key string } // The arm is empty for a setting of the whole study.
	var changed []setting
	causes := map[setting]string{}
	effective := map[setting]bool{}
	byTask := map[*oracles.Task]map[string]string{}
	for _, c := range lo.UniqBy(conditions, (*experiments.Condition).Task) {
		byTask[c.Task()] = dotted(d.defaults(c.Task()).Canonical())
	}
	for _, c := range conditions {
		defaults := byTask[c.Task()]
		arm := d.arm(c.Arm())
		inert := c.Inert()
		for _, a := range slices.Concat(d.layer, arm.layer, d.points[c]).inForce() {
			if a.isReward() || isDefault(a, defaults) {
				continue
			}
			_, isOfTRL := trlOption(a.path)
			s := setting{key: lo.Ternary(isOfTRL, trlKey, a.key())}
			if arm.sets(a.path) {
				s.arm = arm.name
			}
			changed = append(changed, s)
			causes[s] = inert[s.key]
			effective[s] = effective[s] || inert[s.key] == ""
		}
	}
	for _, s := range lo.Uniq(changed) {
		if !effective[s] {
			where := lo.Ternary(s.arm == "", "", " in arm "+s.arm)
			warnings = append(warnings, fmt.Sprintf("%s has no effect%s, since %s", s.key, where, causes[s]))
			keys = append(keys, s.key)
		}
	}
	return warnings, keys
}

func isDefault(a assignment, defaults map[string]string) bool {
	value, _ := json.Marshal(a.value) // Decoded YAML is always valid JSON.
	return string(value) == defaults[a.key()]
}

// dotted returns each setting as JSON, by its dotted key. Each term of the reward is one.
func dotted(s settings.Settings) map[string]string {
	flat := s.Dotted()
	for label, term := range s.Reward {
		flat["reward."+label] = string(lo.Must(json.Marshal(term)))
	}
	return flat
}

// overriddenArms warns of each setting of an arm that the study's sweep replaces.
func (d *design) overriddenArms() (warnings []string) {
	for _, arm := range d.arms {
		for _, a := range arm.layer.inForce() {
			if d.grid.find(a.path) >= 0 && arm.grid.find(a.path) < 0 {
				warnings = append(warnings, fmt.Sprintf(
					"arm %s sets %s, but the study's sweep of that key overrides it", arm.name, a.key()))
			}
		}
	}
	return warnings
}

// duplicates warns of conditions that are one experiment under two labels, once for each
// pair of arms. It passes over those that differ only in keys which have had their warning.
func duplicates(conditions []*experiments.Condition, warnedKeys []string) (warnings []string) {
	first := map[string]*experiments.Condition{}
	warned := map[[2]string]bool{}
	for _, c := range conditions {
		settings := dotted(c.Settings())
		inert := c.Inert()
		experiment := experimentOf(c)
		twin := first[experiment]
		if twin == nil {
			first[experiment] = c
			continue
		}
		differing := differingKeys(dotted(twin.Settings()), settings)
		arms := [2]string{twin.Arm(), c.Arm()}
		if warned[arms] || (len(differing) > 0 && lo.Every(warnedKeys, differing)) {
			continue
		}
		warned[arms] = true
		cause := "they resolve to the same settings"
		if len(differing) > 0 {
			cause = fmt.Sprintf("%s has no effect there, since %s", differing[0], inert[differing[0]])
		}
		warnings = append(warnings, twin.Label()+" and "+c.Label()+" are the same experiment: "+cause)
	}
	return warnings
}

// experimentOf is the same for the conditions whose runs cannot differ.
func experimentOf(c *experiments.Condition) string {
	effective := lo.OmitByKeys(dotted(c.Settings()), lo.Keys(c.Inert()))
	return fmt.Sprintf("%q %q", c.Task().Spec().Name, effective)
}

func differingKeys(a, b map[string]string) []string {
	keys := lo.Filter(lo.UniqKeys(a, b), func(key string, _ int) bool { return a[key] != b[key] })
	slices.Sort(keys)
	return keys
}
