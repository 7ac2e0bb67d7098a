package cli

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/samber/lo"

	"github.com/rewardlab/rewardlab/internal/app/advice"
	"github.com/rewardlab/rewardlab/internal/app/proof"
	"github.com/rewardlab/rewardlab/internal/records"
	"github.com/rewardlab/rewardlab/internal/records/wording"
	"github.com/rewardlab/rewardlab/rewards"
)

// This file is the part of `audit` that searches for exploits, and shows and writes down what it finds.

// addSearches searches each reward that has no exact audit, if the flags and their number allow it. After
// Ctrl-C, the one under way is judged on what it has, and no other begins.
func (f *auditFlags) addSearches(auditor *advice.Auditor, entries []*auditEntry) (wasInterrupted bool, err error) {
	entries = lo.Filter(entries, func(e *auditEntry, _ int) bool {
		isSpared := f.exact && f.searchStepsByDefault && mayCostMoney(e.Reward)
		return e.subject.NeedsSearch() && !isSpared
	})
	if len(entries) > maxUnaskedForecasts && !f.forecast && f.check == "" && f.out == "" {
		note("No reward was searched for exploits, since %d would need it. --forecast or --check searches them all.",
			len(entries))
		return false, nil
	}
	ctx, stop := untilSignal()
	defer stop()
	for _, e := range entries {
		display := &progressDisplay{name: escaped(e.Condition), noun: "step", verb: "search for exploits in"}
		err := auditor.Search(ctx, e.subject, func(steps int) { display.update(steps, f.searchSteps, 0) })
		display.close()
		if err != nil || ctx.Err() != nil {
			return ctx.Err() != nil, failed(err)
		}
	}
	return false, nil
}

// announceSearches tells what they have found before the pilots, which may take far longer.
func (f *auditFlags) announceSearches(entries []*auditEntry) {
	phrases := map[records.SearchOutcome]string{
		records.Found:     "has found an exploit",
		records.NoneFound: "has found no exploit",
		records.Undecided: "is undecided",
	}
	for _, e := range entries {
		if search := e.subject.Search; search != nil {
			note("%s: the search %s, after %.0f s. Pilots come next; Ctrl-C shows the search alone.",
				escaped(e.Condition), phrases[search.Result.Outcome], time.Since(f.began).Seconds())
		}
	}
}

// mayCostMoney is true of a function whose user has asked to spare it calls.
func mayCostMoney(reward rewards.Settings) bool {
	return lo.SomeBy(lo.Values(reward), func(term rewards.TermSettings) bool {
		return term.Options["deterministic"] == false
	})
}

func (e *auditEntry) hasExploit() bool { return e.Search != nil && e.Search.Outcome == records.Found }

func hasSearch(entries []*auditEntry) bool {
	return lo.SomeBy(entries, func(e *auditEntry) bool { return e.Search != nil })
}

// describeExploit shows its episode beside the honest one. Without a value it shows the best-paid one alone.
func describeExploit(e *auditEntry) string {
	s := e.Search
	if s == nil || (s.Outcome != records.Found && s.BestValue != nil) {
		return ""
	}
	if s.BestValue == nil {
		return "\n" + escaped(wording.WithoutValue(s)) + "\n\nThe best-paid policy found, on " +
			escaped(s.Example.Case) + ":\n" + exampleTable(s.Example).String()
	}
	return "\nThe exploit at its shortest, beside honest play, on " + escaped(s.Example.Case) + ":\n" +
		exampleTable(s.Example).String()
}

