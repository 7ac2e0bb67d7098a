// Package wording puts a policy's situation and moves into the words that the terminal and the report share.
package wording

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// Place says where an episode stands, as in "NSAID, nsaid_use, no renal_decline".
func Place(family, situation string, evidence map[string]bool, values map[string]string) string {
	return family + ", " + cmp.Or(situation, Evidence(evidence, values), "nothing asked yet")
}

// Evidence lists the yes-or-no answers, and then the named ones.
func Evidence(evidence map[string]bool, values map[string]string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(evidence)) {
		words = append(words, lo.Ternary(evidence[name], name, "no "+name))
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		words = append(words, name+" "+values[name])
	}
	return strings.Join(words, ", ")
}

// Move follows a subject, as in "it asks fever".
func Move(action string, asks bool) string { return lo.Ternary(asks, "asks ", "chooses ") + action }
