package settings

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/rewards"
)

// This file writes settings as JSON. Those bytes go into a run's id, so they must never change.

// idRule says when a setting is written.
type idRule int

const (
	unlessUsual idRule = iota // so that a new key leaves the ids of stored runs as they are
	always                    // as the keys of the first release are
	withModel                 // whenever there is a language model
	never                     // in an id: it suits a run to its machine, and changes at most its rounding or samples
)

// member is a setting that is written.
type member struct{ key, json string }

// ID returns the JSON that goes into a run's id, and into the table `runs`.
func (s Settings) ID() (string, error) {
	return s.write(func(one setting) bool { return one.id != never })
}

// MarshalJSON nests the settings as a study file does.
func (s Settings) MarshalJSON() ([]byte, error) {
	text, err := s.write(func(setting) bool { return true })
	return []byte(text), err
}

func (s Settings) write(isWanted func(setting) bool) (string, error) {
	bySection := map[string][]member{}
	hasRamp := false
	for _, one := range s.list() {
		isWritten := one.id == always || (one.id == withModel && s.Policy.IsModel()) || !one.isUsual()
		if isWritten && isWanted(one) {
			section, _, _ := strings.Cut(one.key, ".")
			bySection[section] = append(bySection[section], member{one.key, asJSON(one.value())})
		}
		hasRamp = hasRamp || one.hasSchedule()
	}
	if hasRamp { // Stored ids have the keys in alphabetical order then.
		slices.SortFunc(bySection["train"], func(a, b member) int { return cmp.Compare(a.key, b.key) })
	}
	reward, err := json.Marshal(s.Reward)
	if len(s.Reward) > 0 {
		bySection["reward"] = []member{{"reward", string(reward)}}
	}
	metrics, metricsErr := json.Marshal(s.Metrics)
	if len(s.Metrics) > 0 {
		bySection["metrics"] = []member{{"metrics", string(metrics)}}
	}
	sections := []string{"policy", "start", "train", "reward", "eval", "metrics"}
	members := lo.FlatMap(sections, func(section string, _ int) []member { return bySection[section] })
	return object(members), cmp.Or(err, metricsErr)
}

func (s setting) hasSchedule() bool {
	ramp, isRamp := s.field.(*rewards.Ramp)
	return isRamp && !ramp.IsFlat()
}

// object nests members by their dotted keys, and keeps their order.
func object(members []member) string {
	firstOf := func(m member) string { return strings.Split(m.key, ".")[0] }
	var entries []string
	for _, alike := range lo.PartitionBy(members, firstOf) {
		name := firstOf(alike[0])
		value := alike[0].json
		if name != alike[0].key {
			value = object(lo.Map(alike, func(m member, _ int) member { return member{m.key[len(name)+1:], m.json} }))
		}
		entries = append(entries, strconv.Quote(name)+":"+value)
	}
	return "{" + strings.Join(entries, ",") + "}"
}

// plain returns a value as a study file has it.
func plain(value reflect.Value) any {
	if ramp, isRamp := value.Interface().(rewards.Ramp); isRamp {
		return ramp.Plain()
	}
	switch kind := value.Kind(); {
	case kind == reflect.Slice && value.Len() == 0:
		return []any{}
	case kind == reflect.Map && value.Len() == 0, value.IsZero() && kind == reflect.Pointer:
		return nil
	default:
		return reflect.Indirect(value).Interface()
	}
}

func asJSON(value reflect.Value) string {
	text, _ := json.Marshal(plain(value)) // A number that is not finite fails its check.
	return string(text)
}

// Dotted returns each setting but the reward as JSON, by its dotted key.
func (s Settings) Dotted() map[string]string {
	return lo.SliceToMap(s.list(), func(one setting) (string, string) { return one.key, asJSON(one.value()) })
}

// Omitted returns the default of each setting that an id may leave out, as JSON decodes it.
func Omitted() map[string]any {
	omitted := map[string]any{}
	for _, one := range new(Default()).list() {
		var value any
		if json.Unmarshal([]byte(asJSON(one.value())), &value) == nil && value != nil && one.id != always {
			omitted[one.key] = value
		}
	}
	return omitted
}
