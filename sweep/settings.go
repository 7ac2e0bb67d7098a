package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/samber/lo"
	"github.com/spf13/viper"

	"github.com/rewardlab/rewardlab/internal/base/document"
	"github.com/rewardlab/rewardlab/internal/train/settings"
	"github.com/rewardlab/rewardlab/rewards"
)

// assignment gives one setting a value, and remembers where that was typed.
type assignment struct {
	path   []string // [section, key] or [reward, label, field]
	value  any
	source *document.Value
}

func (a assignment) isReward() bool { return a.path[0] == "reward" }

func (a assignment) isRewardField(field string) bool {
	return a.isReward() && len(a.path) == 3 && a.path[2] == field
}

func (a assignment) isWeight() bool { return a.isRewardField("weight") }

// asTyped returns the value, with the numbers of a term's option as they were spelt. Only the term
// knows which of them are names.
func (a assignment) asTyped() any {
	_, isText := a.value.(string)
	isOption := a.isReward() && len(a.path) == 3 && !a.isWeight()
	if isOption && !isText && a.source != nil {
		return a.source.AsTyped()
	}
	return a.value
}

// isWholeTerm reports whether the assignment opens a term that is given as a map.
func (a assignment) isWholeTerm() bool { return a.isReward() && len(a.path) == 2 }

// key spells the setting the same way, however it was typed.
func (a assignment) key() string {
	if a.isWeight() {
		return strings.Join(a.path[:2], ".")
	}
	return strings.Join(a.path, ".")
}

// layer is a list of assignments, in which the later win.
type layer []assignment

func (l layer) find(path []string) int {
	return slices.IndexFunc(l, func(a assignment) bool { return slices.Equal(a.path, path) })
}

// inForce leaves out the assignments that a later one replaces.
func (l layer) inForce() layer {
	return lo.Filter(l, func(a assignment, i int) bool { return a.value != nil && l[i+1:].find(a.path) < 0 })
}

// settingTypes holds the Go type of each key such as train.beta.
var settingTypes = settings.Types()

// readSections reads maps such as `train: {...}`. Any may be nil.
func readSections(sections ...*document.Value) (layer, error) {
	var all layer
	for _, section := range sections {
		entries, err := section.Entries()
		if err != nil {
			return nil, err
		}
		if len(entries) > maxTerms {
			return nil, section.Errorf("%d keys are over the limit of %d", len(entries), maxTerms)
		}
		for _, entry := range entries {
			more, err := readSetting([]string{section.Key, entry.Key}, entry)
			if err != nil {
				return nil, err
			}
			all = append(all, more...)
		}
	}
	return all, nil
}

// readSetting checks the key and the type of one setting. A reward term that is
// given as a map makes several assignments.
func readSetting(path []string, v *document.Value) (layer, error) {
	if err := refusePartOfRamp(path, v); err != nil {
		return nil, err
	}
	if path[0] == "reward" {
		return readReward(path, v)
	}
	switch strings.Join(path, ".") {
	case loraKey, trlKey:
		return readNested(path[1], v)
	case launchKey:
		return readLaunch(path, v)
	case modelKey:
		return readModel(path, v)
	}
	if _, isOption := trlOption(path); isOption {
		return readTRLOption(path, v)
	}
	kind, known := settingTypes[strings.Join(path, ".")]
	if !known {
		return nil, v.Errorf("%s", unknownSetting(path))
	}
	if takesRamp(path) { // Unless it is a schedule, it is typed as a number.
		kind = reflect.TypeFor[float64]()
	}
	if v.Kind == document.Map && kind.Kind() == reflect.Float64 {
		return readRamp(path, v)
	}
	if isPath(path) {
		return readPath(path, v)
	}
	value := reflect.New(kind)
	if err := v.Decode(value.Interface()); err != nil {
		return nil, err
	}
	return layer{{path: path, value: reflect.Indirect(value.Elem()).Interface(), source: v}}, nil
}

// unknownSetting offers the keys of the same section, if that exists.
func unknownSetting(path []string) string {
	all := slices.Sorted(maps.Keys(settingTypes))
	var siblings []string
	for _, key := range all {
		if name, ok := strings.CutPrefix(key, path[0]+"."); ok {
			siblings = append(siblings, name)
		} else if strings.HasSuffix(key, "."+path[len(path)-1]) { // The key is right, but in the wrong place.
			return fmt.Sprintf("unknown key %q; did you mean %q?", strings.Join(path, "."), key)
		}
	}
	if len(siblings) > 0 && len(path) > 1 {
		return document.Unknown("key", path[1], siblings)
	}
	return document.Unknown("key", strings.Join(path, "."), all)
}

