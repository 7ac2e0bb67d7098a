package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/advice"
	"github.com/rewardlab/rewardlab/experiments"
	"github.com/rewardlab/rewardlab/internal/wording"
	"github.com/rewardlab/rewardlab/oracles"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/sweep"
)

// maxUnaskedForecasts is the most conditions that audit trains pilots for without --forecast.
const maxUnaskedForecasts = 20

const interruptedAudit = "interrupted; --exact gives the exact audit alone, which trains nothing"

// addForecasts gives the entries their forecasts, if the flags and their number allow it.
func (f *auditFlags) addForecasts(study *sweep.Study, entries []auditEntry) error {
	if f.exact || len(entries) == 0 {
		return nil
	}
	if len(entries) > maxUnaskedForecasts && !f.forecast {
		note("No pilots were trained, since there are %d conditions. --forecast trains at least %s, "+
			"which takes as long as `run` with %d seeds, and about four times that where training fails.",
			len(entries), plural(advice.PilotSeeds*len(entries), "run"), advice.PilotSeeds)
		return nil
	}
	if f.out != "" {
		if err := study.PrepareForForecasts(f.out); err != nil {
			return folderError(err)
		}
	}
	ctx, stop := interruptible()
	defer stop()
	subjects, err := f.subjects(ctx, study, entries)
	if ctx.Err() != nil {
		return interrupted(interruptedAudit)
	}
	if err != nil {
		return fmt.Errorf("%w\n--exact gives the exact audit alone, which needs no model", err)
	}
	display := &progressDisplay{name: study.Name, noun: "condition", verb: "forecast"}
	count := display.counting(len(entries), func(i int) string { return "the forecast of " + entries[i].Condition })
	err = advice.ForecastAll(ctx, subjects, study.Flags, func(i int, forecast *advice.Forecast, err error) {
		if err == nil {
			entries[i].Forecast = forecast
		}
		count(i, err)
	})
	display.close()
	if err := f.store(study, entries); err != nil {
		return folderError(err)
	}
	if err != nil && ctx.Err() != nil {
		return interrupted(interruptedAudit)
	}
	return failed(err)
}

func (f *auditFlags) subjects(ctx context.Context, study *sweep.Study, entries []auditEntry) ([]advice.Subject, error) {
	conditions := lo.Map(entries, func(e auditEntry, _ int) *experiments.Condition { return e.condition })
	starts, err := advice.ModelStarts(ctx, conditions, study.Seeds, f.out)
	return lo.Map(entries, func(e auditEntry, _ int) advice.Subject {
		return advice.Subject{Condition: e.condition, Audit: e.Audit, Start: starts[e.condition]}
	}), err
}

// store puts the forecasts that were made into the folder of --out, if there is one.
func (f *auditFlags) store(study *sweep.Study, entries []auditEntry) error {
	if f.out == "" {
		return nil
	}
	var rows []results.Forecast
	for _, entry := range entries {
		if entry.Forecast != nil {
			row, err := entry.Forecast.Row()
			if err != nil {
				return err
			}
			rows = append(rows, row)
		}
	}
	if err := study.PutForecasts(f.out, rows); err != nil {
		return err
	}
	note("Stored %s in %s.", plural(len(rows), "forecast"), f.out)
	warnOfOldReport(f.out)
	return nil
}

// forecastTable has a line for each condition, to stand above their details.
func forecastTable(entries []auditEntry) *table {
	text := newTable(3, "condition", "forecast", "cause", "pilots that fall short", "their value")
	for _, e := range entries {
		if f := e.Forecast; f != nil {
			short := fmt.Sprintf("%.0f of %d", f.Short*float64(f.Seeds), f.Seeds)
			outcome := f.Outcome
			if f.Twin != nil && f.Twin.Depends {
				outcome += ", by step size"
			}
			text.add(e.Condition, outcome, lo.FromPtrOr(f.Cause, "-"), short, f.Value)
		}
	}
	return text
}

// describeForecast gives the outcome, its cause, where training gets stuck, and what to try.
func describeForecast(f *advice.Forecast, ideal oracles.Report) string {
	answers := map[string]string{advice.Reaches: "Yes.", advice.Fails: "No.", advice.Unsure: "On some seeds."}
	text := fmt.Sprintf("Will training get there? %s %s\n", answers[f.Outcome], f.Finding(ideal))
	if f.Twin != nil {
		text += f.Twin.String() + "\n"
	}
	if f.Cause == nil {
		return text
	}
	text += fmt.Sprintf("\nWhy not? The cause is %s. %s\n", *f.Cause, f.Why())
	if len(f.Stuck) > 0 {
		text += "\nWhere does it get stuck? The costliest first:\n"
	}
	for _, d := range f.Stuck {
		text += fmt.Sprintf("  %s: it %s, where the oracle %s. That costs %.2g.\n",
			wording.Place(d.Family, d.Situation, d.Evidence, d.EvidenceValues),
			wording.Move(d.Action, d.Asks), wording.Move(d.OracleAction, d.OracleAsks), d.Cost)
		if d.Why() != "" {
			text += "    " + d.Why() + "\n"
		}
	}
	remedies := append(f.Remedies(), "`rewardlab tune`, which searches for settings that get there")
	return text + "\nWhat to try:\n  - " + strings.Join(remedies, "\n  - ") + "\n"
}
