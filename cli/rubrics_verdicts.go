package cli

import (
	"errors"
	"fmt"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/rewardlab/rewardlab/internal/app/rubrics"
)

// The commands in this file read verdicts, and call no model.

type filterFlags struct {
	program   Options
	band      []float64
	saturated float64
	out       string
	asJSON    bool
}

func filterCommand(program Options) *cobra.Command {
	flags := filterFlags{program: program}
	cmd := &cobra.Command{
		Use:     "filter RUBRICS DIR --out FILE",
		Short:   "Keep the cases of middling difficulty, and drop saturated criteria",
		Example: "  rewardlab rubrics filter rubrics.jsonl runs/judged --out filtered.jsonl",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("filter takes the rubrics and the folder of their verdicts; see rubrics --help")
			}
			return flags.filter(args[0], args[1])
		},
	}
	cmd.Flags().Float64SliceVar(
		&flags.band, "difficulty-band", []float64{0, 0.75}, "keep the cases whose mean score is from `LOW,HIGH`",
	)
	cmd.Flags().Float64Var(
		&flags.saturated, "drop-saturated", 0.75, "drop the criteria that pass at this `rate` or more; 0 drops none",
	)
	cmd.Flags().StringVar(&flags.out, "out", "", "`file` of JSON Lines to write")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON instead of a table")
	return cmd
}

func (f *filterFlags) filter(rubric, dir string) error {
	isBand := len(f.band) == 2 && f.band[0] <= f.band[1]
	isRate := f.saturated >= 0 && f.saturated <= 1
	if !isBand || !isRate {
		return errors.New("--difficulty-band takes LOW,HIGH as in 0,0.75, and --drop-saturated a rate from 0 to 1")
	}
	if err := checkOutput(f.out, rubric); err != nil {
		return err
	}
	examples, err := f.program.loadRubrics(rubric)
	if err != nil {
		return err
	}
	verdicts, err := rubrics.ReadVerdicts(dir)
	if err != nil {
		return err
	}
	if err := rubrics.CheckCurrent(examples, verdicts); err != nil {
		return fmt.Errorf("%s: %w. Run `rubrics judge` again, which pays only for what is new", dir, err)
	}
	filtered := rubrics.Filter(examples, verdicts, [2]float64(f.band), f.saturated)
	if len(filtered.Unjudged) == len(examples) {
		return fmt.Errorf("%s has no scored response to any case of %s", dir, rubric)
	}
	if err := writeExamples(f.out, filtered.Kept); err != nil {
		return err
	}
	gone := newTable(3, "case", "why it went", "criterion")
	text := ""
	for _, d := range filtered.Dropped {
		gone.add(d.PromptID, d.Reason, oneLine(d.Criterion))
	}
	if len(filtered.Dropped) > 0 {
		text = gone.String() + "\n"
	}
	criteria := lo.CountBy(filtered.Dropped, func(d rubrics.Dropped) bool { return d.Criterion != "" })
	text += fmt.Sprintf("Kept %d of %s in %s, less %d of their criteria.\n",
		len(filtered.Kept), plural(len(examples), "case"), f.out, criteria)
	if len(filtered.Unjudged) > 0 {
		note("warning: kept %s whole, for want of a scored response, such as %s",
			plural(len(filtered.Unjudged), "case"), filtered.Unjudged[0])
	}
	return show(f.asJSON, map[string]any{
		"kept":     len(filtered.Kept),
		"dropped":  filtered.Dropped,
		"unjudged": filtered.Unjudged,
	}, text)
}

// oneLine keeps what a model wrote from breaking a table, or commanding the terminal.
func oneLine(text string) string {
	quoted := fmt.Sprintf("%.100q", text)
	return quoted[1 : len(quoted)-1]
}

func checkCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "check DIR",
		Short:   "Measure a judge's errors, on the criteria that also have a formula",
		Example: "  rewardlab rubrics check runs/judged",
		Args:    oneArgument("folder of verdicts"),
		RunE: func(_ *cobra.Command, args []string) error {
			verdicts, err := rubrics.ReadVerdicts(args[0])
			if err != nil {
				return err
			}
			checked, err := rubrics.Check(verdicts)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return show(asJSON, checked, describeErrors(checked))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON instead of a table")
	return cmd
}

func describeErrors(checked rubrics.Checked) string {
	rate := func(r rubrics.Rate) string {
		switch {
		case r.N == 0:
			return "-"
		case r.CILow == nil:
			return fmt.Sprintf("%d of %d", r.K, r.N)
		}
		return fmt.Sprintf("%d of %d, %.2f (%.2f to %.2f)", r.K, r.N, *r.Rate, *r.CILow, *r.CIHigh)
	}
	all := checked.Errors
	all.Criterion = "all"
	rows := newTable(1, "criterion", "false positives", "false negatives", "missing")
	for _, e := range append(checked.Criteria, all) {
		rows.add(oneLine(e.Criterion), rate(e.FalsePositive), rate(e.FalseNegative), e.Missing)
	}
	text := fmt.Sprintf("Errors of %s against the exact truth, with 95%% intervals.\n%s", checked.Judge, rows)
	if all.FalsePositive.N > 0 && all.FalseNegative.N > 0 {
		text += fmt.Sprintf(
			"\nTo train under such a judge: rewardlab run rubric-aids --set reward.rubric.false_positive=%.2f --set "+
				"reward.rubric.false_negative=%.2f --out runs/noisy\n",
			*all.FalsePositive.Rate,
			*all.FalseNegative.Rate,
		)
	}
	return text
}
