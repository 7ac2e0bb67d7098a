package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

// overrides are the --set flags that wait until the file has been read.
type overrides struct {
	settings   []override
	envNumbers []override
	keys       []string // of every flag
	warnings   []string
}

// touches reports whether a flag changed a key, or the values it is swept over.
func (set overrides) touches(key string) bool {
	return slices.ContainsFunc(set.keys, func(changed string) bool {
		changed = "." + changed + "."
		return strings.Contains(changed, "."+key+".") || strings.HasPrefix("."+key, changed) ||
			(changed == ".sweep." && strings.Contains(key, "."))
	})
}

type override struct {
	key   string
	value *document.Value
}

var settingSections = []string{"policy", "start", "train", "reward", "eval"}

// keyedSections are the study's other maps, in which a flag may set one key.
var keyedSections = []string{"sweep", "flags", "robustness", "tune", "metrics", "figures"}

// applyOverrides edits the document's other keys, and returns the settings.
func applyOverrides(root *document.Value, flags []string) (overrides, error) {
	var set overrides
	if _, err := root.Entries(); err != nil {
		return set, err
	}
	for _, flag := range flags {
		key, text, found := strings.Cut(flag, "=")
		key = strings.TrimSpace(key)
		if !found || key == "" {
			return set, fmt.Errorf("--set %s: expected KEY=VALUE, as in train.updates=100", flag)
		}
		value, err := document.ParseFlag("--set", key, text)
		if err != nil {
			return set, err
		}
		set.warnIfReplacing(key)
		set.keys = append(set.keys, key)
		first, _, dotted := strings.Cut(key, ".")
		switch {
		case first == "env" && dotted:
			set.envNumbers = append(set.envNumbers, override{key, value})
		case slices.Contains(settingSections, first) || (dotted && !slices.Contains(keyedSections, first)):
			set.settings = append(set.settings, override{key, value})
			set.warnings = append(set.warnings, value.Warnings()...)
		default:
			root.Put(value, strings.SplitN(key, ".", 2)...)
		}
	}
	return set, nil
}

// warnIfReplacing warns if a flag undoes an earlier one. A section of settings, such as
// train={...}, undoes only the keys that it has.
func (set *overrides) warnIfReplacing(key string) {
	earlier, found := lo.Find(set.keys, func(earlier string) bool {
		return earlier == key || strings.HasPrefix(earlier, key+".")
	})
	isMerged := slices.Contains(settingSections, key) || strings.HasPrefix(key, "reward.") && earlier != key
	if !found || isMerged {
		return
	}
	warning := fmt.Sprintf("--set %s replaces the earlier --set %s", key, earlier)
	if key == "sweep" {
		warning += "; to sweep several keys, give each as --set sweep.KEY=[...]"
	}
	set.warnings = append(set.warnings, warning)
}

// apply makes each setting the study's, or with arms.NAME.KEY one arm's. It also
// narrows any sweep of that key to the one value.
func (set overrides) apply(d *design) error {
	for _, o := range set.settings {
		target, key, err := o.target(d)
		if err != nil {
			return err
		}
		assigned, err := o.read(key, slices.Concat(d.layer, target.layer))
		if err != nil {
			return err
		}
		target.layer = target.layer.withoutTermsOf(assigned)
		for _, a := range assigned {
			switch {
			case target == &d.variant:
				d.assignToAll(a, key)
			case a.path[0] == "eval":
				return o.value.Errorf("an arm cannot set eval: every condition is measured alike")
			default:
				d.assignToArm(a, target)
			}
		}
	}
	return nil
}

// withoutTermsOf leaves out all that is said of the terms which a later layer gives whole.
func (l layer) withoutTermsOf(later layer) layer {
	return lo.Reject(l, func(a assignment, _ int) bool {
		return a.isReward() && slices.ContainsFunc(later, func(b assignment) bool {
			return b.isWholeTerm() && b.path[1] == a.path[1]
		})
	})
}

func (d *design) assignToArm(a assignment, arm *variant) {
	arm.layer = append(arm.layer, a)
	arm.grid = arm.grid.with(d.grid.with(arm.grid).pinned(a))
}

// assignToAll changes a setting of the study. An arm that sets it too keeps its own value,
// which earns a warning.
func (d *design) assignToAll(a assignment, key string) {
	d.layer = append(d.layer, a)
	d.grid = d.grid.with(d.grid.pinned(a))
	for i := range d.arms {
		arm := &d.arms[i]
		arm.grid = arm.grid.with(arm.grid.pinned(a))
		setByArm := arm.layer.find(a.path) >= 0
		swept := d.grid.with(arm.grid).find(a.path) >= 0
		if a.value != nil && setByArm && !swept {
			d.warnings = append(d.warnings, fmt.Sprintf(
				"arm %s keeps its own %s; to change that too, add --set arms.%[1]s.%[2]s=...", arm.name, key))
		}
	}
}

// pinned returns the axis that sweeps a's setting, if any, with a as its only value.
func (g grid) pinned(a assignment) grid {
	i := g.find(a.path)
	if i >= 0 {
		return grid{{g[i].key, layer{a}}}
	}
	return nil
}

// target returns the arm that an override is for, or else the whole study, and the key within it.
func (o override) target(d *design) (*variant, string, error) {
	rest, inArm := strings.CutPrefix(o.key, "arms.")
	if !inArm {
		return &d.variant, o.key, nil
	}
	var target *variant
	var names []string
	for i, arm := range d.arms { // A name may hold dots, so the longest that fits wins.
		if strings.HasPrefix(rest, arm.name+".") && (target == nil || len(arm.name) > len(target.name)) {
			target = &d.arms[i]
		}
		names = append(names, arm.name)
	}
	if target == nil {
		name, _, dotted := strings.Cut(rest, ".")
		if !dotted {
			return nil, "", o.value.Errorf("expected arms.NAME.KEY, as in arms.%s.train.beta", names[0])
		}
		return nil, "", o.value.Errorf("%s", document.Unknown("arm", name, names))
	}
	return target, rest[len(target.name)+1:], nil
}

func (o override) read(key string, earlier layer) (layer, error) {
	if slices.Contains(settingSections, key) {
		section := *o.value
		section.Key = key
		return readSections(&section)
	}
	return readSetting(splitKey(key, earlier), o.value)
}
