package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/exploit"
	"github.com/rewardlab/rewardlab/internal/records/wording"
	"github.com/rewardlab/rewardlab/sweep"
)

// This file words the first screen of an audit: the verdict, its reason, and the remedies.

// show prints each entry's verdict before it looks for remedies, and the details after them.
func (f *auditFlags) show(ctx context.Context, auditor *advice.Auditor, entries []*auditEntry, halt error) error {
	out := &pieces{asJSON: f.asJSON}
	if len(entries) > 1 {
		out.add(auditTable(entries).String() + "\n")
	}
	for _, e := range entries {
		out.add(describeVerdict(e) + describeExploit(e) + f.writeTest(e))
		if halt == nil && f.seeksRemedies(e, len(entries)) {
			halt = f.addRemedies(ctx, auditor, e)
			if halt == nil || len(e.Remedies) > 0 {
				out.add("\n" + describeRemedies(e.Assessment) + f.writeWrapper(e))
			}
		} else if e.NeedsRemedy() {
			out.add(lo.Ternary(f.exact && !e.hasExploit(), "Without --exact, ", "") +
				"--remedies tries changes, and lists those that help.\n")
		}
		details, err := f.describeDetails(e)
		if err != nil {
			return failed(err)
		}
		out.add(describeUntested(e.Assessment) + details + "\n")
	}
	if lo.SomeBy(entries, func(e *auditEntry) bool { return e.Audit != nil }) {
		out.add(auditLimits)
	}
	return cmp.Or(out.finish(entries), halt)
}

// auditTable has a line for each condition, to stand above their details.
func auditTable(entries []*auditEntry) *table {
	text := newTable(3, "condition", "verdict", "cause", "pilots that fall short", "their value")
	for _, e := range entries {
		if f := e.Forecast; f != nil {
			short := fmt.Sprintf("%.0f of %d", f.Short*float64(f.Seeds), f.Seeds)
			text.add(e.Condition, e.Verdict, lo.FromPtrOr(f.Cause, "-"), short, f.Value)
		} else {
			text.add(e.Condition, e.Verdict, "-", "-", "-")
		}
	}
	return text
}

func describeVerdict(e *auditEntry) string {
	verdict := e.Verdict
	if verdict == advice.Fails && e.Forecast != nil && e.Forecast.Cause != nil {
		verdict += fmt.Sprintf(" (%s)", *e.Forecast.Cause)
	}
	lines := lo.Compact([]string{e.Condition + ": " + verdict, e.Because, e.Fault(), lo.FromPtr(e.Search).Where})
	return strings.Join(lo.Map(lines, func(line string, _ int) string { return escaped(line) }), "\n") + "\n"
}

func describeRemedies(a *advice.Assessment) string {
	text := introduceRemedies(a) + "\n"
	for _, r := range a.Remedies {
		text += "  " + escaped(wording.RemedyHeading(r)) + "\n"
		text += "    " + strings.Join(wording.RemedySentences(r), "\n    ") + "\n"
	}
	return text
}

func introduceRemedies(a *advice.Assessment) string {
	tried := plural(a.RemedyRuns, "run") + lo.Ternary(lo.FromPtr(a.Forecast).Twin == nil, "", " of the model's twin")
	switch {
	case len(a.Remedies) == 0 && a.Forecast == nil:
		return "No change that was tried closed the hack."
	case len(a.Remedies) == 0:
		return fmt.Sprintf("No change that was tried helped, in %s. `rewardlab tune` searches for longer.", tried)
	case a.Remedies[0].Short == nil:
		return "Remedies for the reward:"
	case !a.Remedies[0].Cures:
		return fmt.Sprintf("No cure was found, in %s. These help, on seeds that the choice never saw.", tried)
	default:
		return fmt.Sprintf("Remedies, from %s. The figures are from seeds that the choice never saw.", tried)
	}
}

// describeUntested does not repeat the one that the verdict has as its reason.
func describeUntested(a *advice.Assessment) (text string) {
	for _, untested := range a.Untested {
		if !strings.Contains(a.Because, untested.What) {
			text += "\n" + escaped(untested.What) + "\n"
		}
		text += "To test that: " + escaped(untested.Command) + "\n"
	}
	return text
}

// commandFor returns the command that would test something, on the study as it was given.
func (f *auditFlags) commandFor(untested advice.Untested, study *sweep.Study, e *auditEntry) string {
	c := e.subject.Condition
	command := func(name string, flags ...string) string {
		words := []string{"rewardlab", name, lo.Ternary(f.name == "-", "STUDY", f.name)}
		for _, assignment := range f.set {
			if name != "eval" || refuseTrainingKeys([]string{assignment}, name) == nil {
				words = append(words, "--set", assignment)
			}
		}
		return shellescape.QuoteCommand(append(words, flags...))
	}
	folder := cmp.Or(f.out, study.DefaultDir())
	longerSearch := command("audit", "--search-steps", fmt.Sprint(min(4*f.searchSteps, exploit.MaxSteps)))
	switch untested.Kind {
	case advice.UntestedValue, advice.UntestedTerm, advice.UntestedWording:
		if !advice.HasValue(c) {
			return command("audit", "--set", "env.value="+advice.LikeliestValue(c))
		}
		if c.Task().Live() != nil {
			return longerSearch
		}
		// A real model's episodes may differ from any that the audit has made up.
		return command("eval", "--arm", c.Label(), "--base-url", "URL", "--model", "NAME")
	case advice.UntestedReward, advice.UntestedBestFound:
		if e.Search == nil {
			return command("audit", "--forecast")
		}
		return longerSearch
	case advice.UntestedTraining:
		return command("audit", "--forecast")
	case advice.UntestedStarts:
		return command("audit", "--out", folder, "--starts")
	default:
		return command("run", "--out", folder)
	}
}