func readReward(path []string, v *document.Value) (layer, error) {
	switch {
	case len(path) == 1:
		return nil, v.Errorf("name a term, as in reward.information_gain")
	case len(path) == 2 && v.Kind == document.Map:
		all := layer{{path: path, value: nil, source: v}} // This declares the label, even with no field.
		for _, field := range v.Items {
			more, err := readReward([]string{path[0], path[1], field.Key}, field)
			if err != nil {
				return nil, err
			}
			all = append(all, more...)
		}
		return all, nil
	case len(path) == 3 && path[2] == "weight" && v.Kind == document.Map:
		return readRamp(path, v)
	case len(path) == 2 || path[2] == "weight":
		var weight float64
		err := v.Decode(&weight)
		return layer{{path: []string{path[0], path[1], "weight"}, value: weight, source: v}}, err
	case path[2] == "term":
		var term string
		err := v.Decode(&term)
		return layer{{path: path, value: term, source: v}}, err
	default:
		return layer{{path: path, value: v.Plain(), source: v}}, nil // The term checks its own options.
	}
}

// splitKey splits a dotted key. A reward's label may itself hold dots, so one
// that the study already uses is kept whole.
func splitKey(key string, earlier layer) []string {
	section, rest, found := strings.Cut(key, ".")
	if !found {
		return []string{key}
	}
	isLabel := slices.ContainsFunc(earlier, func(a assignment) bool { return a.isReward() && a.path[1] == rest })
	dot := strings.LastIndex(rest, ".")
	if section == "reward" && dot >= 0 && !isLabel {
		return []string{section, rest[:dot], rest[dot+1:]}
	}
	return []string{section, rest}
}

// settings applies the layer to some defaults. Rewards and TRL's options stay out of viper,
// which would lower-case their keys and split them at dots.
func (l layer) settings(s settings.Settings) (settings.Settings, error) {
	config := viper.New()
	for _, a := range l {
		option, isOption := trlOption(a.path)
		switch {
		case a.isReward():
			addToTerms(s.Reward, a)
		case isOption:
			s.Policy.TRL = lo.Assign(s.Policy.TRL, map[string]any{option: a.value})
		case takesRamp(a.path):
			config.Set(a.key(), a.ramp())
		default:
			config.Set(a.key(), a.value)
		}
	}
	err := config.Unmarshal(&s, func(c *mapstructure.DecoderConfig) {
		c.TagName = "json"
		c.ZeroFields = true
	})
	return s, err
}

// ramp returns a value that is a number or a schedule.
func (a assignment) ramp() rewards.Ramp {
	if ramp, isRamp := a.value.(rewards.Ramp); isRamp {
		return ramp
	}
	number, _ := a.value.(float64)
	return rewards.Flat(number)
}

func addToTerms(terms rewards.Settings, a assignment) {
	entry, known := terms[a.path[1]]
	if !known {
		entry.Weight = rewards.Flat(1)
	}
	switch {
	case a.isWholeTerm():
		// The options of one term mean nothing to another.
		if term := a.source.Get("term"); term != nil && term.Text != cmp.Or(entry.Term, a.path[1]) {
			entry.Options = nil
		}
	case a.path[2] == "weight":
		entry.Weight = a.ramp()
	case a.path[2] == "term":
		entry.Term = a.value.(string)
	case entry.Options == nil:
		entry.Options = map[string]any{a.path[2]: a.asTyped()}
	default:
		entry.Options[a.path[2]] = a.asTyped()
	}
	terms[a.path[1]] = entry
}

// locate blames a fault in the settings on the last assignment that fits it best.
func (l layer) locate(root *document.Value, err error) error {
	var fault *document.PathError
	if !errors.As(err, &fault) {
		return err
	}
	source := root
	rest := fault.Path
	for _, a := range l {
		shared := 0
		for shared < min(len(a.path), len(fault.Path)) && fault.Path[shared] == a.path[shared] {
			shared++
		}
		fits := shared == len(a.path) || shared == len(fault.Path)
		if fits && len(fault.Path)-shared <= len(rest) {
			source = a.source
			rest = fault.Path[shared:]
		}
	}
	return source.Locate(rest.Errorf("%s", fault.Message))
}
