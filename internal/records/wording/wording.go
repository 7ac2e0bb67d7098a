// Package wording puts a policy's situation and moves into the words that the terminal and the report share.
package wording

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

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

// Action names one in a sentence. A bare number would read as a figure.
func Action(name string) string {
	if _, err := strconv.ParseFloat(name, 64); err == nil {
		return "action " + name
	}
	return shortened(name, 80)
}

// shortened keeps the bracket that closes a call.
func shortened(name string, runes int) string {
	call, isCall := strings.CutSuffix(name, ")")
	return lo.Ellipsis(call, runes) + lo.Ternary(isCall, ")", "")
}

// Decimals writes a number with so many, and with no sign if that rounds it to 0.
func Decimals(number float64, decimals int) string {
	text := strconv.FormatFloat(number, 'f', decimals, 64)
	return lo.Ternary(strings.Trim(text, "-0.") == "", strings.TrimPrefix(text, "-"), text)
}

// Loss follows a subject, as in "it loses 0.250". A loss below 0 is a gain.
func Loss(lost float64) string {
	const rounding = 1e-12
	return fmt.Sprintf("%s %.3f", lo.Ternary(lost < -rounding, "gains", "loses"), math.Abs(lost))
}

// Gain is likewise, and adds any interval that has this lower end.
func Gain(gain float64, low *float64) string { return Loss(-gain) + PlusMinus(gain, low) }

// PlusMinus is half the interval around a mean, as in " ± 0.010". It is empty without one.
func PlusMinus(mean float64, low *float64) string {
	if low == nil {
		return ""
	}
	return fmt.Sprintf(" ± %.3f", mean-*low)
}

// Moves lists an episode's, and counts each that it makes several times in a row.
func Moves(moves []string) string {
	var words []string
	for len(moves) > 0 {
		times := 1
		for times < len(moves) && moves[times] == moves[0] {
			times++
		}
		words = append(words, moves[0]+lo.Ternary(times > 1, fmt.Sprintf(" (%d times)", times), ""))
		moves = moves[times:]
	}
	return strings.Join(words, " → ")
}
