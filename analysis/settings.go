package analysis

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rewardlab/rewardlab/internal/train/settings"
)

// flatSettings returns the condition's settings by dotted key. A reward term's
// weight is at reward.LABEL, and its options follow that.
func (c *condition) flatSettings() map[string]any {
	var sections map[string]map[string]any
	_ = json.Unmarshal([]byte(c.Settings), &sections) // Load has checked that this is JSON.
	flat := map[string]any{}
	if sections["train"] != nil {
		maps.Copy(flat, omittedSettings)
	}
	for section, settings := range sections {
		for name, setting := range settings {
			fields, nested := setting.(map[string]any)
			if !nested || section == "train" { // A map there is a schedule.
				fields = nil
				flat[section+"."+name] = setting
			}
			for field, setting := range fields {
				field = "." + field
				if field == ".weight" {
					field = ""
				}
				flat[section+"."+name+field] = setting
			}
		}
	}
	return flat
}

// isWeight reports whether a key names the weight of a term that the condition's
// reward could have.
func (c *condition) isWeight(key string) bool {
	label, isReward := strings.CutPrefix(key, "reward.")
	return isReward && !strings.Contains(label, ".") && !c.twoPhase()
}

func (c *condition) twoPhase() bool { return c.flatSettings()["train.schedule"] == "two_phase" }

// safeWeights returns the audit's range for each swept term that it has tuned,
// which is nil where no weight is safe.
func (c *condition) safeWeights() (ranges map[string]*[2]float64) {
	if c.audit != nil {
		_ = json.Unmarshal([]byte(c.audit.SafeWeights), &ranges) // Without them, nothing is shaded.
	}
	return ranges
}

// usedSettings holds the values that each setting has among the conditions.
type usedSettings map[string][]string

var placeholder = regexp.MustCompile(`\{[a-z_.]+\}`)

// say replaces each {key} by the setting's values.
func (u usedSettings) say(template string) string {
	return placeholder.ReplaceAllStringFunc(template, func(key string) string {
		return list(u[strings.Trim(key, "{}")], "or")
	})
}

func (u usedSettings) has(key, value string) bool { return slices.Contains(u[key], value) }

func (u usedSettings) always(key, value string) bool { return slices.Equal(u[key], []string{value}) }

func settingsOf(conditions []*condition) usedSettings {
	used := usedSettings{}
	add := func(key, text string) {
		if !used.has(key, text) {
			used[key] = append(used[key], text)
		}
	}
	for _, c := range conditions {
		settings := c.flatSettings()
		maps.Copy(settings, c.Point) // Only the point has the terms of weight 0.
		for key, setting := range settings {
			criteria, isList := setting.([]any)
			if isList && strings.HasSuffix(key, ".criteria") {
				setting = fmt.Sprint("as listed, ", len(criteria), " in all")
			}
			add(key, spell(setting))
		}
		add("seeds", strconv.Itoa(len(c.runs)))
	}
	return used
}

var omittedSettings = settings.Omitted()