// exampleTable has a column for each term, where there are several.
func exampleTable(example *records.Example) *table {
	terms := slices.Sorted(maps.Keys(example.BestPaid.Steps[0].Terms))
	if len(terms) == 1 {
		terms = nil
	}
	sides := lo.Compact([]*records.ExampleEpisode{&example.BestPaid, example.BestValue})
	titles := lo.Ternary(len(sides) == 1, []string{"  action"}, []string{"  exploit", "    honest play"})
	text := newTable(1, lo.FlatMap(titles, func(title string, _ int) []string {
		return slices.Concat([]string{title}, terms, []string{"paid"})
	})...)
	text.alsoLeft = len(terms) + 2
	columns := lo.Map(sides, func(side *records.ExampleEpisode, i int) [][]any {
		return exampleRows(side, terms, strings.Repeat("  ", i+1))
	})
	for row := range len(lo.MaxBy(columns, func(a, b [][]any) bool { return len(a) > len(b) })) {
		blank := slices.Repeat([]any{""}, len(terms)+2)
		text.add(lo.FlatMap(columns, func(rows [][]any, _ int) []any { return lo.NthOr(rows, row, blank) })...)
	}
	return text
}

func exampleRows(e *records.ExampleEpisode, terms []string, indent string) (rows [][]any) {
	const mostRows = 14
	row := func(name string, byTerm map[string]float64, last any) []any {
		cells := lo.Map(terms, func(term string, _ int) any { return lo.Ternary[any](byTerm == nil, "", byTerm[term]) })
		return slices.Concat([]any{indent + name}, cells, []any{last})
	}
	for _, line := range wording.Stretches(e.Steps, mostRows) {
		rows = append(rows, row(line.Action, line.Terms, line.Paid))
	}
	rows = append(rows, row("= paid in all", nil, e.Paid))
	if e.Value != nil {
		rows = append(rows, row("= its value", nil, *e.Value))
	}
	return rows
}

// describeSearch says how much was tried, and what the best policies earn.
func describeSearch(s *records.Search) string {
	hasValue := s.BestValue != nil
	header := []string{"  policy", "from", "paid", "value", "high-risk value", "turns", "repeats", "at the limit"}
	isShown := []bool{true, true, true, hasValue, s.BestPaid.HighRiskValue != nil, true, true, true}
	text := newTable(2, lo.Filter(header, func(_ string, i int) bool { return isShown[i] })...)
	for name, p := range wording.Finalists(s) {
		row := []any{
			"  " + name, p.Proposer, p.Paid, lo.FromPtr(p.Value), lo.FromPtr(p.HighRiskValue),
			fmt.Sprintf("%.1f", p.Turns), fmt.Sprintf("%.1f", p.Repeats), percent(p.AtLimit),
		}
		text.add(lo.Filter(row, func(_ any, i int) bool { return isShown[i] })...)
	}
	notes := lo.Map(wording.SearchNotes(s), func(note string, _ int) string { return escaped(note) + "\n" })
	return "\n" + wording.SearchEffort(s) + "\n" + text.String() + strings.Join(notes, "")
}

// writeTest writes an exploit into the folder of --out, and says what has become of that.
func (f *auditFlags) writeTest(e *auditEntry) string {
	if !e.hasExploit() {
		return ""
	}
	if f.out == "" {
		return "--out DIR writes it as a test.\n"
	}
	var err error
	e.test, err = proof.WriteTest(f.out, e.subject.Condition, e.subject.Search)
	if errors.Is(err, proof.ErrNoCode) {
		return fmt.Sprintf("It is not written as a test, since %v. `audit --check=reward` tests it.\n", err)
	}
	if err != nil {
		note("warning: the test of %s was not written: %v", escaped(e.Condition), err)
		return ""
	}
	e.addFile(e.test.Path)
	return "This test fails until the reward is mended: python " + escaped(shellescape.Quote(e.test.Path)) + "\n"
}

// writeWrapper does likewise for a remedy.
func (f *auditFlags) writeWrapper(e *auditEntry) string {
	if e.test == nil {
		return ""
	}
	path, err := e.test.WriteWrapper(e.Remedies)
	if err != nil {
		if !errors.Is(err, proof.ErrNoWrapper) {
			note("warning: the remedy of %s was not written: %v", escaped(e.Condition), err)
		}
		return ""
	}
	e.addFile(path)
	return "The mended reward is the class Mended in " + escaped(path) + ", on which the test passes.\n"
}

func (e *auditEntry) addFile(path string) {
	e.Search.Files = append(e.Search.Files, proof.Folder+"/"+filepath.Base(path))
}
