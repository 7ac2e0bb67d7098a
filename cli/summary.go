package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/analysis"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/comparison"
	"github.com/rewardlab/rewardlab/internal/records/failure"
	"github.com/rewardlab/rewardlab/internal/records/wording"
)

// showSummary prints a folder's results and verdicts.
func showSummary(study *analysis.Study, asJSON bool) error {
	summary := study.Summary()
	tests := study.Claims()
	var text string
	if len(summary) > 0 { // A folder may have only audits.
		text = summaryTable(summary).String()
	}
	if len(tests) > 0 {
		text += "\n" + verdictTable(tests).String()
	}
	if slices.ContainsFunc(tests, func(t analysis.ClaimTest) bool { return t.Robustness != "" }) {
		text += "\n" + robustnessTable(tests).String()
	}
	if study.Unit() == records.ByCase {
		text += "\nThe case is the unit: ± is half the 95% interval over cases.\n"
	}
	defer showNotices(study)
	data := map[string]any{"unit": study.Unit(), "summary": summary, "claims": tests}
	if repeats := study.Robustness(); len(repeats) > 0 {
		data["robustness"] = repeats
	}
	return show(asJSON, data, text)
}

func showNotices(study *analysis.Study) {
	for _, notice := range study.Notices() {
		note("note: %s", notice)
	}
}

// summaryColumn is one of the headline figures.
type summaryColumn struct {
	heading, group, metric string
	decimals               int
}

// summaryColumns leaves out those that only some folders have, and in a folder of environments in
// Python all that it lacks.
func summaryColumns(summary []analysis.Summary) []summaryColumn {
	isMeasured := func(c summaryColumn) bool {
		return lo.SomeBy(summary, func(row analysis.Summary) bool {
			return row.Group == c.group && row.Metric == c.metric && row.N > 0
		})
	}
	hacking := summaryColumn{failure.RewardHacking.Heading, "all", failure.RewardHacking.Name, 0}
	inPython := isMeasured(hacking)
	asks := summaryColumn{"asks", "all", "asks", 2}
	onlyInPython := inPython && !isMeasured(asks)

	columns := []summaryColumn{{"value", "all", "value", 3}}
	if training := (summaryColumn{"training value", "all", comparison.TrainValue, 3}); isMeasured(training) {
		columns = append(columns, training)
	}
	if inPython {
		columns = append(columns,
			summaryColumn{"reward", "all", comparison.Reward, 3}, summaryColumn{"turns", "all", "turns", 2}, hacking)
	}
	columns = append(columns,
		summaryColumn{"regret", "all", "regret", 3}, summaryColumn{"high-risk value", "high", "value", 3}, asks)
	for _, mode := range failure.Modes {
		if !mode.NeedsStart {
			columns = append(columns, summaryColumn{mode.Heading, "all", mode.Name, 0})
		}
	}
	return lo.Filter(columns, func(c summaryColumn, _ int) bool { return !onlyInPython || isMeasured(c) })
}

// summaryTable has a row of headline figures for each condition, the best of each environment first.
func summaryTable(summary []analysis.Summary) *table {
	type key struct{ condition, group, metric string }
	rows := map[key]*analysis.Summary{}
	for i, row := range summary {
		rows[key{condition: row.Condition, group: row.Group, metric: row.Metric}] = &summary[i]
	}
	columns := summaryColumns(summary)
	headings := lo.Map(columns, func(c summaryColumn, _ int) string { return c.heading })
	text := newTable(1, append([]string{"condition"}, headings...)...)
	for _, row := range analysis.Ranked(summary) {
		cells := []any{row.Condition}
		for _, c := range columns {
			cells = append(cells, summaryCell(rows[key{row.Condition, c.group, c.metric}], c.decimals))
		}
		text.add(cells...)
	}
	return text
}

// summaryCell writes one figure, which is nil if it was not measured. A flag is a count
// of seeds or, for a language model, a yes or a no.
func summaryCell(row *analysis.Summary, decimals int) string {
	if row == nil {
		return "-"
	}
	isFlag := slices.Contains(failure.Names, row.Metric)
	switch {
	case row.N == 0:
		return "n/a"
	case row.K != nil:
		return fmt.Sprintf("%d of %d", *row.K, row.N)
	case isFlag && row.Mean > 0:
		return "yes"
	case isFlag:
		return "no"
	case row.CILow != nil && row.Metric == "value":
		return wording.Decimals(row.Mean, decimals) + wording.PlusMinus(row.Mean, row.CILow)
	default:
		return wording.Decimals(row.Mean, decimals)
	}
}

// withControlsNamed adds its control to the treatment of each test that nothing else tells apart.
func withControlsNamed(tests []analysis.ClaimTest) []analysis.ClaimTest {
	key := func(t analysis.ClaimTest) [2]string { return [2]string{t.Claim, t.Treatment} }
	controls := lo.CountValuesBy(tests, key)
	return lo.Map(tests, func(t analysis.ClaimTest, _ int) analysis.ClaimTest {
		if controls[key(t)] > 1 {
			t.Treatment += " against " + t.Control
		}
		return t
	})
}

func robustnessTable(tests []analysis.ClaimTest) *table {
	text := newTable(3, "claim", "treatment", "with one setting changed")
	for _, t := range withControlsNamed(tests) {
		text.add(t.Claim, t.Treatment, cmp.Or(t.Robustness, "no variant applies"))
	}
	return text
}

func verdictTable(tests []analysis.ClaimTest) *table {
	text := newTable(3, "claim", "treatment", "verdict", "difference", "p (Holm)")
	for _, t := range withControlsNamed(tests) {
		t.Verdict = t.QualifiedVerdict()
		if t.SeedsNeeded != nil {
			t.Verdict += fmt.Sprintf(" (needs about %d seeds)", *t.SeedsNeeded)
		}
		if t.N == 0 {
			text.add(t.Claim, t.Treatment, t.Verdict, "-", "-")
		} else {
			difference := fmt.Sprintf("%+.3f", *t.Difference)
			text.add(t.Claim, t.Treatment, t.Verdict, difference, fmt.Sprintf("%.2g", *t.PHolm))
		}
	}
	return text
}

// closingFlags say what a command that has filled a folder does at its end.
type closingFlags struct{ noReport, quiet, asJSON bool }

func (f *closingFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.noReport, "no-report", false, "do not write report.html")
	cmd.Flags().BoolVar(&f.quiet, "quiet", false, "print no summary")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON instead of a table")
}

// conclude prints the summary of the folder, and writes its report.
func (f *closingFlags) conclude(dir string) error {
	caller.reply.Folder = dir
	if f.noReport {
		defer warnOfOldReport(dir)
	}
	if f.quiet && f.noReport {
		return nil
	}
	study, err := analysis.Load(dir)
	if err != nil {
		return folderError(err)
	}
	if !f.quiet {
		err = showSummary(study, f.asJSON)
	}
	if err != nil || f.noReport {
		return err
	}
	page, err := study.WriteReport()
	if err == nil {
		note("The report is %s.", page)
		warnOfUnusedLabels(study)
	}
	return failed(err)
}

func hasReport(dir string) bool {
	report, err := os.Stat(filepath.Join(dir, "report.html"))
	return err == nil && report.Mode().IsRegular()
}

// warnOfOldReport is for a command that has changed a folder without writing its report.
func warnOfOldReport(dir string) {
	if hasReport(dir) {
		warn(fmt.Sprintf("the report in %s, and any figures, are of the folder as it was before; "+
			"`rewardlab report` writes them again", dir))
	}
}
