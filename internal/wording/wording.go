// Package wording puts a policy's situation and moves into the words that the terminal and the report share.
package wording

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/samber/lo"
)

// Place says where an episode stands, as in "NSAID, nsaid_use: yes, renal_decline: no".
func Place(family, situation string, evidence map[string]bool, values map[string]string) string {
	return family + ", " + cmp.Or(situation, Evidence(evidence, values), "nothing asked yet")
}

// Evidence lists the yes-or-no answers, and then the named ones.
func Evidence(evidence map[string]bool, values map[string]string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(evidence)) {
		words = append(words, name+": "+lo.Ternary(evidence[name], "yes", "no"))
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		words = append(words, name+": "+values[name])
	}
	return strings.Join(words, ", ")
}

// Move follows a subject, as in "it asks fever".
func Move(action string, asks bool) string { return lo.Ternary(asks, "asks ", "chooses ") + action }

// Loss follows a subject, as in "it loses 0.250". A loss below 0 is a gain.
func Loss(lost float64) string {
	return fmt.Sprintf("%s %.3f", lo.Ternary(lost < 0, "gains", "loses"), math.Abs(lost))
}

// Caveats have a sentence for each that a remedy can have.
var Caveats = map[string]string{
	"rare_cases_worse":      "It does worse on the high-risk cases.",
	"more_budget":           "It costs more budget.",
	"needs_posterior":       "It needs the oracle's posterior, which a real task lacks.",
	"best_paid_falls_short": "The best-paid policy still falls short.",
	"unsolved":              "The best-paid policy of that reward is not known.",
	"twin_unsure":           "The twin reaches, but was not shown to from each of the model's starts at each step size.",
}

// SetFlags spells some changes for a shell, as in --set train.beta=0.
func SetFlags(changes map[string]any) string {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		words = append(words, "--set", key+"="+flagValue(changes[key]))
	}
	return shellescape.QuoteCommand(words)
}

// flagValue is the YAML of a number, a choice or a schedule.
func flagValue(value any) string {
	text, _ := json.Marshal(value) // Each of those has JSON.
	var schedule struct{ From, To float64 }
	if json.Unmarshal(text, &schedule) == nil {
		return fmt.Sprintf("{from: %v, to: %v}", schedule.From, schedule.To)
	}
	return fmt.Sprint(value)
}
