package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/records/wording"
)

// describeTuned gives the figures of a search, and then its changes.
func describeTuned(found *advice.Tuned) string {
	text := ""
	if found.Given != nil {
		text = describeFigures(found.Given, found.Tuned) + "\n"
	}
	if found.Twin != nil {
		text += found.Twin.String() + "\n\n"
	}
	if found.BestFound != nil {
		text += fmt.Sprintf("Failing and falling short go by the best policy that a search found, of value %.3f.\n\n",
			found.BestFound.Value)
	}
	if found.RareCasesWorse {
		text += "The tuned settings do worse on the high-risk cases than the given ones.\n\n"
	}
	if found.AllFailed {
		text += "The search found no settings without rare-case failure. These have the least high-risk regret.\n\n"
	}
	switch {
	case len(found.Settings) == 0:
		return text + "Nothing that was tried did better than the given settings.\n"
	case len(found.Changes) == 0:
		unweighed := newTable(2, "change", "to")
		for _, key := range slices.Sorted(maps.Keys(found.Settings)) {
			unweighed.add(key, fmt.Sprint(found.Settings[key]))
		}
		return text + unweighed.String()
	default:
		return text + changesTable(found.Changes).String()
	}
}

func describeFigures(given, tuned *advice.Figures) string {
	header := []string{"settings", "value", "high-risk value", "rare-case failure", "fell short"}
	rows := [][]any{figuresRow("given", given), figuresRow("tuned", tuned)}
	unseen := "seeds"
	if given.TrainValue != nil && tuned.TrainValue != nil {
		header = slices.Insert(header, 2, "training value")
		rows[0] = slices.Insert(rows[0], 2, any(*given.TrainValue))
		rows[1] = slices.Insert(rows[1], 2, any(*tuned.TrainValue))
		unseen = "seeds and held-out rows"
	}
	figures := newTable(1, header...)
	figures.add(rows[0]...)
	figures.add(rows[1]...)
	return figures.String() + "These are from " + unseen + " that the search did not see; ± is half the 95% interval.\n"
}

func figuresRow(name string, f *advice.Figures) []any {
	if f.Failed > 0 {
		name += fmt.Sprintf(" (%s failed)", plural(f.Failed, "run"))
	}
	if f.Seeds == 0 {
		return []any{name, "-", "-", "-", "-"}
	}
	var highRiskValue, failures any = "-", "-"
	if f.HighRiskValue != nil {
		highRiskValue = *f.HighRiskValue
		failures = fmt.Sprintf("%d of %d", f.RareCaseFailure, f.Seeds)
	}
	short := fmt.Sprintf("%d of %d", f.FellShort, f.Seeds)
	return []any{name, withInterval(f.Value, f.CILow), highRiskValue, failures, short}
}

func changesTable(changes []advice.Change) *table {
	text := newTable(4, "change", "from", "to", "mattered", "undoing it", "and fails rare cases")
	for _, c := range changes {
		undone := "cannot be trained"
		failures := "-"
		if c.Gain != nil {
			undone = wording.Loss(*c.Gain) + wording.PlusMinus(*c.Gain, c.CILow)
			failures = fmt.Sprintf("%d of %d", c.RareCaseFailure, c.Seeds)
		}
		from := lo.Ternary(c.Given == nil, "its default", fmt.Sprint(c.Given))
		mattered := lo.Ternary(c.Mattered, "yes", "too few seeds to tell")
		text.add(c.Key, from, fmt.Sprint(c.Tuned), mattered, undone, failures)
	}
	return text
}

func withInterval(mean float64, low *float64) string {
	return fmt.Sprintf("%.3f", mean) + wording.PlusMinus(mean, low)
}
