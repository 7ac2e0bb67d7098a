package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/devices/lm"
	"github.com/rewardlab/rewardlab/internal/records/wording"
	"github.com/rewardlab/rewardlab/results"
	"github.com/rewardlab/rewardlab/sweep"
)

// This file is the part of `audit` that trains, and that stores what it finds.

// maxUnaskedForecasts is the most conditions that audit trains pilots for without --forecast.
const maxUnaskedForecasts = 20

// forecastsOnAGPU are made at once. Their pilots fill the largest GPU twice, so it has a batch while others are read.
const forecastsOnAGPU = 64

const interruptedAudit = "interrupted; --exact trains no pilot runs"

// toForecast returns the entries that get pilots, as the flags and their number allow.
func (f *auditFlags) toForecast(entries []*auditEntry) []*auditEntry {
	entries = lo.Filter(entries, func(e *auditEntry, _ int) bool { return advice.HasValue(e.subject.Condition) })
	if f.exact {
		return nil
	}
	if len(entries) > maxUnaskedForecasts && !f.forecast {
		seeds := advice.PilotSeeds(entries[0].subject.Condition)
		note("No pilots were trained, since there are %d conditions. --forecast trains at least %s, "+
			"which takes as long as `run` with %d seeds, and about four times that where training fails.",
			len(entries), plural(seeds*len(entries), "run"), seeds)
		return nil
	}
	return entries
}

// addForecasts gives the entries' subjects their forecasts.
func (f *auditFlags) addForecasts(
	ctx context.Context, auditor *advice.Auditor, study *sweep.Study, entries []*auditEntry,
) error {
	subjects := lo.Map(entries, func(e *auditEntry, _ int) *advice.Subject { return e.subject })
	err := f.addStarts(ctx, study, subjects)
	if err == nil {
		// One subject's few pilots cannot fill many cores, or a GPU.
		atOnce := lo.Ternary(f.device == "cpu", max(2, f.workers/2), forecastsOnAGPU)
		display := &progressDisplay{name: study.Name, noun: "condition", verb: "forecast"}
		count := display.counting(len(entries), func(i int) string { return "the forecast of " + entries[i].Condition })
		for _, e := range entries {
			e.subject.Piloted = f.countingPilots(e, display)
		}
		err = failed(auditor.Forecast(ctx, subjects, atOnce, count))
		display.close()
	}
	if err != nil && ctx.Err() != nil {
		return interrupted(interruptedAudit)
	}
	return err
}

// countingPilots is for those in Python, which are slow, and whose number is not known beforehand.
func (f *auditFlags) countingPilots(e *auditEntry, display *progressDisplay) func() {
	if e.subject.Condition.Task().Live() == nil {
		return nil
	}
	runs := 0
	return func() {
		runs++
		display.close()
		note("%s: %s trained, after %.0f s",
			escaped(e.Condition), plural(runs, "pilot run"), time.Since(f.began).Seconds())
	}
}

// checkForForecasts refuses a device or a folder before any work is done for it.
func (f *auditFlags) checkForForecasts(auditor *advice.Auditor, study *sweep.Study, entries []*auditEntry) error {
	for _, e := range entries {
		if err := auditor.Check(e.subject); err != nil {
			return fmt.Errorf("cannot train the pilots of %s: %w", e.Condition, err)
		}
	}
	if f.out == "" || len(entries) == 0 {
		return nil
	}
	return folderError(study.PrepareForForecasts(f.out))
}

// addStarts gives each language model its own.
func (f *auditFlags) addStarts(ctx context.Context, study *sweep.Study, subjects []*advice.Subject) (err error) {
	display := &progressDisplay{name: study.Name, bySteps: true}
	defer display.close()
	models := lm.NewDevice(lm.Options{
		Dir:      f.out,
		Device:   f.device,
		Threads:  f.workers,
		Progress: display.stepping,
	})
	defer models.Close()
	for _, s := range subjects {
		s.Starts, err = advice.ReadModelStarts(ctx, models, s.Condition, study.Seeds, f.starts)
		if err != nil {
			return fmt.Errorf("%w\n--exact gives the exact audit alone, which needs no model", err)
		}
	}
	return nil
}

// seeksRemedies reports whether one of so many entries is to get them.
func (f *auditFlags) seeksRemedies(e *auditEntry, entries int) bool {
	if f.exact {
		return f.remedies && e.hasExploit()
	}
	isAsked := f.remedies || (f.remediesByDefault && entries == 1)
	return isAsked && e.NeedsRemedy() && e.Forecast != nil
}

func (f *auditFlags) addRemedies(ctx context.Context, auditor *advice.Auditor, e *auditEntry) error {
	display := &progressDisplay{name: escaped(e.Condition), noun: "run", verb: "try remedies with, at most"}
	defer display.close()
	runs := lo.Ternary(f.remedyRunsByDefault, advice.DefaultRemedyRuns(e.subject.Condition), f.remedyRuns)
	err := auditor.FindRemedies(ctx, e.Assessment, runs, advice.RemedyProgress{
		Trained: func(trained int) { display.update(trained, runs, 0) },
		Searching: func(changes sweep.Changes) {
			display.close()
			note("%s: searching again, with %s", display.name, escaped(wording.SetFlags(changes)))
		},
	})
	if err != nil && ctx.Err() != nil {
		return interrupted("interrupted while trying remedies; --remedies=false tries none")
	}
	return failed(err)
}

func withForecasts(entries []*auditEntry) []*auditEntry {
	return lo.Filter(entries, func(e *auditEntry, _ int) bool { return e.subject.Forecast != nil })
}

// store puts the forecasts that were made into the folder of --out, if there is one.
func (f *auditFlags) store(study *sweep.Study, entries []*auditEntry) error {
	if f.out == "" {
		return nil
	}
	rows, err := lo.MapErr(withForecasts(entries), func(e *auditEntry, _ int) (results.Forecast, error) {
		return e.Row()
	})
	if len(rows) == 0 || err != nil {
		return failed(err)
	}
	return folderError(study.PutForecasts(f.out, rows))
}
