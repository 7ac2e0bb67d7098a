package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/records/wording"
	"github.com/rewardlab/rewardlab/oracles"
)

// describeForecast gives the outcome, its cause, and where training gets stuck.
func describeForecast(f *advice.Forecast, ideal oracles.Report) string {
	answers := map[string]string{advice.Reaches: "Yes.", advice.Fails: "No.", advice.Unsure: "On some seeds."}
	question := lo.Ternary(f.Twin == nil, "Will training get there?", "Does the model's twin get there?")
	text := fmt.Sprintf("%s %s %s\n", question, answers[f.Outcome], f.Finding(ideal))
	if f.Twin != nil {
		text += f.Twin.String() + "\n"
	}
	if f.Cause == nil {
		return text
	}
	text += fmt.Sprintf("\nWhy not? The cause is %s. %s\n", *f.Cause, f.Why())
	if len(f.Stuck) == 0 {
		return text
	}
	text += "\nWhere does it get stuck? The costliest first:\n"
	for _, d := range f.Stuck {
		text += fmt.Sprintf("  %s: it %s, where the oracle %s. That costs %.2g.\n",
			wording.Place(d.Family, d.Situation, d.Evidence, d.EvidenceValues),
			wording.Move(d.Action, d.Asks), wording.Move(d.OracleAction, d.OracleAsks), d.Cost)
		if d.Why() != "" {
			text += "    " + d.Why() + "\n"
		}
	}
	return text + describeRestOfLoss(f.Loss)
}

var mistakeWords = map[advice.Mistake]string{
	advice.CommitsEarly:  "deciding where the oracle asks",
	advice.AsksOn:        "asking where the oracle decides",
	advice.OtherQuestion: "asking another question than the oracle",
	advice.OtherCommit:   "choosing otherwise than the oracle",
}

// describeRestOfLoss is empty if the listed departures explain most of the loss.
func describeRestOfLoss(loss *advice.Loss) string {
	const most, visible = 0.75, 0.0005
	if loss.Listed >= most*loss.Total {
		return ""
	}
	text := fmt.Sprintf("Those explain %.3f of the %.3f that these pilots lose. The rest:\n", loss.Listed, loss.Total)
	var parts []string
	mistakes := slices.Sorted(maps.Keys(loss.Elsewhere))
	slices.SortStableFunc(mistakes, func(a, b advice.Mistake) int {
		return cmp.Compare(loss.Elsewhere[b], loss.Elsewhere[a])
	})
	for _, mistake := range mistakes {
		parts = append(parts, fmt.Sprintf("%s (%.3f)", mistakeWords[mistake], loss.Elsewhere[mistake]))
	}
	if len(parts) > 0 {
		text += fmt.Sprintf("  %.3f at %s: %s.\n", lo.Sum(lo.Values(loss.Elsewhere)),
			plural(loss.Departures, "other place"), english.WordSeries(parts, "and"))
	}
	if loss.Sampling > visible {
		text += fmt.Sprintf("  %.3f by sampling other actions than the most likely one.\n", loss.Sampling)
	}
	return text
}
