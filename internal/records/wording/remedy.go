package wording

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/records"
)

var caveatSentences = map[records.Caveat]string{
	records.RareCasesWorse: "It does worse on the high-risk cases.",
	records.MoreBudget:     "It costs more budget.",
	records.NeedsPosterior: "It needs the oracle's posterior, which a real task lacks.",
	records.StillMisleads:  "The best-paid policy still falls short.",
	records.Unsolved:       "The best-paid policy of that reward is not known.",
	records.Untrained:      "No pilots were trained on it, so it is not known whether training gets there.",
	records.TwinUnsure:     "The twin reaches, but is not known to from each of the model's starts at each step size.",
}

// RemedyHeading says what a remedy does, and gives its flags.
func RemedyHeading(r records.Remedy) string {
	return lo.If(r.Cures, "cures: ").ElseIf(r.ClosesHack, "closes the hack: ").Else("helps: ") + SetFlags(r.Set)
}

// RemedySentences give its figures, and then each caveat.
func RemedySentences(r records.Remedy) (sentences []string) {
	if r.Short != nil {
		sentences = append(sentences, pilotsOfRemedy(r))
	}
	if r.Search != nil && r.Search.Outcome == records.NoneFound {
		sentences = append(sentences, fmt.Sprintf("A search of %s steps found no exploit in it: the best-paid policy "+
			"is worth %.3f.", humanize.Comma(int64(r.Search.Steps)), r.Search.Value))
	}
	for _, caveat := range r.Caveats {
		sentences = append(sentences, caveatSentences[caveat])
	}
	return sentences
}

func pilotsOfRemedy(r records.Remedy) string {
	figures := fmt.Sprintf("It %s, to a value of %.3f", Gain(r.Gain, r.CILow), r.Value)
	if r.HighRiskValue != nil {
		figures += fmt.Sprintf(" (%.3f on high-risk cases)", *r.HighRiskValue)
	}
	return figures + fmt.Sprintf(", and %.0f of %d seeds fall short.", *r.Short*float64(r.Seeds), r.Seeds)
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
